#define WHILE(c) for (; c;)
#define PARALLEL _Pragma("omp parallel for")

void headers(int i, int n)
{
    for (i = 0;;) break;
    for (; i < n;) i++;
    for (;; i++) continue;
    WHILE(i < n) i++;
    do i--; while (i);
}

void jumps(int n)
{
    void *next = &&done;
    switch (n) {
    case 1:
    case 2 ... 4:
        goto *next;
    default:
        goto done;
    }
done:
    return;
}

void pragmas(int *a, int n)
{
#pragma omp parallel for \
    private(n) /* a comment */ schedule(static)
#if 0
#pragma omp simd
#endif
    for (int i = 0; i < 9; i++) {
        if (i)
#pragma omp atomic
            a[0]++;
#pragma omp barrier
    }
    PARALLEL
    for (int i = 0; i < 9; i++) a[i] = 0;
    _Pragma("omp simd")
    for (int i = 0; i < 9; i++) a[i] = 0;
#pragma GCC diagnostic push
#pragma GCC unroll 4
    while (n) n--;
}
