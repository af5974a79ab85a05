// Post-processing of sensor traces with the standard algorithms.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <iterator>
#include <utility>
#include <vector>

typedef std::vector<double> Vec;
typedef std::vector<Vec> Table;

struct Hit {
    int channel;
    double energy;
};

struct ByEnergy {
    bool operator()(const Hit& a, const Hit& b) const { return a.energy > b.energy; }
};

void envelope(const Vec& a, const Vec& b, const Vec& c, Vec& out) {
    for (std::size_t i = 0; i < out.size(); ++i) { // expect: safe
        out[i] = std::max({a[i], b[i], c[i]});
    }
}

double largest_difference(const Vec& a, const Vec& b) {
    double worst = 0.0;
    for (std::size_t i = 0; i < a.size(); ++i) { // expect: safe
        worst = std::max(worst, std::abs(a[i] - b[i]));
    }
    return worst;
}

void sort_rows(Table& rows) {
    for (std::size_t i = 0; i < rows.size(); ++i) { // expect: safe
        std::sort(rows[i].begin(), rows[i].end());
    }
}

Vec median_filter(const Vec& x) {
    const int n = static_cast<int>(x.size());
    Vec y(x);
    for (int i = 2; i < n - 2; ++i) { // expect: safe
        double window[5];
        std::copy(x.begin() + i - 2, x.begin() + i + 3, window);
        std::sort(window, window + 5);
        y[i] = window[2];
    }
    return y;
}

void row_medians(const Table& rows, Vec& median) {
    for (std::size_t i = 0; i < rows.size(); ++i) { // expect: safe
        Vec tmp = rows[i];
        auto mid = tmp.begin() + tmp.size() / 2;
        std::nth_element(tmp.begin(), mid, tmp.end());
        median[i] = *mid;
    }
}

void locate_bins(const Vec& edges, const Vec& x, std::vector<int>& bin) {
    for (std::size_t i = 0; i < x.size(); ++i) { // expect: safe
        auto it = std::upper_bound(edges.begin(), edges.end(), x[i]);
        bin[i] = static_cast<int>(it - edges.begin()) - 1;
    }
}

std::vector<std::pair<int, double>> find_peaks(const Table& rows) {
    std::vector<std::pair<int, double>> peaks(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) { // expect: safe
        auto it = std::max_element(rows[i].begin(), rows[i].end());
        peaks[i] = std::make_pair(static_cast<int>(std::distance(rows[i].begin(), it)), *it);
    }
    return peaks;
}

void row_ranges(const Table& rows, Vec& range) {
    for (std::size_t i = 0; i < rows.size(); ++i) { // expect: safe
        const auto mm = std::minmax_element(rows[i].begin(), rows[i].end());
        range[i] = *mm.second - *mm.first;
    }
}

long count_above(const Table& rows, double threshold) {
    long total = 0;
    for (const auto& row : rows) { // expect: safe
        total += std::count_if(row.begin(), row.end(), [threshold](double v) { return v > threshold; });
    }
    return total;
}

void rank_hits(std::vector<std::vector<Hit>>& events) {
    for (auto& hits : events) { // expect: safe
        std::stable_sort(hits.begin(), hits.end(), ByEnergy());
    }
}

void apply_gain(const Table& raw, const Vec& gain, Table& out) {
    for (std::size_t i = 0; i < raw.size(); ++i) { // expect: safe
        const double g = gain[i];
        std::transform(raw[i].begin(), raw[i].end(), out[i].begin(), [g](double v) { return g * v; });
    }
}

void unique_neighbours(std::vector<std::vector<int>>& adj) {
    for (std::size_t v = 0; v < adj.size(); ++v) { // expect: safe
        std::vector<int>& nb = adj[v];
        std::sort(nb.begin(), nb.end());
        nb.erase(std::unique(nb.begin(), nb.end()), nb.end());
    }
}

