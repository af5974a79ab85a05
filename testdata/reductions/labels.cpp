// The label of the nearest point, read for the last winner alone.
#include <cmath>
#include <cstdio>
#include <vector>

int main(int one, char **)
{
    std::vector<double> place(100 * one);
    std::vector<int> label(10 * one, 7);
    for (size_t i = 0; i < place.size(); i++)
        place[i] = i;
    double nearest = 1e9;
    int found = -1;
    for (size_t i = 0; i < place.size(); i++) { // expect: rewritten nearest,found (most points have no label)
        double distance = std::fabs(place[i] - 5);
        if (distance < nearest) {
            nearest = distance;
            found = label[i] + i;
        }
    }
    std::printf("%g %d\n", nearest, found);
    for (size_t i = 0; i < label.size(); i++) { // expect: unwritable nearest,found (the label changes later)
        if (-place[i] < nearest) {
            nearest = -place[i];
            found = 100 / label[i];
        }
        label[i] = 0;
    }
    std::printf("%g %d\n", nearest, found);
}
