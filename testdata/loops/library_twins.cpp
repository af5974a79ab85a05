// Standard containers, templates and virtual calls, each beside its nearest unsafe twin.
#include <algorithm>
#include <array>
#include <cstdio>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

using Row = std::vector<double>;
using Table = std::vector<Row>;

static void show(const Row &row) { std::printf("%.5f\n", std::accumulate(row.begin(), row.end(), 0.0)); }

void nested(Table &to, const Table &from)
{
    for (std::size_t i = 0; i < to.size(); ++i) // expect: parallel (each row owns its storage)
        for (std::size_t j = 1; j < to[i].size(); ++j)
            to[i][j] += to[i][j - 1];
    for (std::size_t i = 1; i < to.size(); ++i) // expect: depends (from may be to)
        for (std::size_t j = 0; j < to[i].size(); ++j)
            to[i][j] = 0.5 * from[i - 1][j] + 1;
    for (std::size_t i = 0; i < to.size(); ++i) // expect: parallel (grows only its own row)
        to[i].push_back(i);
    for (std::size_t i = 0; i < to.size(); ++i) // expect: serial (grows a shared row)
        to[0].push_back(i);
}

static void scratch(Row &out)
{
    Row work(4);
    Row stale(4);
    for (std::size_t i = 0; i < out.size(); ++i) { // expect: parallel (work is refilled)
        for (int k = 0; k < 4; ++k)
            work[k] = out[i] + k;
        out[i] = work[1] * work[3];
    }
    for (std::size_t i = 0; i < out.size(); ++i) { // expect: serial (stale[3] is the last iteration's)
        out[i] += stale[3];
        for (int k = 0; k < 4; ++k)
            stale[k] = i + k;
    }
    for (std::size_t i = 0; i < out.size(); ++i) { // expect: parallel (a vector of its own)
        Row own;
        own.push_back(out[i]);
        out[i] = own.back() / 2;
    }
}

class Matrix {
public:
    Matrix(int rows, int columns) : rows_(rows), columns_(columns), cells_(rows * columns, 1.5) {}
    double &operator()(int i, int j) { return cells_[i * columns_ + j]; }
    double operator()(int i, int j) const { return cells_[i * columns_ + j]; }
    int rows() const { return rows_; }
    int columns() const { return columns_; }
    const Row &cells() const { return cells_; }

private:
    int rows_, columns_;
    Row cells_;
};

void multiply(Matrix &c, const Matrix &a)
{
    for (int i = 0; i < c.rows(); ++i) // expect: depends (c may be a)
        for (int j = 0; j < c.columns(); ++j)
            c(i, j) = 0.25 * a(j, i) + i;
}

struct Shape {
    virtual double area(double scale) = 0;
    virtual double visit() = 0;
};
struct Square : Shape {
    double area(double scale) override { return scale * scale; }
    double visit() override { return 1; }
};
struct Counted : Shape {
    int visits = 0;
    double area(double scale) override { return scale; }
    double visit() override { return ++visits; }
};

static void shapes(Shape &shape, Row &out)
{
    for (std::size_t i = 0; i < out.size(); ++i) // expect: parallel (every overrider is pure)
        out[i] = shape.area(i);
    for (std::size_t i = 0; i < out.size(); ++i) // expect: depends (one overrider counts)
        out[i] += shape.visit();
}

static int made;
struct Plain { double value; explicit Plain(double v) : value(v) {} ~Plain() { value = 0; } };
struct Noisy { double value; explicit Noisy(double v) : value(v) {} ~Noisy() { made = 2 * made % 1001 + 1; } };

template <class T> void wrap_each(Row &out)
{
    for (std::size_t i = 0; i < out.size(); ++i) { // expect: depends (one instantiation's destructor has an effect)
        T wrapped(out[i]);
        out[i] = wrapped.value + made;
    }
}

template <class T> void halve(std::vector<T> &values)
{
    for (std::size_t i = 0; i < values.size(); ++i) // expect: parallel (safe in both instantiations)
        values[i] /= 2;
}

static void lambdas(Row &out)
{
    double last = 0;
    auto remember = [&](double value) { return std::exchange(last, value); };
    for (double &value : out) // expect: depends (the lambda writes its capture)
        value = remember(value);
    std::string text(out.size(), 'a');
    for (std::size_t i = 0; i < text.size(); ++i) // expect: parallel (a string by index)
        text[i] += i % 26;
    for (std::size_t i = 0; i < out.size(); ++i) // expect: parallel (nothing would catch what at() throws)
        out.at(i) += text[i];
}

static void bindings(Row &out)
{
    struct { double scale, shift; } line = {2, 3};
    auto [scale, shift] = line;
    for (std::size_t i = 0; i < out.size(); ++i)
        out[i] = scale * out[i] + shift;
}

static int next_id;
struct Cell { double mass = 1; std::string name = "cell"; };
struct Numbered { int id = next_id++; };

static void elements(Row &out)
{
    std::vector<std::vector<Cell>> cells(out.size());
    std::vector<std::vector<Numbered>> numbered(out.size());
    const std::string prefix = "row ";
    for (std::size_t i = 0; i < out.size(); ++i) { // expect: parallel (the initialisers touch only their object)
        cells[i].resize(2);
        cells[i][1].name = prefix + std::to_string(i);
    }
    for (std::size_t i = 0; i < out.size(); ++i) // expect: unknown (the initialiser counts)
        numbered[i].resize(2);
    for (std::size_t i = 0; i < out.size(); ++i) { // expect: parallel (either operand is this iteration's)
        const double &larger = std::max(out[i], cells[i][1].mass);
        out[i] = larger + cells[i][1].name.size() + numbered[i][1].id;
    }
    const double &top = std::max(out.back(), out[100]);
    for (std::size_t i = 0; i < out.size(); ++i) // expect: depends (`top` is one of the elements)
        out[i] /= top;
}

int main()
{
    Table a(40, Row(30, 1.0)), b = a;
    nested(a, b), nested(b, b), show(a[39]), show(b[39]), show(b[0]);
    Row row(200, 2.0);
    scratch(row), show(row);
    Matrix c(20, 20), d(20, 20);
    multiply(c, d), multiply(d, d), show(c.cells()), show(d.cells());
    Square square;
    Counted counted;
    shapes(square, row), shapes(counted, row), show(row);
    wrap_each<Plain>(row), wrap_each<Noisy>(row), show(row);
    std::vector<int> whole(50, 9);
    halve(row), halve(whole), lambdas(row), bindings(row), show(row);
    elements(row), show(row);
}
