// Standard algorithms on rows of numbers, each beside its nearest unsafe twin.
#include <algorithm>
#include <cstdio>
#include <numeric>
#include <vector>

constexpr int ROWS = 60, WIDTH = 16;
static int comparisons;

int main()
{
    std::vector<std::vector<double>> rows(ROWS, std::vector<double>(WIDTH));
    std::vector<double> flat((ROWS + 1) * WIDTH), sums(ROWS + 1);
    for (int i = 0; i < ROWS; i++) // expect: parallel
        std::iota(rows[i].begin(), rows[i].end(), i % 7);
    for (int i = 0; i < ROWS; i++) // expect: parallel
        std::copy(rows[i].begin(), rows[i].begin() + WIDTH, flat.begin() + i * WIDTH);
    for (int i = 0; i < ROWS; i++) // expect: serial (each copy runs into the next)
        std::copy(rows[i].begin(), rows[i].begin() + WIDTH, flat.begin() + i * (WIDTH - 1));
    for (int i = 0; i < ROWS; i++) // expect: parallel
        std::sort(flat.begin() + i * WIDTH, flat.begin() + (i + 1) * WIDTH);
    for (int i = 0; i < ROWS; i++) // expect: serial (the slices share an element)
        std::reverse(flat.begin() + i * WIDTH, flat.begin() + (i + 1) * WIDTH + 1);
    for (int i = 0; i < ROWS; i++) // expect: unwritable comparisons
        std::sort(rows[i].begin(), rows[i].end(), [](double a, double b) { return comparisons++, a > b; });
    for (int i = 0; i < ROWS; i++) // expect: parallel
        sums[i] = std::accumulate(rows[i].begin(), rows[i].end(), 0.0) + *std::max_element(rows[i].begin(), rows[i].end())
                  + std::inner_product(rows[i].begin(), rows[i].end(), flat.begin(), 0.0);
    for (int i = 0; i < ROWS; i++) // expect: serial (sums what earlier iterations wrote)
        sums[i] = std::accumulate(sums.begin(), sums.begin() + i, sums[i]) / (i + 1);
    for (int i = 0; i < ROWS; i++) // expect: unknown (the largest may lie in any slice that it is given)
        *std::max_element(flat.begin(), flat.end()) -= i;
    for (int i = 0; i < ROWS; i++) // expect: parallel
        std::swap(sums[i], flat[i]);
    for (int i = 0; i < ROWS; i++) // expect: serial
        std::swap(sums[i], sums[i + 1]);
    for (int i = 1; i < ROWS; i += 2) // expect: parallel
        std::fill(&flat[i * WIDTH], &flat[i * WIDTH + WIDTH], i);
    double check = comparisons;
    for (int i = 0; i < ROWS * WIDTH; i++)
        check += flat[i] * (i % 11) + sums[i % ROWS] * (i % 7);
    std::printf("%.4f\n", check);
}
