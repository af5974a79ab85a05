// Loops that resemble the safe ones but whose iterations are not independent.
#include <algorithm>
#include <bitset>
#include <cmath>
#include <complex>
#include <cstdio>
#include <deque>
#include <functional>
#include <iterator>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <queue>
#include <random>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <valarray>
#include <vector>
#if __cplusplus >= 201703L
#include <optional>
#include <string_view>
#endif

typedef std::vector<double> Vec;
typedef std::vector<Vec> Table;
typedef std::complex<double> cplx;

// ---- algorithms and numerics ----

struct CountingLess {
    long* calls;
    bool operator()(double a, double b) const {
        ++*calls;
        return a < b;
    }
};

void sort_rows(Table& rows, CountingLess less) {
    for (std::size_t i = 0; i < rows.size(); ++i) { // expect: depends
        std::sort(rows[i].begin(), rows[i].end(), less);
    }
}

Vec median_filter(Vec x) {
    const int n = static_cast<int>(x.size());
    Vec y(x);
    for (int i = 2; i < n - 2; ++i) { // expect: depends
        auto window = x.begin() + i - 2;
        std::sort(window, window + 5);
        y[i] = window[2];
    }
    return y;
}

void kth_distance(const Vec& query, Vec& sites, int k, Vec& dist) {
    for (std::size_t i = 0; i < query.size(); ++i) { // expect: depends
        const double q = query[i];
        Vec& near = sites;
        std::partial_sort(near.begin(), near.begin() + k, near.end(),
                          [&](double a, double b) { return std::fabs(a - q) < std::fabs(b - q); });
        dist[i] = std::fabs(near[k - 1] - q);
    }
}

void envelope(const Vec& a, const Vec& b, Vec& out) {
    for (std::size_t i = 1; i < out.size(); ++i) { // expect: depends
        out[i] = std::max({a[i], b[i], 0.99 * out[i - 1]});
    }
}

Vec values_above(const Table& rows, double threshold) {
    Vec kept;
    auto sink = std::back_inserter(kept);
    for (const auto& row : rows) { // expect: depends
        std::copy_if(row.begin(), row.end(), sink, [threshold](double v) { return v > threshold; });
    }
    return kept;
}

void scroll_image(Vec& image, int height, int width) {
    for (int y = 0; y < height - 1; ++y) { // expect: depends
        auto row = image.begin() + y * width;
        std::copy(row + width, row + 2 * width, row);
    }
}

void trailing_mean(Vec& x, int width) {
    for (int i = width; i < static_cast<int>(x.size()); ++i) { // expect: depends
        x[i] = std::accumulate(x.begin() + i - width, x.begin() + i + 1, 0.0) / (width + 1);
    }
}

void solve_kepler(const Vec& anomaly, double ecc, Vec& result) {
    double e = 0.0;
    for (std::size_t i = 0; i < anomaly.size(); ++i) { // expect: depends
        for (int it = 0; it < 2; ++it) e -= (e - ecc * std::sin(e) - anomaly[i]) / (1.0 - ecc * std::cos(e));
        result[i] = e;
    }
}

// ---- sequences ----

void flag_outliers(const Vec& x, double limit, std::vector<bool>& flag) {
    for (std::size_t i = 0; i < x.size(); ++i) { // expect: depends
        flag[i] = std::fabs(x[i]) > limit;
    }
}

std::bitset<128> fingerprint(const Vec& feature) {
    std::bitset<128> bits;
    for (std::size_t i = 0; i < bits.size(); ++i) { // expect: depends
        bits[i] = feature[i] > 0.0;
    }
    return bits;
}

std::vector<std::vector<int>> neighbour_lists(const Vec& x, double cutoff) {
    const int n = static_cast<int>(x.size());
    std::vector<std::vector<int>> nb(n);
    for (int i = 0; i < n; ++i) { // expect: depends
        for (int j = i + 1; j < n; ++j) {
            if (std::fabs(x[i] - x[j]) >= cutoff) continue;
            nb[i].push_back(j);
            nb[j].push_back(i);
        }
    }
    return nb;
}

void frame_names(const std::string& prefix, int frames, std::vector<std::string>& names) {
    for (int i = 0; i < frames; ++i) { // expect: depends
        names.push_back(prefix + "_" + std::to_string(names.size()) + ".vtk");
    }
}

void delay_line(const Vec& x, std::deque<double>& window, Vec& out) {
    for (std::size_t i = 0; i < x.size(); ++i) { // expect: depends
        window.push_back(x[i]);
        out[i] = window.front();
        window.pop_front();
    }
}

void migrate_particles(std::vector<std::list<double>>& cells) {
    for (std::size_t c = 0; c < cells.size() - 1; ++c) { // expect: depends
        if (!cells[c].empty()) cells[c + 1].splice(cells[c + 1].begin(), cells[c], cells[c].begin());
    }
}

