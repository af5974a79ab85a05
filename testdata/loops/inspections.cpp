// Exceptions that an inspection rules out. Where it cannot, the handler must see what it saw before.
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

static long stirred(long value)
{
    for (int k = 0; k < 5; k++)
        value = (value * 7 + k) % 1009;
    return value;
}

static long checked(double value)
{
    if (!(value >= 0 && value < 99.5))
        throw std::domain_error("bad value " + std::to_string(value));
    return stirred(long(value));
}

class Mesh {
    std::vector<long> mass_, force_;
    std::vector<int> nodes_;

public:
    explicit Mesh(int step) : mass_(60), force_(60), nodes_(60)
    {
        for (int i = 0; i < 60; i++)
            nodes_[i] = i * step % 60;
    }
    long &mass(int i) { return mass_[i]; }
    long &force(int i) { return force_[i]; }
    int &node(int i) { return nodes_[i]; }
};

static void add(long *to, long amount)
{
    *to += amount;
}

static long through_accessors(Mesh &mesh)
{
    static long load[60];
    for (int i = 0; i < 60; i++) // expect: guarded
        mesh.mass(mesh.node(i)) = stirred(mesh.mass(mesh.node(i)) + i);
    for (int i = 0; i < 60; i++) { // expect: guarded
        const int node = mesh.node(i);
        if (mesh.mass(node) < 0)
            throw std::domain_error("negative mass");
        load[i] = stirred(mesh.mass(node));
    }
    for (int i = 0; i < 60; i++) // expect: parallel (atomic)
        mesh.force(mesh.node(i)) += stirred(mesh.mass(i));
    for (int i = 0; i < 60; i++) // expect: parallel (atomic in the helper)
        add(&load[mesh.node(i)], stirred(i));
    for (int i = 0; i < 60; i++) // expect: missed (it reads the sums)
        mesh.force(mesh.node(i)) += stirred(mesh.force(i));
    long sum = 0;
    for (int i = 0; i < 60; i++)
        sum = (sum * 31 + mesh.mass(i) + 3 * mesh.force(i) + load[i]) % 1000003;
    return sum;
}

static void attempt(const std::vector<double> &in, const std::vector<int> &list, int n)
{
    std::vector<long> out(60);
    try {
        for (int c : list) // expect: guarded
            out[c] = stirred(out[c] + 1);
        for (int i = 0; i < n; i++) // expect: guarded
            out.at(i) += checked(in.at(i));
        for (int i = 0; i < 12; i++) // expect: guarded
            for (int j = 0; j < 5; j++)
                out.at(i * 5 + j) += stirred(list.at(i + j));
        for (int i = 0; i < 60; i++) // expect: missed (the test reads what the loop computes)
            out[i] = checked(out[i] / 9.0);
    } catch (const std::exception &error) {
        std::printf("%s\n", error.what());
    }
    long sum = 0;
    for (long value : out)
        sum = (sum * 31 + value) % 1000003;
    std::printf("%ld\n", sum);
}

int main()
{
    std::vector<double> in(60, 3.0);
    std::vector<int> list;
    for (int i = 0; i < 30; i++)
        list.push_back(i * 7 % 60);
    attempt(in, list, 60);
    attempt(in, list, 90);
    attempt(in, {4, 9, 4, 4, 9, 1, 4, 4, 9}, 60);
    in[20] = -1;
    in[50] = 100;
    attempt(in, list, 60);
    Mesh distinct(7), repeating(6);
    std::printf("%ld\n", through_accessors(distinct));
    std::printf("%ld\n", through_accessors(repeating));
}
