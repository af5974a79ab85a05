/* Preloaded into the original to learn which parts of its output are no results. PRAGMATIST_CLOCK holds a shift
   in seconds, a rate, and a step in nanoseconds that each reading adds. PRAGMATIST_ROUNDING is `up` or `down`. */
#define _GNU_SOURCE
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timeb.h>
#include <sys/times.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000LL
#define CLOCKS 16
/* Under a name of our own, since the C libraries disagree on the prototypes. */
#define REPLACING(name, declaration) declaration __asm__(#name); declaration

static long long shift, rate = 1, step, readings, origins[CLOCKS];

__attribute__((constructor)) static void read_settings(void)
{
    const char *clock = getenv("PRAGMATIST_CLOCK"), *rounding = getenv("PRAGMATIST_ROUNDING");
    if (clock)
        sscanf(clock, "%lld %lld %lld", &shift, &rate, &step);
    if (rounding)
        fesetround(*rounding == 'u' ? FE_UPWARD : FE_DOWNWARD);
}

static long long disturbed(long long nanoseconds)
{
    /* The steps start again before they could overflow. */
    return nanoseconds * rate + step * (1 + __atomic_fetch_add(&readings, 1, __ATOMIC_RELAXED) % (SECOND * SECOND / (step + 1)));
}

static long long reading(clockid_t clock)
{
    struct timespec time;
    if (syscall(SYS_clock_gettime, clock, &time))
        return -1;
    long long now = time.tv_sec * SECOND + time.tv_nsec;
    if (clock < 0 || clock >= CLOCKS || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID)
        return disturbed(now);
    if (!origins[clock])
        origins[clock] = now;
    int is_calendar = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
    return origins[clock] + disturbed(now - origins[clock]) + is_calendar * shift * SECOND;
}

static long long nanoseconds_of(struct timeval time) { return time.tv_sec * SECOND + time.tv_usec * 1000; }

static struct timeval timeval_of(long long nanoseconds)
{
    return (struct timeval){nanoseconds / SECOND, nanoseconds % SECOND / 1000};
}

REPLACING(clock_gettime, int our_clock_gettime(clockid_t clock, struct timespec *time))
{
    long long now = reading(clock);
    if (now < 0)
        return -1;
    *time = (struct timespec){now / SECOND, now % SECOND};
    return 0;
}

REPLACING(timespec_get, int our_timespec_get(struct timespec *time, int base))
{
    return our_clock_gettime(CLOCK_REALTIME, time) ? 0 : base;
}

REPLACING(gettimeofday, int our_gettimeofday(struct timeval *time, void *zone))
{
    if (time)
        *time = timeval_of(reading(CLOCK_REALTIME));
    return zone ? (int)syscall(SYS_gettimeofday, NULL, zone) : 0;
}

REPLACING(time, time_t our_time(time_t *copy))
{
    time_t now = reading(CLOCK_REALTIME) / SECOND;
    return copy ? *copy = now : now;
}

REPLACING(ftime, int our_ftime(struct timeb *time))
{
    struct timeval now = timeval_of(reading(CLOCK_REALTIME));
    *time = (struct timeb){now.tv_sec, (unsigned short)(now.tv_usec / 1000), 0, 0};
    return 0;
}

REPLACING(clock, clock_t our_clock(void)) { return reading(CLOCK_PROCESS_CPUTIME_ID) / (SECOND / CLOCKS_PER_SEC); }

REPLACING(times, clock_t our_times(struct tms *used))
{
    long long tick = SECOND / sysconf(_SC_CLK_TCK);
    if (used && syscall(SYS_times, used) != -1) {
        clock_t *each[] = {&used->tms_utime, &used->tms_stime, &used->tms_cutime, &used->tms_cstime};
        for (int at = 0; at < 4; at++)
            *each[at] = disturbed(*each[at] * tick) / tick;
    }
    return reading(CLOCK_MONOTONIC) / tick;
}

REPLACING(getrusage, int our_getrusage(int who, struct rusage *used))
{
    if (syscall(SYS_getrusage, who, used))
        return -1;
    used->ru_utime = timeval_of(disturbed(nanoseconds_of(used->ru_utime)));
    used->ru_stime = timeval_of(disturbed(nanoseconds_of(used->ru_stime)));
    long *counts[] = {&used->ru_maxrss, &used->ru_minflt, &used->ru_majflt, &used->ru_nvcsw, &used->ru_nivcsw};
    for (int at = 0; at < 5; at++)
        *counts[at] += (rate - 1) * (*counts[at] + 1024) * (rate > 0);
    return 0;
}

REPLACING(getloadavg, int our_getloadavg(double *loads, int count))
{
    for (int at = 0; at < count && at < 3; at++)
        loads[at] = 70.0 + rate;
    return count < 3 ? count : 3;
}

/* Nodes of a cluster differ in their names. Only a fast clock changes the name, since MPI may fail over it. */
REPLACING(gethostname, int our_gethostname(char *name, size_t room))
{
    struct utsname system;
    if (uname(&system))
        return -1;
    snprintf(name, room, "%s", rate > 10 ? "localhost" : system.nodename);
    return 0;
}
