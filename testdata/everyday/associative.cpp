// Table look-ups and per-item bookkeeping with the associative containers.
#include <cmath>
#include <cstdio>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

struct Cell {
    int x, y;
    bool operator==(const Cell& o) const { return x == o.x && y == o.y; }
};

struct CellHash {
    std::size_t operator()(const Cell& c) const {
        return std::hash<int>()(c.x) * 73856093u ^ std::hash<int>()(c.y) * 19349663u;
    }
};

double molecular_mass(const std::vector<std::string>& atoms, const std::map<std::string, double>& mass) {
    double total = 0.0;
    for (const auto& atom : atoms) { // expect: safe
        total += mass.at(atom);
    }
    return total;
}

void interpolate(const std::map<double, double>& table, const std::vector<double>& t,
                 std::vector<double>& out) {
    for (std::size_t i = 0; i < t.size(); ++i) { // expect: safe
        auto hi = table.lower_bound(t[i]);
        if (hi == table.begin()) {
            out[i] = hi->second;
        } else if (hi == table.end()) {
            out[i] = table.rbegin()->second;
        } else {
            auto lo = std::prev(hi);
            const double w = (t[i] - lo->first) / (hi->first - lo->first);
            out[i] = (1.0 - w) * lo->second + w * hi->second;
        }
    }
}

void apply_boundary(const std::set<int>& fixed, std::vector<double>& u) {
    const int n = static_cast<int>(u.size());
    for (int i = 0; i < n; ++i) { // expect: safe
        if (fixed.count(i)) u[i] = 0.0;
    }
}

void renumber(std::vector<int>& ids, std::unordered_map<int, int>& global_to_local) {
    for (int& id : ids) { // expect: safe
        auto it = global_to_local.find(id);
        id = it != global_to_local.end() ? it->second : -1;
    }
}

int count_known(const std::vector<std::string>& words, const std::unordered_set<std::string>& known) {
    int hits = 0;
    for (std::size_t i = 0; i < words.size(); ++i) { // expect: safe
        if (known.find(words[i]) != known.end()) hits++;
    }
    return hits;
}

void nodal_loads(const std::multimap<int, double>& loads, std::vector<double>& rhs) {
    for (int node = 0; node < static_cast<int>(rhs.size()); ++node) { // expect: safe
        auto range = loads.equal_range(node);
        for (auto it = range.first; it != range.second; ++it) rhs[node] += it->second;
    }
}

void distinct_labels(const std::vector<std::vector<int>>& labels, std::vector<int>& distinct) {
    for (std::size_t i = 0; i < labels.size(); ++i) { // expect: safe
        std::set<int> seen(labels[i].begin(), labels[i].end());
        distinct[i] = static_cast<int>(seen.size());
    }
}

void entropy(const std::vector<std::vector<int>>& labels, std::vector<double>& h) {
    for (std::size_t i = 0; i < labels.size(); ++i) { // expect: safe
        std::map<int, int> freq;
        for (int label : labels[i]) ++freq[label];
        double s = 0.0;
        for (const auto& kv : freq) {
            const double p = static_cast<double>(kv.second) / labels[i].size();
            s -= p * std::log2(p);
        }
        h[i] = s;
    }
}

void assemble_laplacian(std::vector<std::map<int, double>>& rows) {
    const int n = static_cast<int>(rows.size());
    for (int i = 0; i < n; ++i) { // expect: safe
        rows[i][i] += 2.0;
        if (i > 0) rows[i][i - 1] -= 1.0;
        if (i + 1 < n) rows[i][i + 1] -= 1.0;
    }
}

void occupancy(const std::unordered_multimap<Cell, int, CellHash>& grid, const std::vector<Cell>& probes,
               std::vector<int>& nearby) {
    for (std::size_t i = 0; i < probes.size(); ++i) { // expect: safe
        std::size_t count = 0;
        for (int dx = -1; dx <= 1; ++dx)
            for (int dy = -1; dy <= 1; ++dy) count += grid.count(Cell{probes[i].x + dx, probes[i].y + dy});
        nearby[i] = static_cast<int>(count);
    }
}

void distinct_kmers(const std::vector<std::string>& reads, std::size_t k, std::vector<int>& distinct) {
    for (std::size_t i = 0; i < reads.size(); ++i) { // expect: safe
        std::unordered_map<std::string, int> counts;
        for (std::size_t p = 0; p + k <= reads[i].size(); ++p) counts[reads[i].substr(p, k)]++;
        distinct[i] = static_cast<int>(counts.size());
    }
}

#if __cplusplus >= 201703L
void sparse_multiply(const std::vector<std::map<int, double>>& rows, const std::vector<double>& x,
                     std::vector<double>& y) {
    for (std::size_t i = 0; i < rows.size(); ++i) { // expect: safe
        double s = 0.0;
        for (const auto& [col, value] : rows[i]) s += value * x[col];
        y[i] = s;
    }
}
#endif

template <class T>
double total(const std::vector<T>& v) {
    double s = 0.0;
    for (T x : v) s += x;
    return s;
}

int main(int argc, char**) {
    int n = 1000 + argc;
    const char* symbols[] = {"H", "C", "N", "O"};
    std::map<std::string, double> mass = {{"H", 1.008}, {"C", 12.011}, {"N", 14.007}, {"O", 15.999}};
    std::map<double, double> density = {{273.0, 999.8}, {293.0, 998.2}, {333.0, 983.2}, {373.0, 958.4}};
    std::unordered_set<std::string> known = {"C", "O"};
    std::set<int> fixed = {0, n / 2, n - 1};
    std::unordered_map<int, int> local;
    std::multimap<int, double> loads;
    std::unordered_multimap<Cell, int, CellHash> grid;
    std::vector<std::string> atoms(n), reads(n);
    std::vector<double> t(n), out(n);
    std::vector<int> ids(n), counts(n);
    std::vector<Cell> probes(n);
    std::vector<std::vector<int>> labels(n);
    std::vector<std::map<int, double>> rows(n);
    for (int i = 0; i < n; ++i) {
        atoms[i] = symbols[i % 4];
        t[i] = 260.0 + 0.13 * i;
        ids[i] = 2 * i;
        local[3 * i] = i;
        loads.insert(std::make_pair(i * i % n, 0.5));
        probes[i] = Cell{i % 23, i % 17};
        grid.emplace(probes[i], i);
        for (int j = 0; j < 12; ++j) {
            labels[i].push_back((i + j * j * i) % 7);
            reads[i] += "ACGT"[(i * j + j / 3) % 4];
        }
    }

    interpolate(density, t, out);
    apply_boundary(fixed, out);
    nodal_loads(loads, out);
    renumber(ids, local);
    double sum = molecular_mass(atoms, mass) + total(out) + total(ids) + count_known(atoms, known);
    distinct_labels(labels, counts);
    entropy(labels, out);
    sum += total(counts) + total(out);
    assemble_laplacian(rows);
    occupancy(grid, probes, counts);
    sum += total(counts) + rows[3][3];
    distinct_kmers(reads, 3, counts);
    sum += total(counts);
#if __cplusplus >= 201703L
    sparse_multiply(rows, t, out);
    sum += total(out);
#endif
    std::printf("checksum %.8g\n", sum);
    return 0;
}
