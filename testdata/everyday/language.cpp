// Loops written with classes, templates, smart pointers and lambdas.
#include <cmath>
#include <cstdio>
#include <functional>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>
#if __cplusplus >= 201703L
#include <optional>
#endif

class Vec3 {
public:
    Vec3(double x = 0, double y = 0, double z = 0) : x_(x), y_(y), z_(z) {}
    Vec3 operator+(const Vec3& o) const { return Vec3(x_ + o.x_, y_ + o.y_, z_ + o.z_); }
    Vec3 operator*(double s) const { return Vec3(x_ * s, y_ * s, z_ * s); }
    double length() const { return std::sqrt(x_ * x_ + y_ * y_ + z_ * z_); }

private:
    double x_, y_, z_;
};

template <class T>
class Storage {
public:
    explicit Storage(std::size_t n) : data_(n) {}
    std::size_t size() const { return data_.size(); }
    T& operator[](std::size_t i) { return data_[i]; }
    const T& operator[](std::size_t i) const { return data_[i]; }

protected:
    std::vector<T> data_;
};

template <class T>
class Field : public Storage<T> {
public:
    explicit Field(std::size_t n) : Storage<T>(n) {}
    void relax_towards(const Field& target, T omega) {
        for (std::size_t i = 0; i < this->size(); ++i) { // expect: safe
            this->data_[i] += omega * (target[i] - this->data_[i]);
        }
    }
};

struct Shape {
    virtual ~Shape() {}
    virtual double area() const = 0;
    virtual void scale(double f) = 0;
};

struct Circle : Shape {
    explicit Circle(double r) : radius(r) {}
    double area() const override { return 3.141592653589793 * radius * radius; }
    void scale(double f) override { radius *= f; }
    double radius;
};

struct Rectangle : Shape {
    Rectangle(double w, double h) : width(w), height(h) {}
    double area() const override { return width * height; }
    void scale(double f) override {
        width *= f;
        height *= f;
    }
    double width, height;
};

struct Material {
    double modulus;
    double stress(double strain) const { return modulus * strain; }
};

typedef std::vector<std::unique_ptr<Shape>> Shapes;

void advance(std::vector<Vec3>& pos, const std::vector<Vec3>& vel, const Vec3& g, double dt) {
    for (std::size_t i = 0; i < pos.size(); ++i) { // expect: safe
        pos[i] = pos[i] + vel[i] * dt + g * (0.5 * dt * dt);
    }
}

double total_area(const Shapes& shapes) {
    double area = 0.0;
    for (const auto& s : shapes) { // expect: safe
        area += s->area();
    }
    return area;
}

void scale_all(Shapes& shapes, double factor) {
    for (std::size_t i = 0; i < shapes.size(); ++i) { // expect: safe
        shapes[i]->scale(factor);
    }
}

void section_areas(const std::vector<double>& size, std::vector<double>& area) {
    for (std::size_t i = 0; i < size.size(); ++i) { // expect: safe
        std::unique_ptr<Shape> section;
        if (size[i] < 1.5)
            section.reset(new Circle(size[i]));
        else
            section.reset(new Rectangle(size[i], 0.5 * size[i]));
        area[i] = section->area();
    }
}

int count_large_circles(const Shapes& shapes, double min_radius) {
    int count = 0;
    for (std::size_t i = 0; i < shapes.size(); ++i) { // expect: safe
        if (const Circle* c = dynamic_cast<const Circle*>(shapes[i].get())) {
            if (c->radius > min_radius) ++count;
        }
    }
    return count;
}

void stresses(const std::vector<std::shared_ptr<Material>>& material, const std::vector<double>& strain,
              std::vector<double>& stress) {
    for (std::size_t e = 0; e < strain.size(); ++e) { // expect: safe
        std::shared_ptr<Material> m = material[e];
        stress[e] = m->stress(strain[e]);
    }
}

void tabulate(const std::function<double(double)>& f, double h, std::vector<double>& table) {
    for (std::size_t i = 0; i < table.size(); ++i) { // expect: safe
        table[i] = f(i * h);
    }
}

double gauss_cell(double a, double b) {
    static const std::vector<double> nodes = {-std::sqrt(0.6), 0.0, std::sqrt(0.6)};
    static const double weights[3] = {5.0 / 9.0, 8.0 / 9.0, 5.0 / 9.0};
    double s = 0.0;
    for (int q = 0; q < 3; ++q) s += weights[q] * std::exp(-0.5 * (a + b + (b - a) * nodes[q]));
    return 0.5 * (b - a) * s;
}

void cell_integrals(double h, std::vector<double>& out) {
    for (std::size_t i = 0; i < out.size(); ++i) { // expect: safe
        out[i] = gauss_cell(i * h, (i + 1) * h);
    }
}

