/* Small vector library. */
#include <stdio.h>
#include <stdlib.h>

#define SZ 3000

static float u[2 * SZ], v[2 * SZ];

void vec_axpy(int n, float a, const float *x, float *y)
{
    int i;
    for (i = 0; i < n; i++) // expect: depends (x and y may overlap at an offset)
        y[i] += a * x[i];
}

void vec_axpy_fast(int n, float a, const float *restrict x, float *restrict y)
{
    int i;
    for (i = 0; i < n; i++) // expect: parallel (restrict rules out overlap)
        y[i] += a * x[i];
}

void vec_normalize(float *x, size_t n, const float *divisor)
{
    for (size_t i = 0; i < n; i++) // expect: depends (divisor may point into x)
        x[i] = x[i] / *divisor;
}

void vec_shift_add(float *x, int n, int off)
{
    for (int i = 0; i < n; i++) // expect: depends (safe when off is 0 or at least n)
        x[i + off] = x[i] + 1.0f;
}

void vec_diff(float *out, const float *in, int n)
{
    for (int i = 1; i < n - 1; i++) // expect: depends (wrong when called in place)
        out[i] = 0.5f * (in[i + 1] - in[i - 1]);
}

static float two_buffers(int n)
{
    float *src = malloc((n + 1) * sizeof *src);
    float *dst = malloc((n + 1) * sizeof *dst);
    float r;
    int i;

    if (!src || !dst)
        exit(1);
    for (i = 0; i <= n; i++)
        src[i] = (float)(i % 19);
    for (i = 0; i < n; i++) // expect: parallel (src and dst come from distinct mallocs)
        dst[i + 1] = src[i] + 2.0f;
    r = dst[n] + dst[n / 2];
    free(src);
    free(dst);
    return r;
}

static float one_buffer(int n)
{
    float *src = malloc((n + 1) * sizeof *src);
    float *dst, r;
    int i;

    if (!src)
        exit(1);
    dst = src + 1;
    for (i = 0; i <= n; i++)
        src[i] = (float)(i % 19);
    for (i = 0; i < n; i++) // expect: serial (dst[i] is src[i+1])
        dst[i] = src[i] + 2.0f;
    r = dst[n - 1] + dst[n / 2];
    free(src);
    return r;
}

static void clamp_walk(float *first, float *last)
{
    float *p;
    for (p = first; p < last; p++) // expect: parallel (pointer induction, one element each)
        if (*p > 20.0f)
            *p = 20.0f;
}

static void ramp_selected(int use_u)
{
    float *target = use_u ? u : v;
    for (int i = 1; i < SZ; i++) // expect: depends (target is u, so u[i-1] was just written)
        target[i] = u[i - 1] + 0.5f;
}

static void flush(void)
{
    double s = 0;
    for (int i = 0; i < 2 * SZ; i++) {
        s += (u[i] + 3.0 * v[i]) * (i % 5 + 1);
        u[i] = (float)(i % 31 + 2);
        v[i] = (float)(i % 17 + 1);
    }
    printf("%.4f\n", s);
}

int main(void)
{
    float four = 4.0f;
    flush();
    vec_axpy(SZ, 2.0f, u, v);        flush();
    vec_axpy(SZ, 1.0f, u, u + 1);    flush();
    vec_axpy_fast(SZ, 2.0f, u, v);   flush();
    vec_normalize(u, SZ, &four);     flush();
    vec_normalize(u, SZ, &u[40]);    flush();
    vec_shift_add(v, SZ, SZ);        flush();
    vec_shift_add(v, SZ, 3);         flush();
    vec_diff(v, u, SZ);              flush();
    vec_diff(u, u, SZ);              flush();
    printf("%.1f %.1f\n", two_buffers(SZ), one_buffer(SZ));
    clamp_walk(u, u + SZ);           flush();
    ramp_selected(1);                flush();
    return 0;
}
