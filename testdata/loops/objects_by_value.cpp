// Objects that the compiler copies for the program, with smart pointers among their members.
#include <cstdio>
#include <memory>
#include <vector>

struct Material {
    virtual ~Material() {}
    virtual double shade(double light) const { return light / 2; }
};

struct Counting : Material {
    mutable double seen = 0;
    double shade(double light) const override { return seen = seen / 2 + light; }
};

struct Paint {
    virtual ~Paint() {}
    virtual double shade(double light) const { return light / 4; }
};

template <class Surface>
struct Hit {
    std::shared_ptr<Surface> surface;
    double distance = 0;
};

template <class Surface>
static double nearest(const std::vector<Hit<Surface>> &hits, int from)
{
    Hit<Surface> best;
    for (const auto &hit : hits)
        if (!best.surface || hit.distance > from)
            best = hit;
    return best.surface->shade(best.distance);
}

int main()
{
    std::vector<Hit<Paint>> painted(9);
    std::vector<Hit<Material>> counted(9);
    for (int i = 0; i < 9; i++) {
        painted[i].surface = std::make_shared<Paint>(), painted[i].distance = i * 5 % 9;
        counted[i].surface = std::make_shared<Counting>(), counted[i].distance = i * 7 % 9;
    }
    double out[64];
    for (int i = 0; i < 64; i++) // expect: parallel
        out[i] = nearest(painted, i);
    for (int i = 0; i < 64; i++) // expect: depends (a mutable member behind a const method)
        out[i] += nearest(counted, i);
    std::printf("%g %g\n", out[3], out[60]);
}
