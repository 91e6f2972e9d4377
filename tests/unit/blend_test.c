#include "daemon/core/select/blend.h"

#include <math.h>

#include "proto/base/random.h"
#include "tests/unit/suite.h"

enum { VALUES = 6 };

static struct blended blend_of(const double *shares, const double *values, double scale,
                               double offset)
{
    struct blend blend = {0};
    for (size_t i = 0; i < VALUES; i++)
        blend_add(&blend, shares[i], scale * values[i] + offset, i);
    return blend_finish(&blend);
}

START_TEST(a_blend_lies_among_its_values_in_any_units)
{
    struct random random = {1};
    for (size_t trial = 0; trial < 500; trial++) {
        double shares[VALUES], values[VALUES], low = INFINITY, high = -INFINITY;
        for (size_t i = 0; i < VALUES; i++) {
            shares[i] = random_uniform(&random, 0.01, 1);
            values[i] = random_normal(&random);
            low = fmin(low, values[i]);
            high = fmax(high, values[i]);
        }
        struct blended plain = blend_of(shares, values, 1, 0),
                       turned = blend_of(shares, values, -40, 273);
        ck_assert(plain.value >= low && plain.value <= high);
        ck_assert_double_eq_tol(turned.value, -40 * plain.value + 273, 1e-9);
        ck_assert_double_eq_tol(turned.dissent, 1600 * plain.dissent, 1e-7);
    }
}
END_TEST

START_TEST(a_model_that_runs_away_does_not_take_the_blend_with_it)
{
    const double shares[] = {1, 1, 1, 1, 1, 1};
    const double strays[] = {1e3, -1e30, INFINITY, NAN};
    for (size_t i = 0; i < sizeof strays / sizeof *strays; i++) {
        const double values[] = {4.9, 5.2, strays[i], 5, 4.8, 5.1};
        ck_assert_double_eq_tol(blend_of(shares, values, 1, 0).value, 5, 0.05);
    }
    // Nor does it when one other holds nearly all the shares.
    const double lopsided[VALUES] = {0.95, 0.05};
    ck_assert_double_eq(blend_of(lopsided, (double[VALUES]){5, 1e5}, 1, 0).value, 5);
    ck_assert(isnan(blend_finish(&(struct blend){0}).value));
}
END_TEST

TEST_SUITE(blend, a_blend_lies_among_its_values_in_any_units,
           a_model_that_runs_away_does_not_take_the_blend_with_it)
