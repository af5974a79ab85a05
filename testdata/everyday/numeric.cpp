// Small numerical kernels built on <numeric>, <cmath> and <limits>.
#include <cmath>
#include <cstdio>
#include <limits>
#include <numeric>
#include <vector>

using std::vector;

const double kPi = 3.14159265358979323846;

void row_means(const vector<vector<double>>& samples, vector<double>& mean) {
    for (size_t i = 0; i < samples.size(); ++i) { // expect: safe
        mean[i] = std::accumulate(samples[i].begin(), samples[i].end(), 0.0) / samples[i].size();
    }
}

vector<double> matvec(const vector<double>& a, const vector<double>& x, int rows) {
    const int cols = static_cast<int>(x.size());
    vector<double> y(rows);
    for (int i = 0; i < rows; ++i) { // expect: safe
        y[i] = std::inner_product(x.begin(), x.end(), a.begin() + i * cols, 0.0);
    }
    return y;
}

void cumulative(const vector<vector<double>>& pdf, vector<vector<double>>& cdf) {
    for (size_t i = 0; i < pdf.size(); ++i) { // expect: safe
        cdf[i].resize(pdf[i].size());
        std::partial_sum(pdf[i].begin(), pdf[i].end(), cdf[i].begin());
    }
}

void total_variation(const vector<vector<double>>& traces, vector<double>& tv) {
    for (size_t i = 0; i < traces.size(); ++i) { // expect: safe
        vector<double> d(traces[i].size());
        std::adjacent_difference(traces[i].begin(), traces[i].end(), d.begin());
        tv[i] = std::accumulate(d.begin() + 1, d.end(), 0.0,
                                [](double s, double v) { return s + std::fabs(v); });
    }
}

void to_polar(const vector<double>& x, const vector<double>& y, vector<double>& r, vector<double>& deg) {
    for (size_t i = 0; i < x.size(); ++i) { // expect: safe
        r[i] = std::hypot(x[i], y[i]);
        deg[i] = std::atan2(y[i], x[i]) * 180.0 / kPi;
    }
}

double stable_timestep(const vector<double>& u, const vector<double>& depth, double dx) {
    double dt = std::numeric_limits<double>::max();
    for (size_t i = 0; i < u.size(); ++i) { // expect: safe
        const double local = dx / (std::fabs(u[i]) + std::sqrt(9.81 * depth[i]));
        if (local < dt) dt = local;
    }
    return dt;
}

void to_decibel(const vector<double>& power, vector<double>& db) {
    for (size_t i = 0; i < power.size(); ++i) { // expect: safe
        db[i] = power[i] > 0.0 ? 10.0 * std::log10(power[i]) : std::numeric_limits<double>::quiet_NaN();
    }
}

double mean_ignoring_gaps(const vector<double>& x) {
    double sum = 0.0;
    int valid = 0;
    for (double v : x) { // expect: safe
        if (std::isnan(v)) continue;
        sum += v;
        ++valid;
    }
    return valid > 0 ? sum / valid : 0.0;
}

void solve_kepler(const vector<double>& anomaly, double ecc, vector<double>& result) {
    for (size_t i = 0; i < anomaly.size(); ++i) { // expect: safe
        double e = anomaly[i];
        for (int it = 0; it < 50; ++it) {
            const double step = (e - ecc * std::sin(e) - anomaly[i]) / (1.0 - ecc * std::cos(e));
            e -= step;
            if (std::fabs(step) < 4 * std::numeric_limits<double>::epsilon()) break;
        }
        result[i] = e;
    }
}

double mean_exceedance(double a, double b, int steps, double sigma) {
    const double h = (b - a) / steps;
    double sum = 0.0;
    for (int i = 0; i < steps; ++i) { // expect: safe
        const double x = a + (i + 0.5) * h;
        sum += 0.5 * std::erfc(x / (sigma * std::sqrt(2.0))) * std::exp(-std::pow(x, 2));
    }
    return sum * h;
}

static double total(const vector<double>& v) { return std::accumulate(v.begin(), v.end(), 0.0); }

int main(int argc, char**) {
    int n = 1000 + argc;
    int m = 20 + argc;
    vector<vector<double>> samples(n, vector<double>(m)), cdf(n);
    vector<double> flat(n * m), w(m), x(n), y(n), r(n), out(n);
    std::iota(w.begin(), w.end(), 1.0);
    for (int i = 0; i < n; ++i) {
        x[i] = std::cos(0.02 * i);
        y[i] = 2.0 * std::sin(0.03 * i);
        for (int j = 0; j < m; ++j) samples[i][j] = flat[i * m + j] = (i * 3 + j * 7) % 11 * 0.1;
    }
    row_means(samples, out);
    double sum = total(out) + total(matvec(flat, w, n));
    cumulative(samples, cdf);
    total_variation(samples, out);
    sum += total(cdf[n / 2]) + total(out);
    to_polar(x, y, r, out);
    sum += total(out) + stable_timestep(x, r, 0.1);
    to_decibel(y, out);
    sum += mean_ignoring_gaps(out);
    solve_kepler(r, 0.3, out);
    sum += total(out) + mean_exceedance(0.0, 3.0, n, 1.5);
    std::printf("checksum %.8g\n", sum);
    return 0;
}