std::tuple<double, double> roots(double b, double c) {
    const double d = std::sqrt(b * b - 4.0 * c);
    return std::make_tuple(0.5 * (-b - d), 0.5 * (-b + d));
}

void root_gaps(const std::vector<double>& b, std::vector<double>& gap) {
    for (std::size_t i = 0; i < b.size(); ++i) { // expect: safe
        double lo, hi;
        std::tie(lo, hi) = roots(b[i], -1.0);
        gap[i] = hi - lo;
    }
}

double variance(const std::vector<double>& x, double mean) {
    double squares = 0.0;
    auto deviation = [mean](double v) { return (v - mean) * (v - mean); };
    auto add_range = [&](std::size_t first, std::size_t last) {
        for (std::size_t i = first; i < last; ++i) { // expect: safe
            squares += deviation(x[i]);
        }
    };
    add_range(0, x.size());
    return squares / x.size();
}

class Gas {
public:
    Gas(std::vector<Vec3> velocity, double mass) : velocity_(std::move(velocity)), mass_(mass) {}
    void update_energy() {
        energy_ = 0.0;
        for (std::size_t i = 0; i < velocity_.size(); ++i) { // expect: safe
            const double speed = velocity_[i].length();
            energy_ += 0.5 * mass_ * speed * speed;
        }
    }
    double energy() const { return energy_; }

private:
    std::vector<Vec3> velocity_;
    double mass_;
    double energy_ = 0.0;
};

template <class T>
T sum_of(const std::vector<T>& v) {
    T sum = T();
    for (std::size_t i = 0; i < v.size(); ++i) { // expect: safe
        sum += v[i];
    }
    return sum;
}

#if __cplusplus >= 201703L
void blend(const std::vector<Vec3>& a, const std::vector<Vec3>& b, double t, std::vector<Vec3>& out) {
    auto mix = [t](const auto& p, const auto& q) { return p * (1.0 - t) + q * t; };
    for (std::size_t i = 0; i < out.size(); ++i) { // expect: safe
        out[i] = mix(a[i], b[i]);
    }
}

void root_ratios(const std::vector<double>& b, std::vector<double>& ratio) {
    for (std::size_t i = 0; i < b.size(); ++i) { // expect: safe
        const auto [lo, hi] = roots(b[i], -2.0);
        ratio[i] = hi / lo;
    }
}

std::optional<double> refraction_angle(double incidence, double index) {
    const double s = index * std::sin(incidence);
    if (std::fabs(s) > 1.0) return std::nullopt;
    return std::asin(s);
}

void refract(const std::vector<double>& incidence, double index, std::vector<double>& angle) {
    for (std::size_t i = 0; i < incidence.size(); ++i) { // expect: safe
        const std::optional<double> a = refraction_angle(incidence[i], index);
        angle[i] = a.value_or(0.0);
    }
}
#endif

int main(int argc, char**) {
    int n = 1000 + argc;
    std::vector<Vec3> pos(n), vel(n);
    std::vector<double> x(n), out(n);
    std::vector<int> charge(n);
    Field<double> u(n), target(n);
    Shapes shapes;
    auto steel = std::make_shared<Material>(Material{210.0});
    auto copper = std::make_shared<Material>(Material{117.0});
    std::vector<std::shared_ptr<Material>> material(n);
    for (int i = 0; i < n; ++i) {
        x[i] = 0.5 + 0.002 * i;
        vel[i] = Vec3(std::sin(i), std::cos(i), x[i]);
        charge[i] = i % 5 - 1;
        target[i] = x[i];
        material[i] = i % 3 ? steel : copper;
        if (i % 2)
            shapes.emplace_back(new Circle(x[i]));
        else
            shapes.emplace_back(new Rectangle(x[i], 2.0));
    }

    advance(pos, vel, Vec3(0, 0, -9.81), 0.1);
    u.relax_towards(target, 0.7);
    scale_all(shapes, 1.1);
    section_areas(x, out);
    double sum = pos[9].length() + u[n / 2] + total_area(shapes) + sum_of(out) + sum_of(charge);
    stresses(material, x, out);
    sum += sum_of(out) + count_large_circles(shapes, 1.0);
    const double decay = 0.3 * argc;
    tabulate([decay](double t) { return std::exp(-decay * t) * std::cos(t); }, 0.01, out);
    sum += sum_of(out);
    cell_integrals(0.01, out);
    sum += sum_of(out);
    root_gaps(x, out);
    Gas gas(vel, 2.0);
    gas.update_energy();
    sum += sum_of(out) + variance(x, sum_of(x) / n) + gas.energy();
#if __cplusplus >= 201703L
    std::vector<Vec3> mid(n);
    blend(pos, vel, 0.25, mid);
    root_ratios(x, out);
    sum += mid[4].length() + sum_of(out);
    refract(x, 1.33, out);
    sum += sum_of(out);
#endif
    std::printf("checksum %.8g\n", sum);
    return 0;
}
