/* One training step of a dense layer: three matrix products in different orders, and column statistics. */
#include <stdio.h>
#include <stdlib.h>

static void forward(int rows, int in, int out, const double *x, const double *w, double *y)
{
    for (int r = 0; r < rows; r++)
        for (int o = 0; o < out; o++) {
            double sum = 0;
            for (int i = 0; i < in; i++)
                sum += x[r * in + i] * w[i * out + o];
            y[r * out + o] = sum > 0 ? sum : 0;
        }
}

static void backward(int rows, int in, int out, const double *y, const double *w, double *dx)
{
    for (int r = 0; r < rows; r++)
        for (int i = 0; i < in; i++)
            for (int o = 0; o < out; o++)
                dx[r * in + i] += y[r * out + o] * w[i * out + o];
}

static void update(int rows, int in, int out, const double *x, const double *y, double *w)
{
    for (int r = 0; r < rows; r++)
        for (int i = 0; i < in; i++)
            for (int o = 0; o < out; o++)
                w[i * out + o] -= 1e-6 * x[r * in + i] * y[r * out + o];
}

static void column_energy(int rows, int columns, const double *m, double *energy)
{
    for (int c = 0; c < columns; c++)
        for (int r = 0; r < rows; r++)
            energy[c] += m[r * columns + c] * m[r * columns + c];
}

static double *matrix(int cells, int period)
{
    double *m = malloc(cells * sizeof *m);
    if (!m)
        exit(1);
    for (int at = 0; at < cells; at++)
        m[at] = (at % period - period / 3) / 50.0;
    return m;
}

int main(void)
{
    const int rows = 240, in = 620, out = 580;
    double *x = matrix(rows * in, 17), *w = matrix(in * out, 23), *y = matrix(rows * out, 5);
    double *dx = matrix(rows * in, 7), *energy = matrix(out, 3);
    forward(rows, in, out, x, w, y);
    backward(rows, in, out, y, w, dx);
    update(rows, in, out, x, y, w);
    for (int pass = 0; pass < 50; pass++) {
        column_energy(in, out, w, energy);
        energy[pass] = energy[pass + 1] / 2;
    }
    printf("%.8g %.8g %.8g\n", y[rows * out / 2], dx[rows * in - 1], energy[out / 2]);
    return 0;
}