void kth_largest(const Table& rows, std::size_t k, Vec& out) {
    std::priority_queue<double, Vec, std::greater<double>> heap;
    for (std::size_t i = 0; i < rows.size(); ++i) { // expect: depends
        for (double v : rows[i]) {
            heap.push(v);
            if (heap.size() > k) heap.pop();
        }
        out[i] = heap.top();
    }
}

void normalise(std::valarray<double>& v) {
    for (std::size_t i = 0; i < v.size(); ++i) { // expect: depends
        v[i] /= v.sum();
    }
}

class View {
public:
    View(Vec& buffer, std::size_t offset, std::size_t n) : data_(buffer.data() + offset), size_(n) {}
    double& operator[](std::size_t i) const { return data_[i]; }
    std::size_t size() const { return size_; }

private:
    double* data_;
    std::size_t size_;
};

void add_echo(Vec& samples, std::size_t lag, double gain) {
    const View dry(samples, 0, samples.size() - lag);
    const View wet(samples, lag, samples.size() - lag);
    for (std::size_t i = 0; i < wet.size(); ++i) { // expect: depends
        wet[i] += gain * dry[i];
    }
}

// ---- associative containers ----

double molecular_mass(const std::vector<std::string>& atoms, std::map<std::string, double>& mass) {
    double total = 0.0;
    for (const auto& atom : atoms) { // expect: depends
        total += mass[atom];
    }
    return total;
}

void renumber(std::vector<int>& ids, std::unordered_map<int, int>& global_to_local) {
    for (int& id : ids) { // expect: depends
        auto it = global_to_local.emplace(id, static_cast<int>(global_to_local.size())).first;
        id = it->second;
    }
}

void new_labels(const std::vector<std::vector<int>>& labels, std::vector<int>& distinct) {
    std::set<int> seen;
    for (std::size_t i = 0; i < labels.size(); ++i) { // expect: depends
        seen.insert(labels[i].begin(), labels[i].end());
        distinct[i] = static_cast<int>(seen.size());
    }
}

struct MemoHash {
    mutable std::string last;
    mutable std::size_t value = std::hash<std::string>()("");
    std::size_t operator()(const std::string& s) const {
        if (s != last) {
            last = s;
            value = std::hash<std::string>()(s);
        }
        return value;
    }
};

int count_known(const std::vector<std::string>& words,
                const std::unordered_set<std::string, MemoHash>& known) {
    int hits = 0;
    for (std::size_t i = 0; i < words.size(); ++i) { // expect: depends
        if (known.find(words[i]) != known.end()) hits++;
    }
    return hits;
}

void add_to_totals(const std::vector<int>& group, const Vec& x, std::map<int, double>& totals) {
    for (std::size_t i = 0; i < x.size(); ++i) { // expect: depends
        auto it = totals.find(group[i]);
        if (it != totals.end()) it->second = 0.9 * it->second + x[i];
    }
}

// ---- complex and random ----

void mix_down(std::vector<cplx>& signal, double omega) {
    const cplx step = std::polar(1.0, -omega);
    cplx phase = 1.0;
    for (std::size_t i = 0; i < signal.size(); ++i) { // expect: depends
        signal[i] *= phase;
        phase *= step;
    }
}

void add_noise(Vec& x, std::mt19937& rng) {
    for (std::size_t i = 0; i < x.size(); ++i) { // expect: depends
        std::uniform_real_distribution<double> u(-0.1, 0.1);
        x[i] += u(rng);
    }
}

void thermal_velocities(Vec& v, double sigma, unsigned seed) {
    std::normal_distribution<double> gauss(0.0, sigma);
    for (std::size_t p = 0; p < v.size(); ++p) { // expect: depends
        std::mt19937 rng(seed + p);
        v[p] = gauss(rng);
    }
}

void shot_noise(const Vec& flux, std::vector<std::mt19937>& engines, std::vector<int>& photons) {
    for (std::size_t i = 0; i < flux.size(); ++i) { // expect: depends
        std::poisson_distribution<int> arrivals(flux[i]);
        photons[i] = arrivals(engines[i % engines.size()]);
    }
}

// ---- classes, smart pointers and lambdas ----

class EquationOfState {
public:
    double pressure(double density) const {
        if (density != last_density_) {
            last_density_ = density;
            last_pressure_ = std::pow(density, 1.4);
        }
        return last_pressure_;
    }

private:
    mutable double last_density_ = 0.0;
    mutable double last_pressure_ = 0.0;
};

void pressures(const EquationOfState& eos, const Vec& density, Vec& p) {
    for (std::size_t i = 0; i < density.size(); ++i) { // expect: depends
        p[i] = eos.pressure(density[i]);
    }
}

