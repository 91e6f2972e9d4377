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
    return count < WIDTH ? rest : sum_lanes(even + odd) + rest;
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

static void combine(double *target, double a_factor, const double *a, double b_factor,
                    const double *b, size_t count)
{
    for (size_t i = 0; i < count; i += WIDTH)
        store(target + i, a_factor * load(a + i) + b_factor * load(b + i));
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

// A layer is worked in strips of up to STRIP vectors of nodes, which stay in registers.
enum { STRIP = 3, STRIP_NODES = STRIP * WIDTH };

struct strip {
    vector values[STRIP], slopes[STRIP];
};

// Calls a function with a constant number of vectors, enough for the nodes that are left.
#define FOR_STRIP(left, function, ...)                                                             \
    ((left) <= WIDTH           ? function(__VA_ARGS__, 1)                                          \
     : (left) <= WIDTH + WIDTH ? function(__VA_ARGS__, 2)                                          \
                               : function(__VA_ARGS__, STRIP))

INLINE void activate(struct strip *strip, bool is_tanh, size_t vectors)
{
    UNROLLED (size_t v = 0; v < vectors; v++) {
        // Past 40 both functions are flat to the last bit, and their slopes would turn denormal.
        vector sum = strip->values[v];
        struct quotient power = exp_quotient(clamp(is_tanh ? sum + sum : sum, 40));
        vector value =
            (is_tanh ? power.above - power.below : power.above) / (power.above + power.below);
        strip->values[v] = value;
        strip->slopes[v] = (is_tanh ? splat(1) : value) - value * value;
    }
}

INLINE void forward(struct strip *strip, const double *weights, const double *x, size_t inputs,
                    size_t nodes, enum activation activation, size_t vectors)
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
        strip->values[v] = strip->slopes[v] = even[v] + odd[v];
    if (activation == ACTIVATION_TANH)
        activate(strip, true, vectors);
    else if (activation == ACTIVATION_SIGMOID)
        activate(strip, false, vectors);
}

// A row's last vector spills into the next row. Going through the strips backward, and the rows
// forward, writes over each spill.
#define FOR_STRIPS_BACKWARD(first, nodes)                                                          \
    for (size_t first = ((nodes)-1) / STRIP_NODES * STRIP_NODES; (first) < (nodes);                \
         (first) -= STRIP_NODES)

INLINE void backward(const vector *delta, const double *x, size_t inputs, size_t nodes,
                     double *gradient, size_t vectors)
{
    for (size_t i = 0; i < inputs; i++, gradient += nodes) {
        vector input = splat(x[i]);
        UNROLLED (size_t v = 0; v < vectors; v++)
            store(gradient + v * WIDTH, input * delta[v]);
    }
    UNROLLED (size_t v = 0; v < vectors; v++)
        store(gradient + v * WIDTH, delta[v]);
}

INLINE void layer_strip(const double *weights, const double *x, size_t inputs, size_t nodes,
                        enum activation activation, double *values, double *slopes, size_t vectors)
{
    struct strip strip;
    forward(&strip, weights, x, inputs, nodes, activation, vectors);
    UNROLLED (size_t v = 0; v < vectors; v++) {
        store(values + v * WIDTH, strip.values[v]);
        if (activation != ACTIVATION_NONE)
            store(slopes + v * WIDTH, strip.slopes[v]);
    }
}

static void layer(const double *weights, const double *x, size_t inputs, size_t nodes,
                  enum activation activation, double *values, double *slopes)
{
    slopes = slopes ? slopes : values;
    for (size_t j = 0; j < nodes; j += STRIP_NODES)
        FOR_STRIP(nodes - j, layer_strip, weights + j, x, inputs, nodes, activation, values + j,
                  slopes + j);
}

INLINE void gradient_strip(const double *x, size_t inputs, size_t nodes, const double *slopes,
                           double *delta, double *gradient, size_t vectors)
{
    vector sums[STRIP];
    UNROLLED (size_t v = 0; v < vectors; v++) {
        sums[v] = load(delta + v * WIDTH) * load(slopes + v * WIDTH);
        store(delta + v * WIDTH, sums[v]);
    }
    backward(sums, x, inputs, nodes, gradient, vectors);
}

static void layer_gradient(const double *x, size_t inputs, size_t nodes, const double *slopes,
                           double *delta, double *gradient)
{
    FOR_STRIPS_BACKWARD (j, nodes)
        FOR_STRIP(nodes - j, gradient_strip, x, inputs, nodes, slopes + j, delta + j, gradient + j);
}

