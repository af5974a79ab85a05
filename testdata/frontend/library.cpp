#include <algorithm>
#include <array>
#include <complex>
#include <limits>
#include <map>
#include <memory>
#include <span>
#include <vector>

void containers(std::vector<int> &v, std::array<int, 4> &a, std::span<int> s, std::vector<bool> &bits)
{
    v[1] = a[2] + s[3];
    v.back() = a.size() + s.size();
    v.at(0) = bits[1];
    v.push_back(1);
}

void iterators(std::vector<int> *v)
{
    for (auto it = v->begin(); it != v->end(); ++it) *it = it[1];
    for (auto it = v->begin(); it < v->end(); it += 2) *it = it - v->begin();
}

void ranges(std::vector<double> &v, std::map<int, int> &m)
{
    for (double &x : v) x = 0;
    for (auto &[key, value] : m) value = key;
}

void owners(std::unique_ptr<double[]> &u, std::shared_ptr<int> &s, int n)
{
    u[2] = *s;
    double *zeroed = new double[n]();
}

void numbers(std::complex<double> &z, double d)
{
    z *= std::complex<double>(1, d) + d;
    d = std::max(z.real(), std::numeric_limits<double>::infinity());
}