struct Material {
    double modulus;
    void soften(double strain) { modulus = 0.999 * modulus - 0.01 * strain; }
};

void apply_damage(const std::vector<std::shared_ptr<Material>>& material, const Vec& strain) {
    for (std::size_t e = 0; e < strain.size(); ++e) { // expect: depends
        material[e]->soften(strain[e]);
    }
}

void tabulate(const std::function<double(double)>& f, double h, Vec& table) {
    for (std::size_t i = 0; i < table.size(); ++i) { // expect: depends
        table[i] = f(i * h);
    }
}

Vec area_log;

struct Shape {
    virtual ~Shape() {}
    virtual double area() const = 0;
};

struct Square : Shape {
    explicit Square(double s) : side(s) {}
    double area() const override { return side * side; }
    double side;
};

struct TracedSquare : Square {
    explicit TracedSquare(double s) : Square(s) {}
    double area() const override {
        area_log.push_back(side);
        return Square::area();
    }
};

double total_area(const std::vector<std::unique_ptr<Shape>>& shapes) {
    double area = 0.0;
    for (const auto& s : shapes) { // expect: depends
        area += s->area();
    }
    return area;
}

struct Workspace {
    static std::vector<std::size_t> released;
    explicit Workspace(const Vec& v) : data(v) {}
    ~Workspace() { released.push_back(data.size()); }
    Vec data;
};
std::vector<std::size_t> Workspace::released;

void row_medians(const Table& rows, Vec& median) {
    for (std::size_t i = 0; i < rows.size(); ++i) { // expect: depends
        Workspace w(rows[i]);
        std::sort(w.data.begin(), w.data.end());
        median[i] = w.data[w.data.size() / 2];
    }
}

struct Recycle {
    std::vector<Material*>* pool;
    void operator()(Material* m) const { pool->push_back(m); }
};

void release_all(std::vector<std::unique_ptr<Material, Recycle>>& handles) {
    for (auto& h : handles) { // expect: depends
        h.reset();
    }
}

double log_factorial(std::size_t k) {
    static Vec table(1, 0.0);
    while (table.size() <= k) table.push_back(table.back() + std::log(table.size()));
    return table[k];
}

void poisson_weights(double mean, Vec& w) {
    for (std::size_t k = 0; k < w.size(); ++k) { // expect: depends
        w[k] = std::exp(k * std::log(mean) - mean - log_factorial(k));
    }
}

struct Particle {
    static int next_id;
    Particle() : id(-1), x(0.0) {}
    explicit Particle(double position) : id(next_id++), x(position) {}
    int id;
    double x;
};
int Particle::next_id = 0;

void seed_particles(const Vec& x, std::vector<Particle>& particles) {
    for (std::size_t i = 0; i < x.size(); ++i) { // expect: depends
        particles[i] = Particle(x[i]);
    }
}

double variance(const Vec& x) {
    double mean = 0.0, squares = 0.0;
    auto add = [&](double v, std::size_t count) {
        const double d = v - mean;
        mean += d / count;
        squares += d * (v - mean);
    };
    for (std::size_t i = 0; i < x.size(); ++i) { // expect: depends
        add(x[i], i + 1);
    }
    return squares / x.size();
}

class Budget {
public:
    explicit Budget(double limit) : limit_(limit) {}
    void spend(const Vec& cost) {
        for (std::size_t i = 0; i < cost.size(); ++i) { // expect: depends
            spent_ += 0.001 * cost[i] * remaining();
        }
    }
    double remaining() const { return limit_ - spent_; }

private:
    double limit_;
    double spent_ = 0.0;
};

template <class T>
T sum_of(const std::vector<T>& v) {
    T sum = T();
    for (std::size_t i = 0; i < v.size(); ++i) { // expect: depends
        sum += v[i];
    }
    return sum;
}

std::tuple<double, double> leapfrog(double x, double v, double dt) {
    return std::make_tuple(x + dt * v, v - dt * (x + dt * v));
}

void trajectory(double dt, Vec& path) {
    double x = 1.0, v = 0.0;
    for (std::size_t i = 0; i < path.size(); ++i) { // expect: depends
        std::tie(x, v) = leapfrog(x, v, dt);
        path[i] = x;
    }
}

#if __cplusplus >= 201703L
void fill_gaps(const Vec& x, Vec& out) {
    std::optional<double> last;
    for (std::size_t i = 0; i < x.size(); ++i) { // expect: depends
        if (x[i] > 0.0) last = x[i];
        out[i] = last.value_or(0.0);
    }
}

std::string mark_repeats(std::string read) {
    const std::string_view view = read;
    for (std::size_t i = 2; i < view.size(); ++i) { // expect: depends
        if (view.substr(i - 2, 2) == "AA") read[i] = 'N';
    }
    return read;
}
#endif

template <class C>
double total(const C& c) {
    double s = 0.0;
    for (auto v : c) s += v;
    return s;
}

