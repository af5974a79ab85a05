// What a sum loads in every iteration, beside what may not be loaded before it.
#include <cstdio>
#include <vector>

struct Grid { int width; const double *cells; long hits; };
using Rows = std::vector<std::vector<double>>;

double row_times(const Rows &m, const std::vector<double> &x, int i) {
    double sum = 0;
    if (i >= 0)
        for (std::size_t j = 0; j < x.size(); j++) // expect: version fused invariants
            sum += m[i][j] * x[j];
    else
        sum = -1;
    return sum;
}

double column(const Grid *grid, int rows, int j) {
    double sum = 0;
    for (int i = 0; i < rows; i++) // expect: version invariants
        sum += grid->cells[i * grid->width + j];
    return sum;
}

double when_asked(const Grid *grid, const double *x, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) // expect: version (the grid may be null)
        sum += x[i] > 100 ? grid->cells[i] : x[i];
    return sum;
}

double diagonal(const Rows &m) {
    double sum = 0;
    for (std::size_t i = 0; i < m.size(); i++) { // expect: version (each iteration has its own row)
        const std::vector<double> &row = m.data()[i];
        sum += row[i];
    }
    return sum;
}

long counted(Grid *grid, int n) {
    for (int i = 0; i < n; i++) // expect: version (it changes the number)
        grid->hits += grid->width;
    return grid->hits;
}

int main() {
    const Rows m(40, std::vector<double>(40, 1.5));
    Grid grid = {8, m[0].data(), 0};
    std::printf("%g %g %g\n", row_times(m, m[1], 2), row_times({}, {}, 7), row_times(m, m[1], -1));
    std::printf("%g %g %g\n", column(&grid, 5, 3), column(nullptr, 0, 0), when_asked(nullptr, grid.cells, 40));
    std::printf("%g %ld\n", diagonal(m), counted(&grid, 9));
}
