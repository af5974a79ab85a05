/* The image of a star through a badly polished round lens. */
#include "lens.h"

#include <stdio.h>
#include <time.h>

static double phase[RINGS], image[SIDE * SIDE];

static double now(void)
{
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(void)
{
    double start = now();
    polish(phase);
    focus(phase, image);
    printf("Strehl ratio: %.9g\n", peak(image));
    printf("total light: %.9g\n", total_light(image));
    printf("took %.6f s\n", now() - start);
    return 0;
}
