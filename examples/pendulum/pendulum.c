/* The mean energy of a driven, damped pendulum, over a range of driving frequencies. */
#include <math.h>
#include <stdio.h>

static double mean_energy(double frequency)
{
    const double dt = 0.002;
    double angle = 0, speed = 0, energy = 0;
    for (int step = 0; step < 60000; step++) {
        speed += dt * (0.3 * cos(frequency * step * dt) - 0.2 * speed - sin(angle));
        angle += dt * speed;
        energy += 0.5 * speed * speed + 1 - cos(angle);
    }
    return energy / 60000;
}

int main(void)
{
    double sum = 0;
    for (double frequency = 0.5; frequency < 1.5; frequency += 1.0 / 256)
        sum += mean_energy(frequency);
    printf("mean energy: %.6f\n", sum / 256);
    return 0;
}
