#include "lens.h"

#include <math.h>

#define PI 3.14159265358979323846

void polish(double *phase)
{
    phase[0] = 0.0;
    /* The tool wanders: each ring's error grows out of the one before. */
    for (int ring = 1; ring < RINGS; ring++)
        phase[ring] = 0.998 * phase[ring - 1] + 0.02 * sin(0.01 * ring + 3.0 * phase[ring - 1]);
}

/* The Bessel function J0 for large arguments, blended into 1 near zero. */
static double bessel(double x)
{
    return cos(x - 0.25 * PI * x / (x + 0.4)) / sqrt(1.0 + 0.5 * PI * x);
}

void focus(const double *phase, double *image)
{
    for (int row = 0; row < SIDE; row++) {
        for (int column = 0; column < SIDE; column++) {
            double distance = 0.4 * hypot(row - SIDE / 2, column - SIDE / 2);
            double real = 0.0, imaginary = 0.0;
            for (int ring = 0; ring < RINGS; ring++) {
                double radius = (ring + 0.5) / RINGS;
                double amplitude = 2.0 * radius * bessel(distance * radius) / RINGS;
                real += amplitude * cos(phase[ring]);
                imaginary += amplitude * sin(phase[ring]);
            }
            image[row * SIDE + column] = real * real + imaginary * imaginary;
        }
    }
}
