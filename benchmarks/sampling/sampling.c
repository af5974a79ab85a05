/* Long loops that run once and end in a sum, an extreme or a table of counts. */
#include <math.h>
#include <stdio.h>

static double draw(unsigned long key)
{
    key = (key ^ key >> 31) * 0x9e3779b97f4a7c15ul + 1;
    key = (key ^ key >> 27) * 0xc2b2ae3d27d4eb4ful;
    return ((key >> 11) + 0.5) / 9007199254740992.0;
}

static double option_price(int paths)
{
    double payoff = 0;
    for (int path = 0; path < paths; path++) {
        double price = 100;
        for (int day = 0; day < 40; day++)
            price *= exp(0.02 * (draw(40ul * path + day) - 0.5));
        payoff += price > 100 ? price - 100 : 0;
    }
    return payoff / paths;
}

static int primes_below(int limit)
{
    int primes = 0;
    for (int number = 2; number < limit; number++) {
        int divisor = 2;
        while (divisor * divisor <= number && number % divisor)
            divisor++;
        primes += divisor * divisor > number;
    }
    return primes;
}

static int longest_hailstone(long limit)
{
    int longest = 0;
    for (long start = 1; start < limit; start++) {
        int steps = 0;
        for (long value = start; value != 1; value = value % 2 ? 3 * value + 1 : value / 2)
            steps++;
        if (steps > longest)
            longest = steps;
    }
    return longest;
}

static double quarter_circle(long strips)
{
    double area = 0;
    for (long strip = 0; strip < strips; strip++) {
        double x = (strip + 0.5) / strips;
        area += 1 / (1 + x * x);
    }
    return area / strips;
}

static double volume(int cuts)
{
    double sum = 0;
    for (int a = 0; a < cuts; a++)
        for (int b = 0; b < cuts; b++)
            sum += sin(0.01 * a * b) / (1 + a + b);
    return sum;
}

static long waits[200], landings[256 * 256];

int main(void)
{
    for (long customer = 0; customer < 2500000; customer++)
        waits[(int)fmin(199, -20 * log(draw(customer)))]++;
    for (long dart = 0; dart < 6000000; dart++)
        landings[(int)(256 * draw(2 * dart)) * 256 + (int)(256 * draw(2 * dart + 1))]++;
    double price = option_price(100000), area = quarter_circle(14000000), wavy = volume(1400);
    int primes = primes_below(400000), steps = longest_hailstone(150000);
    printf("%.7g %.7g %.7g %d %d %ld %ld\n", price, area, wavy, primes, steps, waits[9], landings[999]);
    return 0;
}
