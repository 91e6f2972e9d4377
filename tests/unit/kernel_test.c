// Every kernel that this CPU runs, against plain loops, at every size around the vector widths.
#include <math.h>
#include <stdlib.h>

#include "daemon/core/base/arena.h"
#include "daemon/core/kernel/kernel.h"
#include "proto/base/random.h"
#include "tests/unit/suite.h"

enum { LARGEST = 41 };

static double *random_buffer(struct arena *arena, struct random *random, size_t count)
{
    double *buffer = arena_doubles(arena, count);
    for (size_t i = 0; i < count; i++)
        buffer[i] = random_uniform(random, -1, 1);
    return buffer;
}

typedef void kernel_check(const struct kernel *kernel, size_t size, struct arena *arena,
                          struct random *random);

static void check_everywhere(kernel_check *check)
{
    for (size_t rank = 0; kernel_at(rank); rank++)
        for (size_t size = 1; size <= LARGEST; size++) {
            struct arena arena = {0};
            check(kernel_at(rank), size, &arena, &(struct random){size});
            arena_free(&arena);
        }
}

static void check_exact_lengths(const struct kernel *kernel, size_t size, struct arena *arena,
                                struct random *random)
{
    double *a = random_buffer(arena, random, size + 1), *b = random_buffer(arena, random, size + 1);
    double expected = 0, last = a[size - 1] + 2 * b[size - 1], beyond = a[size];
    for (size_t i = 0; i < size; i++)
        expected += a[i] * b[i];
    ck_assert_double_eq_tol(kernel->dot(a, b, size), expected, 1e-13);
    kernel->add_scaled(a, 2, b, size);
    ck_assert_double_eq(a[size - 1], last);
    ck_assert_double_eq(a[size], beyond);
}

START_TEST(dot_and_add_stop_at_their_length)
{
    check_everywhere(check_exact_lengths);
}
END_TEST

static void check_layer(const struct kernel *kernel, size_t nodes, struct arena *arena,
                        struct random *random)
{
    size_t inputs = 1 + nodes * 7 % 11;
    double *weights = random_buffer(arena, random, (inputs + 1) * nodes);
    double *x = random_buffer(arena, random, inputs);
    double *values = arena_doubles(arena, nodes), *slopes = arena_doubles(arena, nodes);
    x[0] *= nodes % 5 ? 1 : 1000;
    for (enum activation activation = 0; activation <= ACTIVATION_NONE; activation++) {
        kernel->layer(weights, x, inputs, nodes, activation, values, slopes);
        for (size_t j = 0; j < nodes; j++) {
            double sum = weights[inputs * nodes + j];
            for (size_t i = 0; i < inputs; i++)
                sum += weights[i * nodes + j] * x[i];
            double sigmoid = 1 / (1 + exp(-sum));
            const double value[] = {sigmoid, tanh(sum), sum};
            const double slope[] = {sigmoid * (1 - sigmoid), 1 - tanh(sum) * tanh(sum), slopes[j]};
            ck_assert_double_eq_tol(values[j], value[activation], 1e-12);
            ck_assert_double_eq_tol(slopes[j], slope[activation], 1e-12);
        }
    }
}

START_TEST(layers_match_libm)
{
    check_everywhere(check_layer);
}
END_TEST

static void check_exp(const struct kernel *kernel, size_t size, struct arena *arena,
                      struct random *random)
{
    double *arguments = random_buffer(arena, random, size), *values = arena_doubles(arena, size);
    kernel->scale(values, 700, arguments, size);
    kernel->exp(values, size);
    for (size_t i = 0; i < size; i++)
        ck_assert_double_eq_tol(values[i] / exp(700 * arguments[i]), 1, 2e-15);
    values[0] = NAN;
    kernel->exp(values, 1);
    ck_assert_double_nan(values[0]);
}

START_TEST(exp_is_right_to_the_last_bits)
{
    check_everywhere(check_exp);
}
END_TEST

static void check_matrix(const struct kernel *kernel, size_t size, struct arena *arena,
                         struct random *random)
{
    double *matrix = arena_doubles(arena, kernel_matrix_doubles(kernel, size));
    double *plain = arena_doubles(arena, size * size), *product = arena_doubles(arena, size);
    for (int pass = 0; pass < 3; pass++) {
        double *first = random_buffer(arena, random, size),
               *second = random_buffer(arena, random, size);
        bool both = pass != 1;
        double *psi = random_buffer(arena, random, size);
        double form = kernel->matrix_pass(matrix, size, first, both ? second : NULL, psi, product);
        for (size_t i = 0; i < size; i++) {
            double expected = 0;
            for (size_t j = 0; j < size; j++) {
                double element =
                    plain[i * size + j] - first[i] * first[j] - both * second[i] * second[j];
                plain[i * size + j] = both ? element : plain[i * size + j];
                expected += element * psi[j];
            }
            ck_assert_double_eq_tol(product[i], expected, 1e-12);
            ck_assert_double_eq_tol(matrix[kernel_matrix_index(kernel, i, i / 2)],
                                    plain[i * size + i / 2], 1e-14);
            form -= expected * psi[i];
        }
        ck_assert_double_eq_tol(form, 0, 1e-11);
    }
}

START_TEST(the_fused_pass_updates_then_multiplies)
{
    check_everywhere(check_matrix);
}
END_TEST

static void check_correlate(const struct kernel *kernel, size_t lags, struct arena *arena,
                            struct random *random)
{
    size_t count = 3 * lags + 2, lead = lags + KERNEL_PAD;
    double *a = random_buffer(arena, random, lead + count) + lead;
    double *b = random_buffer(arena, random, count), *sums = arena_doubles(arena, lags);
    kernel->correlate(a, b, count, lags, sums);
    for (size_t k = 0; k < lags; k++) {
        double expected = 0;
        for (size_t t = 0; t < count; t++)
            expected += (a - k)[t] * b[t];
        ck_assert_double_eq_tol(sums[k], expected, 1e-12);
    }
}

START_TEST(correlations_match_plain_sums)
{
    check_everywhere(check_correlate);
}
END_TEST

START_TEST(the_environment_can_pick_a_kernel)
{
    for (size_t rank = 0; kernel_at(rank); rank++) {
        setenv("NARX_KERNEL", kernel_at(rank)->name, 1);
        ck_assert_ptr_eq(kernel_select(), kernel_at(rank));
    }
    unsetenv("NARX_KERNEL");
    ck_assert_ptr_eq(kernel_select(), kernel_at(0));
}
END_TEST

TEST_SUITE(kernel, dot_and_add_stop_at_their_length, layers_match_libm,
           exp_is_right_to_the_last_bits, the_fused_pass_updates_then_multiplies,
           correlations_match_plain_sums, the_environment_can_pick_a_kernel)
