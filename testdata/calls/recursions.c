// Recursions whose calls can be tasks, each beside its nearest unsafe twin. A label stands on the outermost call.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long fib(int n)
{
    long x, y;
    if (n < 2)
        return n;
    x = fib(n - 1);
    y = fib(n - 2);
    return x + y;
}

static long choose(int n, int k) { return k == 0 || k == n ? 1 : choose(n - 1, k - 1) + choose(n - 1, k); }

static long memo[40];
static long remembered(int n)
{
    if (n < 2 || memo[n])
        return n < 2 ? n : memo[n];
    long sum = remembered(n - 1) + remembered(n - 2);
    return memo[n] = sum;
}

static long nested(int n, long start)
{
    if (n < 2)
        return start + n;
    long first = nested(n - 1, start), second = nested(n - 2, first % 7);
    return first + second;
}

static long stepped(int n, long row[n++]) { return n < 3 ? n : stepped(n - 2, row) + stepped(n - 3, row); }

static long factorial(int n) { return n ? n * factorial(n - 1) : 1; }

static long visits;
static double area(double a, double b, int depth)
{
    visits++;
    if (depth == 0)
        return (b - a) * (a * a + b * b) / 2;
    else
        return area(a, (a + b) / 2, depth - 1) + area((a + b) / 2, b, depth - 1);
}

static long budget;
static long limited(int n)
{
    budget++;
    if (n < 2 || budget > 500)
        return 1;
    return limited(n - 1) + limited(n - 2);
}

struct node {
    long value;
    struct node *left, *right;
};

static struct node *grown(int depth, long value)
{
    struct node *node = calloc(1, sizeof *node);
    node->value = value;
    if (depth > 0) {
        node->left = grown(depth - 1, 2 * value);
        node->right = grown(depth - 2, 2 * value + 1);
    }
    return node;
}

static long total(const struct node *node)
{
    long sum = node->value;
    if (node->left)
        sum += total(node->left);
    if (node->right)
        sum += 3 * total(node->right);
    return sum;
}

static void raised(struct node *node)
{
    if (!node)
        return;
    node->value++;
    raised(node->left);
    raised(node->right);
}

static void shown(int n)
{
    if (n == 0)
        return;
    shown(n - 1);
    shown(n - 1);
    printf("%d", n);
}

static void extremes(const int *v, int n, int *low, int *high)
{
    int low2, high2;
    if (n == 1) {
        *low = *high = v[0];
        return;
    }
    extremes(v, n / 2, low, high);
    extremes(v + n / 2, n - n / 2, &low2, &high2);
    *low = low2 < *low ? low2 : *low;
    *high = high2 > *high ? high2 : *high;
}

static void summed(int n, long *sum)
{
    *sum = *sum * 3 % 1009 + n;
    if (n > 1) {
        summed(n - 1, sum);
        summed(n - 2, sum);
    }
}

static long checked(const long *values, int n)
{
    assert(values);
    return n < 2 ? values[n] : checked(values, n - 1) + checked(values, n - 2);
}

static long named(int n) { return n < 2 ? (long)strlen(__func__) : named(n - 1) + named(n - 2); }

static long sized(int n)
{
    if (n < 2)
        return n;
    char visits = (char)sized(n - 1);
    long rest = sized(n - 1 - (int)sizeof visits);
    return visits + rest;
}

static long with_a_macro(int n)
{
#define STEP 2
    return n < 2 ? n : with_a_macro(n - 1) + with_a_macro(n - STEP);
}

static int gap = 2;
static long with_a_late_macro(int n)
{
    long sum = n < 2 ? n : with_a_late_macro(n - 1) + with_a_late_macro(n - gap);
#define gap 1
    return sum + gap;
}

static long ticks;
static void ticking(int n);
static void (*again)(int) = ticking;
static void ticking(int n)
{
    ticks++;
    if (n < 2)
        return;
    ticking(n - 1);
    ticking(n - 2);
    if (n == 5)
        again(n - 1);
}

static int height(const struct node *node)
{
    if (!node)
        return 0;
    int left = height(node->left);
    int right = height(node->right);
    return 1 + (left > right ? left : right);
}

long later(int n);

#define SHOW(call) printf("%s = %ld\n", #call, call)

int main(void)
{
    int v[50], low, high;
    long sum = 0;
    for (int i = 0; i < 50; i++)
        v[i] = i * 37 % 41;
    printf("%ld\n", fib(18)); // expect: tasks
    SHOW(fib(9)); // expect: unlisted (the macro shows the call)
    printf("%ld\n", choose(16, 7)); // expect: tasks
    printf("%ld\n", remembered(30)); // expect: untasked (a shared table)
    printf("%ld\n", nested(12, 1)); // expect: serial (the second call needs the first)
    printf("%ld\n", factorial(9)); // expect: serial
    printf("%.17g\n", area(0, 3, 11)); // expect: tasks
    printf("%ld\n", limited(20)); // expect: serial (the counter is read)
    struct node *tree = grown(13, 1); // expect: tasks
    tree->right = tree->left;
    raised(tree); // expect: untasked (a shared child)
    printf("%ld\n", total(tree)); // expect: tasks
    printf("%d\n", height(tree)); // expect: tasks
    printf("%ld\n", checked(memo, 9)); // expect: untasked
    printf("%ld\n", named(9)); // expect: untasked
    printf("%ld\n", sized(9)); // expect: untasked (the second call names the first's variable)
    ticking(9); // expect: untasked (the pointer leads to the original, with the shared counter)
    printf("%ld\n", with_a_macro(14)); // expect: tasks
    printf("%ld\n", with_a_late_macro(14)); // expect: untasked (a copy would see the macro from its start)
    shown(4); // expect: serial
    extremes(v, 50, &low, &high); // expect: tasks
    summed(12, &sum); // expect: untasked
    printf("%ld\n", stepped(16, memo)); // expect: untasked (each wrapper would step `n` again)
    printf("%ld\n", later(17)); // expect: tasks
    printf("%ld %d %d %ld\n", visits, low, high, sum);
    return 0;
}

long later(int n) { return n < 3 ? n : later(n - 1) + later(n - 2) - later(n - 3) / 2; }
