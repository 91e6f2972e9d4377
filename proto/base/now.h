// The time: steady for measuring waits, and Unix time for what is shown or stored.
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline uint64_t now_steady_ms(void)
{
    return (uint64_t)now_ns(CLOCK_MONOTONIC) / 1000000;
}

static inline double now_steady_s(void)
{
    return (double)now_ns(CLOCK_MONOTONIC) / 1e9;
}

static inline int64_t now_unix_us(void)
{
    return now_ns(CLOCK_REALTIME) / 1000;
}

static inline double now_unix_s(void)
{
    return (double)now_ns(CLOCK_REALTIME) / 1e9;
}