void orient_edges(std::vector<std::pair<int, int>>& edges) {
    for (auto& e : edges) { // expect: safe
        if (e.first > e.second) std::swap(e.first, e.second);
    }
}

void common_neighbours(const std::vector<std::vector<int>>& adj,
                       const std::vector<std::pair<int, int>>& edges, std::vector<int>& common) {
    for (std::size_t k = 0; k < edges.size(); ++k) { // expect: safe
        const auto& a = adj[edges[k].first];
        const auto& b = adj[edges[k].second];
        std::vector<int> both;
        std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(both));
        common[k] = static_cast<int>(both.size());
    }
}

void mirror_image(Vec& image, int height, int width) {
    for (int y = 0; y < height; ++y) { // expect: safe
        std::reverse(image.begin() + y * width, image.begin() + (y + 1) * width);
    }
}

int count_masked(const std::vector<int>& channel, const std::vector<int>& dead) {
    int masked = 0;
    for (std::size_t i = 0; i < channel.size(); ++i) { // expect: safe
        if (std::find(dead.begin(), dead.end(), channel[i]) != dead.end()) ++masked;
    }
    return masked;
}

void kth_distance(const Vec& query, const Vec& sites, int k, Vec& dist) {
    for (std::size_t i = 0; i < query.size(); ++i) { // expect: safe
        const double q = query[i];
        Vec near(sites);
        std::partial_sort(near.begin(), near.begin() + k, near.end(),
                          [&](double a, double b) { return std::fabs(a - q) < std::fabs(b - q); });
        dist[i] = std::fabs(near[k - 1] - q);
    }
}

#if __cplusplus >= 201703L
void saturate(Vec& x, double lo, double hi) {
    for (double& v : x) { // expect: safe
        v = std::clamp(v, lo, hi);
    }
}
#endif

static double total(const Vec& v) {
    double s = 0.0;
    for (double x : v) s += x;
    return s;
}

int main(int argc, char**) {
    int n = 1000 + argc;
    int m = 15 + argc;
    Vec a(n), b(n), c(n), out(n), image(n * m), edges(m);
    Table rows(n, Vec(m)), scaled(n, Vec(m));
    std::vector<std::vector<Hit>> events(n);
    std::vector<std::vector<int>> adj(n);
    std::vector<std::pair<int, int>> links(n);
    std::vector<int> bin(n), common(n), dead = {1, 4, 9};
    for (int j = 0; j < m; ++j) edges[j] = -1.0 + 2.0 * j / m;
    for (int i = 0; i < n; ++i) {
        a[i] = std::sin(0.1 * i);
        b[i] = std::cos(0.3 * i);
        c[i] = 0.001 * i;
        links[i] = std::make_pair(i, (7 * i + 3) % n);
        for (int j = 0; j < m; ++j) {
            rows[i][j] = image[i * m + j] = std::sin(0.7 * i + 1.3 * j);
            events[i].push_back(Hit{j, std::fabs(rows[i][j])});
            adj[i].push_back((i + j * j) % 40);
        }
    }

    double sum = largest_difference(a, b);
    envelope(a, b, c, out);
    sum += total(out) + total(median_filter(b));
    row_medians(rows, out);
    sum += total(out);
    locate_bins(edges, a, bin);
    for (const auto& p : find_peaks(rows)) sum += p.first + p.second;
    row_ranges(rows, out);
    sum += total(out) + count_above(rows, 0.5) + count_masked(bin, dead);
    sort_rows(rows);
    rank_hits(events);
    apply_gain(rows, c, scaled);
    unique_neighbours(adj);
    orient_edges(links);
    common_neighbours(adj, links, common);
    mirror_image(image, n, m);
    kth_distance(a, edges, 3, out);
#if __cplusplus >= 201703L
    saturate(out, 0.15, 0.2);
#endif
    for (int i = 0; i < n; ++i)
        sum += out[i] + scaled[i][0] + events[i][0].channel + common[i] + links[i].first + image[i * m];
    std::printf("checksum %.8g\n", sum);
    return 0;
}
