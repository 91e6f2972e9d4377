// The native vector of the instruction set being compiled for, and the operations that C lacks.
#pragma once

#include <stddef.h>
#include <stdint.h>

#if defined(KERNEL_WIDTH) // lets a test run a wider layout than its CPU has
#define WIDTH KERNEL_WIDTH
#elif defined(__AVX512F__)
#define WIDTH 8
#elif defined(__AVX2__)
#define WIDTH 4
#else
#define WIDTH 2
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8") for

typedef double vector __attribute__((vector_size(WIDTH * sizeof(double))));
typedef uint64_t vector_bits __attribute__((vector_size(sizeof(vector))));
typedef double unaligned_vector __attribute__((vector_size(sizeof(vector)), aligned(8)));

INLINE vector load(const double *source)
{
    return *(const unaligned_vector *)source;
}

INLINE void store(double *target, vector value)
{
    *(unaligned_vector *)target = value;
}

// Subtracting zero changes no value, so it compiles to the broadcast alone.
INLINE vector splat(double value)
{
    return value - (vector){0};
}

INLINE vector choose(vector_bits mask, vector chosen, vector other)
{
    return (vector)((mask & (vector_bits)chosen) | (~mask & (vector_bits)other));
}

// `chosen` where `test` is a number, and zero where it is NaN.
INLINE vector if_number(vector test, vector chosen)
{
    return (vector)((vector_bits)(test >= -__builtin_inf()) & (vector_bits)chosen);
}

// Zero from lane `count` on.
INLINE vector first_lanes(vector value, size_t count)
{
    static const double lanes[] = {0, 1, 2, 3, 4, 5, 6, 7};
    return (vector)((vector_bits)(load(lanes) < (double)(int)count) & (vector_bits)value);
}

// NaN passes through.
INLINE vector clamp(vector value, double limit)
{
    vector_bits sign = (vector_bits)value & (vector_bits)splat(-0.0);
    vector magnitude = (vector)((vector_bits)value ^ sign);
    return choose((vector_bits)(magnitude > limit), (vector)((vector_bits)splat(limit) | sign),
                  value);
}

#define SHUFFLED_SUM(a, b, first, second)                                                          \
    (__builtin_shufflevector(a, b, UNPACK first) + __builtin_shufflevector(a, b, UNPACK second))
#define UNPACK(...) __VA_ARGS__

// Lane i of the result is the sum of the lanes of rows[i].
INLINE vector sum_rows(const vector rows[WIDTH])
{
#if WIDTH == 2
    return SHUFFLED_SUM(rows[0], rows[1], (0, 2), (1, 3));
#elif WIDTH == 4
    vector low = SHUFFLED_SUM(rows[0], rows[1], (0, 4, 2, 6), (1, 5, 3, 7));
    vector high = SHUFFLED_SUM(rows[2], rows[3], (0, 4, 2, 6), (1, 5, 3, 7));
    return SHUFFLED_SUM(low, high, (0, 1, 6, 7), (2, 3, 4, 5));
#else
    vector pairs[4], quads[2];
    UNROLLED (size_t i = 0; i < 4; i++)
        pairs[i] = SHUFFLED_SUM(rows[2 * i], rows[2 * i + 1], (0, 8, 2, 10, 4, 12, 6, 14),
                                (1, 9, 3, 11, 5, 13, 7, 15));
    UNROLLED (size_t i = 0; i < 2; i++)
        quads[i] = SHUFFLED_SUM(pairs[2 * i], pairs[2 * i + 1], (0, 1, 4, 5, 8, 9, 12, 13),
                                (2, 3, 6, 7, 10, 11, 14, 15));
    return SHUFFLED_SUM(quads[0], quads[1], (0, 1, 4, 5, 8, 9, 12, 13),
                        (2, 3, 6, 7, 10, 11, 14, 15));
#endif
}

INLINE double sum_lanes(vector value)
{
#if WIDTH == 2
    return value[0] + value[1];
#else
#if WIDTH == 8
    __auto_type four = SHUFFLED_SUM(value, value, (0, 1, 2, 3), (4, 5, 6, 7));
#else
    vector four = value;
#endif
    __auto_type two = SHUFFLED_SUM(four, four, (0, 1), (2, 3));
    return two[0] + two[1];
#endif
}

// exp(z) = above / below, to 1e-15, for |z| <= 700. The quotient is left to the caller, so that an
// activation needs one division in all.
struct quotient {
    vector above, below;
};

INLINE struct quotient exp_quotient(vector z)
{
    // z = k ln 2 + r. Adding 1.5 * 2^52 rounds k into the low bits.
    const double rounder = 0x1.8p52 + 1023;
    vector rounded = z * 0x1.71547652b82fep0 + rounder;
    vector k = rounded - rounder;
    vector r = (z - k * 0x1.62e42fefa38p-1) - k * 0x1.ef35793c7673p-45;
    // The (5, 5) Pade approximant of exp(r).
    vector square = r * r;
    vector even = (square * (1.0 / 1008) + 1.0 / 9) * square + 1;
    vector odd = (square * (1.0 / 30240) + 1.0 / 72) * square + 0.5;
    return (struct quotient){(even + odd * r) * (vector)((vector_bits)rounded << 52),
                             even - odd * r};
}
