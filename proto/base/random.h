// Seeded random numbers (SplitMix64) that are the same on every machine. Not for secrets.
#pragma once

#include <math.h>
#include <stdint.h>

// Any value is a valid seed.
struct random {
    uint64_t state;
};

static inline uint64_t random_bits(struct random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

// From `low` up to, but not including, `high`.
static inline double random_uniform(struct random *random, double low, double high)
{
    return low + (high - low) * 0x1p-53 * (double)(random_bits(random) >> 11);
}

static inline double random_normal(struct random *random)
{
    double radius = sqrt(-2 * log(1 - random_uniform(random, 0, 1)));
    return radius * cos(random_uniform(random, 0, 2 * M_PI));
}
