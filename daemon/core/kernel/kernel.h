// Vector arithmetic, chosen at run time for the CPU.
//
// Unless a function says otherwise, it works in whole vectors: it may read and write up to
// KERNEL_PAD - 1 doubles past the stated end. Buffers from an arena have that room.
#pragma once

#include <stddef.h>

enum { KERNEL_PAD = 8 };

enum activation { ACTIVATION_SIGMOID, ACTIVATION_TANH, ACTIVATION_NONE };

struct kernel {
    const char *name;
    size_t width; // doubles in a vector

    // Reads exactly `count` of each.
    double (*dot)(const double *a, const double *b, size_t count);
    // target += factor * source, on exactly `count`.
    void (*add_scaled)(double *target, double factor, const double *source, size_t count);
    // target = factor * source
    void (*scale)(double *target, double factor, const double *source, size_t count);
    // target = a_factor * a + b_factor * b
    void (*combine)(double *target, double a_factor, const double *a, double b_factor,
                    const double *b, size_t count);
    // target = a * b
    void (*multiply)(double *target, const double *a, const double *b, size_t count);
    // Removes the mean of the values that are not NaN, and returns how many those are. `filled`
    // gets the same with zero for NaN, and zero past the end. Equal values become exactly zero.
    size_t (*centre)(double *values, double *filled, size_t count);
    // values = exp(values), for arguments from -700 to 700; others are clamped.
    void (*exp)(double *values, size_t count);

    // A layer's `weights` hold one row of `nodes` for each input, then a row of thresholds.
    // Reads exactly `inputs` of x. `slopes` gets the activation's derivative, if there is one.
    void (*layer)(const double *weights, const double *x, size_t inputs, size_t nodes,
                  enum activation activation, double *values, double *slopes);
    // Turns `delta` from d/d(value) into d/d(sum), and writes d/d(weights).
    void (*layer_gradient)(const double *x, size_t inputs, size_t nodes, const double *slopes,
                           double *delta, double *gradient);

    // Both of those at once, for a layer whose weights are followed by those of one linear output.
    // Returns that output.
    double (*network)(const double *weights, const double *x, size_t inputs, size_t nodes,
                      enum activation activation, double *gradient);

    // earlier = weights + momentum * (weights - earlier) + factor * rate * gradient
    void (*momentum_step)(double *earlier, const double *weights, double factor,
                          const double *gradient, const double *rate, const double *momentum,
                          size_t count);

    // One pass over a symmetric matrix, stored as kernel_matrix_index says: product = (matrix -
    // first first' - second second') psi. Returns psi' product. The matrix itself takes the updates
    // only if there is a `second`, since stores cost more than the arithmetic.
    double (*matrix_pass)(double *matrix, size_t size, const double *first, const double *second,
                          const double *psi, double *product);

    // sums[k] = sum over t < count of a[t - k] * b[t], for k < lags. Reads `a` from 1 - lags -
    // KERNEL_PAD on, and needs `b` to be zero past its end.
    void (*correlate)(const double *a, const double *b, size_t count, size_t lags, double *sums);
};

// The kernels that this CPU can run, best first, then NULL.
const struct kernel *kernel_at(size_t rank);
// The best one, or the one that the environment variable NARX_KERNEL names if it can run.
const struct kernel *kernel_select(void);

static inline size_t kernel_padded(size_t count)
{
    return (count + KERNEL_PAD - 1) / KERNEL_PAD * KERNEL_PAD;
}

// A matrix is its lower triangle of width-by-width tiles, row by row. Tiles on the diagonal are
// whole, so `column` may pass `row` within one.
static inline size_t kernel_matrix_index(const struct kernel *kernel, size_t row, size_t column)
{
    size_t width = kernel->width, band = row / width;
    size_t tile = band * (band + 1) / 2 + column / width;
    return (tile * width + row % width) * width + column % width;
}

static inline size_t kernel_matrix_doubles(const struct kernel *kernel, size_t size)
{
    size_t rows = (size + kernel->width - 1) / kernel->width * kernel->width;
    return rows * (rows + kernel->width) / 2;
}
