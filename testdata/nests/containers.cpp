// Nests over containers and members.
#include <cstddef>
#include <cstdio>
#include <vector>

using Rows = std::vector<std::vector<double>>;

struct Grid {
    std::size_t n;
    std::vector<double> cells, sums;

    void addColumns()
    {
        for (std::size_t j = 0; j < n; ++j) // expect: restructured
            for (std::size_t i = 0; i < n; ++i)
                sums[j] += cells[i * n + j];
    }

    void shrink()
    {
        for (std::size_t j = 0; j < n; ++j) // expect: kept (the container changes its length)
            for (std::size_t i = 0; i < j; ++i)
                sums.push_back(cells[i * n + j]);
    }
};

static int row, table[9][9];

static void qualified()
{
    for (::row = 0; ::row < 9; ::row++) // expect: kept (a local index would not be `::row`)
        for (int column = 0; column < 9; column++)
            table[column][::row] += column;
}

int main()
{
    for (int n : {0, 1, 5, 23}) {
        Rows a(n, std::vector<double>(n, 1.5)), b = a, c = a;
        for (int i = 0; i < n * n; i++)
            a[i / n][i % n] = i % 7, b[i / n][i % n] = i % 5;
        for (int i = 0; i < n; i++) // expect: restructured
            for (int j = 0; j < n; j++)
                for (int k = 0; k < n; k++)
                    c[i][j] += a[i][k] * b[k][j] / 3;
        Grid grid{std::size_t(n), {}, std::vector<double>(n)};
        for (const auto &row : c)
            grid.cells.insert(grid.cells.end(), row.begin(), row.end());
        grid.addColumns();
        grid.shrink();
        qualified();
        for (int i = 0; i < n; i++)
            std::printf("%a\n", grid.sums[i]);
    }
}