int main(int argc, char**) {
    int n = 1000 + argc;
    int m = 15 + argc;
    const char* symbols[] = {"H", "C", "N", "O", "S"};
    Vec a(n), b(n), level(n), out(n), image(n * m);
    Table rows(n, Vec(m));
    std::vector<int> ids(n), counts(n);
    std::vector<std::string> atoms(n), words(n), names;
    std::vector<std::list<double>> cells(n);
    std::vector<cplx> signal(n, cplx(1.0, 0.5));
    auto steel = std::make_shared<Material>(Material{210.0});
    auto copper = std::make_shared<Material>(Material{117.0});
    std::vector<std::shared_ptr<Material>> material(n);
    std::vector<std::unique_ptr<Shape>> shapes;
    std::vector<Material> arena(n);
    std::vector<Material*> pool;
    std::vector<std::unique_ptr<Material, Recycle>> handles;
    std::unordered_set<std::string, MemoHash> known;
    for (int i = 0; i < n; ++i) {
        a[i] = std::sin(0.1 * i);
        b[i] = std::cos(0.9 * i);
        level[i] = 1.0 + 0.002 * i;
        ids[i] = i * 7 % 101;
        atoms[i] = symbols[i % 5];
        words[i] = "gene" + std::to_string(ids[i]);
        if (i % 13 == 0) known.insert(words[i]);
        cells[i].push_back(level[i]);
        material[i] = i % 3 ? steel : copper;
        shapes.emplace_back(i % 4 ? new Square(level[i]) : new TracedSquare(level[i]));
        handles.emplace_back(&arena[i], Recycle{&pool});
        for (int j = 0; j < m; ++j) rows[i][j] = image[i * m + j] = std::sin(0.7 * i + 1.3 * j);
    }

    long comparisons = 0;
    sort_rows(rows, CountingLess{&comparisons});
    Vec sites(b.begin(), b.begin() + m);
    kth_distance(a, sites, 3, out);
    double sum = comparisons + total(median_filter(b)) + total(out) + total(values_above(rows, 0.9));
    envelope(a, b, out);
    trailing_mean(out, 4);
    add_echo(out, 5, 0.3);
    scroll_image(image, n, m);
    sum += total(out) + total(image);
    solve_kepler(level, 0.3, out);
    sum += total(out);

    std::vector<bool> flag(n);
    flag_outliers(a, 0.8, flag);
    const auto nb = neighbour_lists(a, 0.01);
    frame_names("flow", n, names);
    std::deque<double> window(8, 0.0);
    delay_line(a, window, out);
    migrate_particles(cells);
    sum += total(flag) + fingerprint(b).count() + names.size() + total(out) + total(cells.back());
    kth_largest(rows, 3, out);
    std::valarray<double> weights(level.data(), n);
    normalise(weights);
    sum += total(out) + weights.sum();

    std::map<std::string, double> mass = {{"H", 1.008}, {"C", 12.011}};
    std::unordered_map<int, int> local;
    std::map<int, double> totals = {{0, 0.0}, {1, 0.0}, {2, 0.0}};
    sum += molecular_mass(atoms, mass);
    renumber(ids, local);
    new_labels(nb, counts);
    add_to_totals(ids, level, totals);
    sum += mass.size() + total(ids) + total(counts) + count_known(words, known) + totals[1];

    std::mt19937 rng(42);
    std::vector<std::mt19937> engines;
    for (int k = 0; k < 4; ++k) engines.emplace_back(100 + k);
    mix_down(signal, 0.05);
    thermal_velocities(out, 2.0, 7u);
    add_noise(out, rng);
    shot_noise(level, engines, counts);
    sum += signal.back().real() + total(out) + total(counts);

    EquationOfState eos;
    pressures(eos, level, out);
    apply_damage(material, level);
    sum += total(out) + steel->modulus + copper->modulus + total_area(shapes);
    double state = 0.0;
    tabulate([state](double t) mutable { return state = 0.9 * state + 0.1 * std::sin(t); }, 0.01, out);
    sum += total(out) + area_log.size();
    row_medians(rows, out);
    release_all(handles);
    sum += total(out) + Workspace::released.size() + pool.size();
    poisson_weights(20.0, out);
    std::vector<Particle> particles(n);
    seed_particles(a, particles);
    Budget budget(100.0);
    budget.spend(level);
    const std::string formula = sum_of(atoms);
    sum += total(out) + particles[n / 2].id + variance(a) + budget.remaining() + formula.find("OS");
    trajectory(0.01, out);
    sum += total(out);
#if __cplusplus >= 201703L
    fill_gaps(a, out);
    sum += total(out) + total(mark_repeats(std::string(n, 'A')));
#endif
    std::printf("checksum %.8g\n", sum);
    return 0;
}
