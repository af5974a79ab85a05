// Grids, meshes, reads and queues kept in the sequence containers.
#include <array>
#include <bitset>
#include <cmath>
#include <deque>
#include <forward_list>
#include <functional>
#include <iostream>
#include <list>
#include <queue>
#include <stack>
#include <string>
#include <valarray>
#include <vector>

using Grid = std::vector<std::vector<double>>;
using Point = std::array<double, 3>;

void axpy(double a, const std::vector<double>& x, std::vector<double>& y) {
    for (std::size_t i = 0; i < x.size(); ++i) { // expect: safe
        y.at(i) += a * x.at(i);
    }
}

Grid jacobi_step(const Grid& u) {
    Grid next = u;
    for (std::size_t i = 1; i < u.size() - 1; ++i) { // expect: safe
        for (std::size_t j = 1; j < u[i].size() - 1; ++j)
            next[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
    }
    return next;
}

std::vector<std::vector<int>> neighbour_lists(const std::vector<Point>& p, double cutoff) {
    const int n = static_cast<int>(p.size());
    std::vector<std::vector<int>> nb(n);
    for (int i = 0; i < n; ++i) { // expect: safe
        for (int j = 0; j < n; ++j) {
            const double dx = p[i][0] - p[j][0], dy = p[i][1] - p[j][1], dz = p[i][2] - p[j][2];
            if (j != i && dx * dx + dy * dy + dz * dz < cutoff * cutoff) nb[i].push_back(j);
        }
    }
    return nb;
}

void centroids(const std::vector<Point>& nodes, const std::vector<std::array<int, 3>>& tris,
               std::vector<Point>& centre) {
    for (std::size_t t = 0; t < tris.size(); ++t) { // expect: safe
        Point c;
        c.fill(0.0);
        for (int v : tris[t])
            for (int d = 0; d < 3; ++d) c[d] += nodes[v][d] / 3.0;
        centre[t] = c;
    }
}

void remove_offset(std::deque<double>& history, double offset) {
    for (std::size_t i = 0; i < history.size(); ++i) { // expect: safe
        history[i] -= offset;
    }
}

void record_sample(std::vector<std::deque<double>>& windows, const std::vector<double>& now,
                   std::size_t length) {
    for (std::size_t c = 0; c < windows.size(); ++c) { // expect: safe
        windows[c].push_back(now[c]);
        if (windows[c].size() > length) windows[c].pop_front();
    }
}

void drop_light_particles(std::vector<std::list<double>>& cells, double min_mass) {
    for (auto& cell : cells) { // expect: safe
        cell.remove_if([min_mass](double m) { return m < min_mass; });
    }
}

void evaluate_polynomial(const std::forward_list<double>& coeff, const std::vector<double>& x,
                         std::vector<double>& y) {
    for (std::size_t i = 0; i < x.size(); ++i) { // expect: safe
        double acc = 0.0;
        for (double c : coeff) acc = acc * x[i] + c;
        y[i] = acc;
    }
}

int count_with_motif(const std::vector<std::string>& reads, const std::string& motif) {
    int found = 0;
    for (const std::string& read : reads) { // expect: safe
        if (read.substr(2).find(motif) != std::string::npos) ++found;
    }
    return found;
}

void frame_names(const std::string& prefix, std::vector<std::string>& names) {
    for (std::size_t i = 0; i < names.size(); ++i) { // expect: safe
        names[i] = prefix + "_" + std::to_string(i) + ".vtk";
    }
}

void damp(std::valarray<double>& v, const std::valarray<double>& rate, double dt) {
    for (std::size_t i = 0; i < v.size(); ++i) { // expect: safe
        v[i] *= std::exp(-rate[i] * dt);
    }
}

void rms_error(const std::vector<std::valarray<double>>& runs, const std::valarray<double>& exact,
               std::vector<double>& err) {
    for (std::size_t i = 0; i < runs.size(); ++i) { // expect: missed (expressions of valarray)
        std::valarray<double> d = runs[i] - exact;
        err[i] = std::sqrt((d * d).sum() / d.size());
    }
}

void tanimoto(const std::vector<std::bitset<128>>& prints, const std::bitset<128>& query,
              std::vector<double>& score) {
    for (std::size_t i = 0; i < prints.size(); ++i) { // expect: safe
        score[i] = static_cast<double>((prints[i] & query).count()) / (prints[i] | query).count();
    }
}

void base_pairs(const std::vector<std::string>& structures, std::vector<int>& span) {
    for (std::size_t i = 0; i < structures.size(); ++i) { // expect: safe
        std::stack<int> open;
        span[i] = 0;
        for (int k = 0; k < static_cast<int>(structures[i].size()); ++k) {
            if (structures[i][k] == '(') {
                open.push(k);
            } else if (structures[i][k] == ')' && !open.empty()) {
                span[i] += k - open.top();
                open.pop();
            }
        }
    }
}

void eccentricity(const std::vector<std::vector<int>>& adj, std::vector<int>& ecc) {
    const int n = static_cast<int>(adj.size());
    for (int s = 0; s < n; ++s) { // expect: safe
        std::vector<int> dist(n, -1);
        std::queue<int> todo;
        dist[s] = 0;
        todo.push(s);
        while (!todo.empty()) {
            const int v = todo.front();
            todo.pop();
            ecc[s] = dist[v];
            for (int w : adj[v]) {
                if (dist[w] >= 0) continue;
                dist[w] = dist[v] + 1;
                todo.push(w);
            }
        }
    }
}

void kth_largest(const Grid& rows, std::size_t k, std::vector<double>& out) {
    for (std::size_t i = 0; i < rows.size(); ++i) { // expect: safe
        std::priority_queue<double, std::vector<double>, std::greater<double>> heap;
        for (double v : rows[i]) {
            heap.push(v);
            if (heap.size() > k) heap.pop();
        }
        out[i] = heap.top();
    }
}

template <class C>
double total(const C& c) {
    double s = 0.0;
    for (auto v : c) s += v;
    return s;
}

int main(int argc, char**) {
    int n = 400 + argc;
    int m = 15 + argc;
    std::vector<double> x(n), y(n, 1.0);
    Grid grid(n, std::vector<double>(m));
    std::vector<Point> nodes(n), centre(n);
    std::vector<std::array<int, 3>> tris(n);
    std::deque<double> history(n, 2.5);
    std::vector<std::deque<double>> windows(n);
    std::vector<std::list<double>> cells(n);
    std::forward_list<double> coeff = {0.5, -1.0, 2.0};
    std::vector<std::string> reads(n), structures(n), names(n);
    std::valarray<double> v(1.0, n), rate(0.3, n), exact(0.5, m);
    std::vector<std::valarray<double>> runs;
    std::vector<std::bitset<128>> prints(n);
    std::vector<int> counts(n);
    for (int i = 0; i < n; ++i) {
        x[i] = std::sin(0.1 * i);
        nodes[i] = Point{{std::cos(0.1 * i), x[i], 0.01 * i}};
        tris[i] = std::array<int, 3>{{i, (i + 1) % n, (i + 2) % n}};
        for (int j = 0; j < m; ++j) {
            grid[i][j] = (i * 5 + j * j) % 13 * 0.1;
            cells[i].push_back(grid[i][j]);
            reads[i] += "ACGT"[(i * j + j / 3) % 4];
            structures[i] += "(.)"[(i + j * (i % 4)) % 3];
            prints[i].set((i * j + j) % 128);
        }
        runs.push_back(std::valarray<double>(grid[i].data(), m));
    }

    axpy(2.0, x, y);
    double sum = total(y) + total(jacobi_step(grid)[n / 2]);
    centroids(nodes, tris, centre);
    remove_offset(history, 0.5);
    for (int step = 0; step < 5; ++step) record_sample(windows, x, 3);
    drop_light_particles(cells, 0.4);
    evaluate_polynomial(coeff, x, y);
    sum += total(centre[7]) + total(history) + total(windows[3]) + total(cells[5]) + total(y);
    frame_names("flow", names);
    damp(v, rate, 0.1);
    rms_error(runs, exact, y);
    sum += count_with_motif(reads, "CG") + names.back().size() + v.sum() + total(y);
    tanimoto(prints, std::bitset<128>(0xF0F0F0F0u), y);
    base_pairs(structures, counts);
    sum += total(y) + total(counts);
    eccentricity(neighbour_lists(nodes, 0.35), counts);
    kth_largest(grid, 3, y);
    sum += total(y) + total(counts);
    std::cout.precision(8);
    std::cout << "checksum " << sum << "\n";
    return 0;
}
