// Signal processing with <complex>, and Monte Carlo with one engine per sample.
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>
#include <random>
#include <vector>

typedef std::complex<double> cplx;

const double kPi = 3.14159265358979323846;

std::vector<cplx> dft(const std::vector<cplx>& x) {
    const int n = static_cast<int>(x.size());
    std::vector<cplx> spectrum(n);
    for (int k = 0; k < n; ++k) { // expect: safe
        cplx s(0.0, 0.0);
        for (int j = 0; j < n; ++j) s += x[j] * std::polar(1.0, -2.0 * kPi * k * j / n);
        spectrum[k] = s;
    }
    return spectrum;
}

void propagate(std::vector<cplx>& psi, const std::vector<double>& potential, double dt) {
    const cplx I(0.0, 1.0);
    for (std::size_t i = 0; i < psi.size(); ++i) { // expect: safe
        psi[i] *= std::exp(-I * potential[i] * dt);
    }
}

double total_power(const std::vector<cplx>& z) {
    double power = 0.0;
    for (const cplx& v : z) { // expect: safe
        power += std::norm(v);
    }
    return power;
}

cplx overlap(const std::vector<cplx>& a, const std::vector<cplx>& b) {
    cplx s = 0.0;
    for (std::size_t i = 0; i < a.size(); ++i) { // expect: safe
        s += std::conj(a[i]) * b[i];
    }
    return s;
}

void bode(const std::vector<double>& omega, double r, double l, double c, std::vector<double>& gain,
          std::vector<double>& phase) {
    for (std::size_t i = 0; i < omega.size(); ++i) { // expect: safe
        const cplx s(0.0, omega[i]);
        const cplx h = 1.0 / (l * c * s * s + r * c * s + 1.0);
        gain[i] = 20.0 * std::log10(std::abs(h));
        phase[i] = std::arg(h);
    }
}

void mandelbrot(int width, int height, int limit, std::vector<int>& image) {
    for (int y = 0; y < height; ++y) { // expect: safe
        for (int x = 0; x < width; ++x) {
            const std::complex<float> c(3.0f * x / width - 2.0f, 2.0f * y / height - 1.0f);
            std::complex<float> z;
            int it = 0;
            while (it < limit && std::abs(z) < 2.0f) {
                z = z * z + c;
                ++it;
            }
            image[y * width + x] = it;
        }
    }
}

double estimate_pi(int batches, int per_batch, unsigned seed) {
    long inside = 0;
    for (int b = 0; b < batches; ++b) { // expect: safe
        std::mt19937 rng(seed + b);
        std::uniform_real_distribution<double> u(0.0, 1.0);
        for (int k = 0; k < per_batch; ++k) {
            const double x = u(rng);
            const double y = u(rng);
            if (x * x + y * y < 1.0) ++inside;
        }
    }
    return 4.0 * inside / (static_cast<double>(batches) * per_batch);
}

void brownian_paths(std::vector<double>& end_point, int steps, double dt, unsigned seed) {
    for (std::size_t p = 0; p < end_point.size(); ++p) { // expect: safe
        std::seed_seq seq{seed, static_cast<unsigned>(p)};
        std::mt19937_64 rng(seq);
        std::normal_distribution<double> gauss(0.0, std::sqrt(dt));
        double x = 0.0;
        for (int s = 0; s < steps; ++s) x += gauss(rng);
        end_point[p] = x;
    }
}

void bootstrap_means(const std::vector<double>& data, std::vector<double>& means) {
    for (std::size_t b = 0; b < means.size(); ++b) { // expect: safe
        std::default_random_engine rng(1234 + 7919 * b);
        std::uniform_int_distribution<std::size_t> pick(0, data.size() - 1);
        double s = 0.0;
        for (std::size_t k = 0; k < data.size(); ++k) s += data[pick(rng)];
        means[b] = s / data.size();
    }
}

void shot_noise(const std::vector<double>& flux, std::vector<std::mt19937>& engines,
                std::vector<int>& photons) {
    for (std::size_t i = 0; i < flux.size(); ++i) { // expect: missed (lgamma sets signgam)
        std::poisson_distribution<int> arrivals(flux[i]);
        photons[i] = arrivals(engines[i]);
    }
}

int permutation_test(const std::vector<double>& pooled, std::size_t group, double observed, int trials) {
    int extreme = 0;
    for (int t = 0; t < trials; ++t) { // expect: safe
        std::mt19937 rng(t);
        std::vector<double> mixed = pooled;
        std::shuffle(mixed.begin(), mixed.end(), rng);
        double s = 0.0;
        for (std::size_t k = 0; k < group; ++k) s += mixed[k];
        if (s / group >= observed) ++extreme;
    }
    return extreme;
}

void add_channel_noise(std::vector<std::vector<cplx>>& frames, double sigma) {
    for (std::size_t f = 0; f < frames.size(); ++f) { // expect: safe
        std::minstd_rand rng(static_cast<unsigned>(1 + 104729 * f));
        std::normal_distribution<double> noise(0.0, sigma);
        for (cplx& symbol : frames[f]) {
            const double re = noise(rng);
            const double im = noise(rng);
            symbol += cplx(re, im);
        }
    }
}

template <class T>
double total(const std::vector<T>& v) {
    double s = 0.0;
    for (T x : v) s += x;
    return s;
}

int main(int argc, char**) {
    int n = 300 + argc;
    std::vector<cplx> signal(n);
    std::vector<double> level(n), gain(n), phase(n), out(n);
    std::vector<int> image(n * 40), photons(n);
    std::vector<std::mt19937> engines;
    std::vector<std::vector<cplx>> frames(n, std::vector<cplx>(16, cplx(1.0, -1.0)));
    for (int i = 0; i < n; ++i) {
        signal[i] = cplx(std::cos(0.2 * i), std::sin(0.5 * i));
        level[i] = 1.0 + 0.02 * i;
        engines.emplace_back(500 + i);
    }
    std::vector<cplx> psi = signal;
    propagate(psi, level, 0.05);
    double sum = total_power(dft(signal)) / n + std::abs(overlap(signal, psi));
    bode(level, 2.0, 0.5, 0.1, gain, phase);
    mandelbrot(40, n, 30, image);
    brownian_paths(out, 50, 0.01, 7u);
    sum += total(gain) + total(phase) + total(image) + total(out) + estimate_pi(n, 100, 42u);
    bootstrap_means(level, out);
    shot_noise(level, engines, photons);
    add_channel_noise(frames, 0.1);
    sum += total(out) + total(photons) + permutation_test(level, 20, 4.2, n) + total_power(frames[5]);
    std::printf("checksum %.8g\n", sum);
    return 0;
}