INLINE vector network_strip(const double *weights, const double *x, size_t inputs, size_t nodes,
                            size_t left, enum activation activation, double *gradient,
                            size_t vectors)
{
    size_t top = (inputs + 1) * nodes;
    struct strip strip;
    vector delta[STRIP], sum = {0};
    forward(&strip, weights, x, inputs, nodes, activation, vectors);
    UNROLLED (size_t v = 0; v < vectors; v++) {
        vector outer = first_lanes(load(weights + top + v * WIDTH), left - v * WIDTH);
        delta[v] = outer * strip.slopes[v];
        sum += outer * strip.values[v];
    }
    backward(delta, x, inputs, nodes, gradient, vectors);
    UNROLLED (size_t v = 0; v < vectors; v++)
        store(gradient + top + v * WIDTH, strip.values[v]);
    return sum;
}

static double network(const double *weights, const double *x, size_t inputs, size_t nodes,
                      enum activation activation, double *gradient)
{
    vector sum = {0};
    FOR_STRIPS_BACKWARD (j, nodes)
        sum += FOR_STRIP(nodes - j, network_strip, weights + j, x, inputs, nodes, nodes - j,
                         activation, gradient + j);
    return sum_lanes(sum);
}

static void momentum_step(double *earlier, const double *weights, double factor,
                          const double *gradient, const double *rate, const double *momentum,
                          size_t count)
{
    for (size_t i = 0; i < count; i += WIDTH) {
        vector now = load(weights + i);
        vector coasting = now + load(momentum + i) * (now - load(earlier + i));
        store(earlier + i, coasting + load(rate + i) * load(gradient + i) * factor);
    }
}

// The rows of one band of tiles, each value spread over a vector.
struct band {
    vector first[WIDTH], second[WIDTH], psi[WIDTH];
};

// Row r of a tile, less the updates. It is stored only once both have come.
INLINE vector updated_row(double *tile, const struct band *band, size_t r, vector first,
                          vector second, bool both)
{
    vector row = load(tile + r * WIDTH) - band->first[r] * first;
    if (both) {
        row -= band->second[r] * second;
        store(tile + r * WIDTH, row);
    }
    return row;
}

// Beside its updates, each element takes two multiply-adds: its share of its row's product, and its
// mirror image's share of its column's.
INLINE void pass_over(double *tile, size_t size, const double *first, const double *second,
                      const double *psi, double *product, bool both)
{
    for (size_t top = 0; top < size; top += WIDTH, tile += (size_t)WIDTH * WIDTH) {
        struct band band;
        vector row_sums[WIDTH], diagonal_sum = {0};
        UNROLLED (size_t r = 0; r < WIDTH; r++) {
            band.first[r] = splat(first[top + r]);
            band.second[r] = splat(second[top + r]);
            band.psi[r] = splat(psi[top + r]);
            row_sums[r] = splat(0);
        }
        for (size_t column = 0; column < top; column += WIDTH, tile += (size_t)WIDTH * WIDTH) {
            vector rows[WIDTH], column_first = load(first + column),
                                column_second = load(second + column);
            UNROLLED (size_t r = 0; r < WIDTH; r++)
                rows[r] = updated_row(tile, &band, r, column_first, column_second, both);
            vector column_psi = load(psi + column), column_sum = load(product + column);
            UNROLLED (size_t r = 0; r < WIDTH; r++) {
                row_sums[r] += rows[r] * column_psi;
                column_sum += rows[r] * band.psi[r];
            }
            store(product + column, column_sum);
        }
        vector column_first = load(first + top), column_second = load(second + top);
        UNROLLED (size_t r = 0; r < WIDTH; r++)
            diagonal_sum +=
                updated_row(tile, &band, r, column_first, column_second, both) * band.psi[r];
        store(product + top, sum_rows(row_sums) + diagonal_sum);
    }
}

static double matrix_pass(double *matrix, size_t size, const double *first, const double *second,
                          const double *psi, double *product)
{
    size = (size + WIDTH - 1) / WIDTH * WIDTH;
    if (second)
        pass_over(matrix, size, first, second, psi, product, true);
    else
        pass_over(matrix, size, first, first, psi, product, false);
    return dot(psi, product, size);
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
    .combine = combine,
    .multiply = multiply,
    .centre = centre,
    .exp = exponential,
    .layer = layer,
    .layer_gradient = layer_gradient,
    .network = network,
    .momentum_step = momentum_step,
    .matrix_pass = matrix_pass,
    .correlate = correlate,
};
