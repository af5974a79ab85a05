// Pairs of records in vectors: forces, nearest neighbours, counts by distance, and a fitted curve.
#include <cmath>
#include <cstdio>
#include <vector>

struct Star {
    double x, y, z, mass;
};

static double squaredDistance(const Star &a, const Star &b)
{
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) + (a.z - b.z) * (a.z - b.z);
}

static void accelerate(const std::vector<Star> &stars, std::vector<double> &pull, int count)
{
    for (int a = 0; a < count; a++) {
        double along = 0, across = 0;
        for (int b = 0; b < count; b++) {
            double squared = squaredDistance(stars[a], stars[b]) + 0.01;
            double weight = stars[b].mass / (squared * std::sqrt(squared));
            along += weight * (stars[b].x - stars[a].x);
            across += weight * (stars[b].y - stars[a].y);
        }
        pull[a] += along + across;
    }
}

static double crowding(const std::vector<Star> &stars, const Star &centre)
{
    double sum = 0;
    for (const Star &other : stars)
        if (other.mass > centre.mass)
            sum += 1 / (1 + squaredDistance(centre, other));
    return sum;
}

int main()
{
    const int count = 4000;
    std::vector<Star> stars(count);
    std::vector<double> pull(count), density(count);
    std::vector<int> nearest(count);
    long shells[32] = {};
    for (int at = 0; at < count; at++)
        stars[at] = {std::sin(at), std::cos(3.0 * at), std::sin(7.0 * at), 1.0 + at % 5};
    for (int step = 0; step < 20; step++)
        accelerate(stars, pull, 700);
    for (int a = 0; a < count; a++)
        density[a] = crowding(stars, stars[a]);
    for (int a = 0; a < count; a++) {
        double least = 1e9;
        for (int b = 0; b < count; b++) {
            double squared = squaredDistance(stars[a], stars[b]);
            if (a != b && squared < least) {
                least = squared;
                nearest[a] = b;
            }
        }
    }
    for (int a = 0; a < count; a++)
        for (int b = a + 1; b < count; b++)
            shells[int(8 * std::sqrt(squaredDistance(stars[a], stars[b])))]++;
    double binding = 0;
    for (int a = 0; a < count; a++)
        for (int b = a + 1; b < count; b++)
            binding += stars[a].mass * stars[b].mass / std::sqrt(0.01 + squaredDistance(stars[a], stars[b]));
    double slope = 0;
    for (int round = 0; round < 900; round++) {
        double gradient = 0;
        for (int at = 0; at < count; at++)
            gradient += stars[at].x * (1 / (1 + std::exp(-slope * stars[at].x)) - (stars[at].x > 0.2));
        slope -= gradient / count;
    }
    std::printf("%.7g %.7g %d %ld %.7g %.7g\n", pull[5], density[5], nearest[5], shells[5], binding, slope);
    return 0;
}
