// The kernel's one source. The build compiles it for each instruction set, named by KERNEL_SET.
#include <math.h>
#include <stdbool.h>

#include "daemon/core/kernel/kernel.h"
#include "daemon/core/kernel/vector.h"

static double dot(const double *a, const double *b, size_t count)
{
    vector even = {0}, odd = {0};
    size_t i = 0;
    for (; i + WIDTH + WIDTH <= count; i += WIDTH + WIDTH) {
        even += load(a + i) * load(b + i);
        odd += load(a + i + WIDTH) * load(b + i + WIDTH);
    }
    if (i + WIDTH <= count) {
        even += load(a + i) * load(b + i);
        i += WIDTH;
    }
    double rest = 0;
    for (; i < count; i++)
        rest += a[i] * b[i];
    return sum_lanes(even + odd) + rest;
}

static void add_scaled(double *target, double factor, const double *source, size_t count)
{
    size_t i = 0;
    for (; i + WIDTH <= count; i += WIDTH)
        store(target + i, load(target + i) + factor * load(source + i));
    for (; i < count; i++)
        target[i] += factor * source[i];
}

static void scale(double *target, double factor, const double *source, size_t count)
{
    for (size_t i = 0; i < count; i += WIDTH)
        store(target + i, factor * load(source + i));
}

static void multiply(double *target, const double *a, const double *b, size_t count)
{
    for (size_t i = 0; i < count; i += WIDTH)
        store(target + i, load(a + i) * load(b + i));
}

static size_t centre(double *values, double *filled, size_t count)
{
    for (size_t i = count; i % WIDTH; i++)
        values[i] = NAN;
    double origin = NAN;
    for (size_t i = 0; i < count && isnan(origin); i++)
        origin = values[i];
    vector sum = {0}, present = {0};
    for (size_t i = 0; i < count; i += WIDTH) {
        vector value = load(values + i) - origin;
        sum += if_number(value, value);
        present += if_number(value, splat(1));
    }
    double mean = origin + sum_lanes(sum) / sum_lanes(present);
    for (size_t i = 0; i < count; i += WIDTH) {
        vector value = load(values + i) - mean;
        store(values + i, value);
        store(filled + i, if_number(value, value));
    }
    return (size_t)sum_lanes(present);
}

static void exponential(double *values, size_t count)
{
    for (size_t i = 0; i < count; i += WIDTH) {
        struct quotient quotient = exp_quotient(clamp(load(values + i), 700));
        store(values + i, quotient.above / quotient.below);
    }
}

INLINE void activate(vector sum, enum activation activation, double *values, double *slopes)
{
    if (activation == ACTIVATION_NONE) {
        store(values, sum);
        return;
    }
    // Past 40 both functions are flat to the last bit, and their slopes would turn denormal.
    bool is_tanh = activation == ACTIVATION_TANH;
    struct quotient power = exp_quotient(clamp(is_tanh ? sum + sum : sum, 40));
    vector value =
        (is_tanh ? power.above - power.below : power.above) / (power.above + power.below);
    store(values, value);
    store(slopes, (is_tanh ? splat(1) : value) - value * value);
}

// A layer is worked in strips of up to STRIP vectors of nodes, whose sums stay in registers.
enum { STRIP = 3, STRIP_NODES = STRIP * WIDTH };

INLINE void layer_strip(const double *weights, const double *x, size_t inputs, size_t nodes,
                        enum activation activation, double *values, double *slopes, size_t vectors)
{
    vector even[STRIP], odd[STRIP];
    UNROLLED (size_t v = 0; v < vectors; v++) {
        even[v] = load(weights + inputs * nodes + v * WIDTH);
        odd[v] = inputs % 2 ? x[0] * load(weights + v * WIDTH) : splat(0);
    }
    for (size_t i = inputs % 2; i < inputs; i += 2)
        UNROLLED (size_t v = 0; v < vectors; v++) {
            even[v] += x[i] * load(weights + i * nodes + v * WIDTH);
            odd[v] += x[i + 1] * load(weights + (i + 1) * nodes + v * WIDTH);
        }
    UNROLLED (size_t v = 0; v < vectors; v++)
        activate(even[v] + odd[v], activation, values + v * WIDTH, slopes + v * WIDTH);
}

