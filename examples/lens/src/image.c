#include "lens.h"

double total_light(const double *image)
{
    double sum = 0.0;
    for (int pixel = 0; pixel < SIDE * SIDE; pixel++)
        sum += image[pixel];
    return sum;
}

double peak(const double *image)
{
    double brightest = 0.0;
    for (int pixel = 0; pixel < SIDE * SIDE; pixel++)
        if (image[pixel] > brightest)
            brightest = image[pixel];
    return brightest;
}
