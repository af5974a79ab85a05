// Methods, templates and exceptions in functions with two versions.
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <vector>

struct Field {
    std::vector<float> cells = std::vector<float>(99, 2.0f);
    void soften() {
        for (std::size_t i = 0; i < cells.size(); i++) // expect: version roots
            cells[i] = std::sqrt(cells[i]) + 1;
    }
    double energy() const;
    virtual void clear() {
        for (std::size_t i = 0; i < cells.size(); i++) // expect: nothing
            cells[i] = 0;
    }
};

double Field::energy() const {
    double sum = 0;
    for (int i = 0; i < 99; i++) // expect: version exp invariants
        sum += std::exp(double(cells[i]) / (i + 1));
    return sum;
}

template <class Real, int Step = (1 + 1)>
Real total(const Real *values, int n) {
    Real sum = 0;
    for (int i = 0; i < n; i++) // expect: version (another instantiation may call another overload)
        sum += std::cos(values[i]);
    return sum;
}

void checked(std::vector<float> &values) {
    for (float &value : values) // expect: nothing (GCC 12 would let no handler see the exception)
        value += 1;
    if (values.size() > 5) throw std::runtime_error("too many");
}

void unchecked(std::vector<float> &values) {
    for (float &value : values) // expect: version
        value += 1;
}

static void caught(Field &field) {
    try {
        unchecked(field.cells);
        checked(field.cells);
    } catch (const std::runtime_error &error) {
        std::puts(error.what());
    }
}

int main(int argc, char **) {
    Field field;
    for (int i = 0; i < 9; i++) // expect: version
        field.cells[i] += argc;
    field.soften();
    caught(field);
    std::printf("%.12g %.3f\n", field.energy(), total(field.cells.data(), 99));
    field.clear();
}
