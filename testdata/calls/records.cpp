// Streams of C++ records, with no attributes.
#include <cstdio>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

static double settled(double x)
{
    for (int k = 0; k < 3000; k++)
        x = 3.7 * x * (1 - x);
    return x;
}

struct Noisy {
    ~Noisy() { std::puts("gone"); }
};

int main()
{
    std::stringstream in, again, third;
    for (int i = 1; i < 60; i++) {
        in << "body" << i << ' ' << i / 64.0 << '\n';
        again << i / 64.0 << '\n';
        third << i / 64.0 << '\n';
    }
    std::string line;
    std::vector<double> all;
    while (std::getline(in, line)) { // expect: tasks
        std::istringstream fields(line);
        std::string name;
        double x;
        fields >> name >> x;
        const double result = settled(x);
        all.push_back(result);
        std::cout << name << ' ' << line << ' ' << result << '\n';
    }
    while (std::getline(again, line)) { // expect: tasks
        const double x = std::stod(line);
        double result = settled(x);
        std::printf("%.17g\n", result);
    }
    while (std::getline(third, line)) { // expect: untasked (a destructor prints)
        Noisy noisy;
        const double result = settled(line.size() / 16.0);
        all.push_back(result);
    }
    std::printf("%zu %.17g\n", all.size(), all[7]);
}