static void layer(const double *weights, const double *x, size_t inputs, size_t nodes,
                  enum activation activation, double *values, double *slopes)
{
    slopes = slopes ? slopes : values;
    for (size_t j = 0; j < nodes; j += STRIP_NODES) {
        if (nodes - j <= WIDTH)
            layer_strip(weights + j, x, inputs, nodes, activation, values + j, slopes + j, 1);
        else if (nodes - j <= WIDTH + WIDTH)
            layer_strip(weights + j, x, inputs, nodes, activation, values + j, slopes + j, 2);
        else
            layer_strip(weights + j, x, inputs, nodes, activation, values + j, slopes + j, STRIP);
    }
}

// Rows are written in order, so each overwrites what the one before spilled.
static void layer_gradient(const double *x, size_t inputs, size_t nodes, const double *slopes,
                           double *delta, double *gradient)
{
    multiply(delta, delta, slopes, nodes);
    for (size_t i = 0; i < inputs; i++)
        scale(gradient + i * nodes, x[i], delta, nodes);
    scale(gradient + inputs * nodes, 1, delta, nodes);
}

static void momentum_step(double *weights, double *step, double factor, const double *gradient,
                          const double *rate, const double *momentum, size_t count)
{
    for (size_t i = 0; i < count; i += WIDTH) {
        vector change =
            load(rate + i) * load(gradient + i) * factor + load(momentum + i) * load(step + i);
        store(step + i, change);
        store(weights + i, load(weights + i) + change);
    }
}

// Each element is loaded and stored once and takes three multiply-adds: its update, its share of
// its row's product, and its mirror image's share of its column's.
static double matrix_pass(double *matrix, size_t size, const double *pending, const double *psi,
                          double *product)
{
    for (size_t band = 0; band < size; band += WIDTH) {
        vector row_pending[WIDTH], row_psi[WIDTH], row_sums[WIDTH];
        UNROLLED (size_t r = 0; r < WIDTH; r++) {
            row_pending[r] = splat(pending[band + r]);
            row_psi[r] = splat(psi[band + r]);
            row_sums[r] = splat(0);
        }
        for (size_t column = 0; column < band; column += WIDTH) {
            vector column_pending = load(pending + column), column_psi = load(psi + column);
            vector column_sum = load(product + column);
            UNROLLED (size_t r = 0; r < WIDTH; r++, matrix += WIDTH) {
                vector element = load(matrix) - row_pending[r] * column_pending;
                store(matrix, element);
                row_sums[r] += element * column_psi;
                column_sum += element * row_psi[r];
            }
            store(product + column, column_sum);
        }
        vector sum = sum_rows(row_sums), diagonal_sum = {0};
        vector column_pending = load(pending + band);
        UNROLLED (size_t r = 0; r < WIDTH; r++, matrix += WIDTH) {
            vector element = load(matrix) - row_pending[r] * column_pending;
            store(matrix, element);
            diagonal_sum += element * row_psi[r];
        }
        store(product + band, sum + diagonal_sum);
    }
    return dot(psi, product, (size + WIDTH - 1) / WIDTH * WIDTH);
}

static void correlate(const double *a, const double *b, size_t count, size_t lags, double *sums)
{
    for (size_t first = 0; first < lags; first += KERNEL_PAD) {
        vector partial[KERNEL_PAD] = {0};
        for (size_t t = 0; t < count; t += WIDTH) {
            vector later = load(b + t);
            UNROLLED (size_t k = 0; k < KERNEL_PAD; k++)
                partial[k] += load(a + t - first - k) * later;
        }
        UNROLLED (size_t k = 0; k < KERNEL_PAD; k += WIDTH)
            store(sums + first + k, sum_rows(partial + k));
    }
}

#ifndef KERNEL_SET
#define KERNEL_SET baseline
#endif
#define APPLY(macro, argument) macro(argument)
#define TABLE_OF(set) kernel_##set
#define NAME_OF(set) #set

const struct kernel APPLY(TABLE_OF, KERNEL_SET) = {
    .name = APPLY(NAME_OF, KERNEL_SET),
    .width = WIDTH,
    .dot = dot,
    .add_scaled = add_scaled,
    .scale = scale,
    .multiply = multiply,
    .centre = centre,
    .exp = exponential,
    .layer = layer,
    .layer_gradient = layer_gradient,
    .momentum_step = momentum_step,
    .matrix_pass = matrix_pass,
    .correlate = correlate,
};
