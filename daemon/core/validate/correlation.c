#include "daemon/core/validate/correlation.h"

#include <assert.h>
#include <math.h>
#include <sys/param.h>

const char *const test_names[] = {"ee", "ue", "eeu", "u2e", "u2e2", "e2e", "e2e2"};

enum { USUAL_LAGS = 20, LAGS_PAST_MODEL = 8 };

static const double FALSE_ALARMS = 0.01;
// A square that its own signal explains this well, as with two levels, carries nothing new.
static const double REDUNDANT_CORRELATION = 0.999;

// A signal with its mean removed. A missing value is zero, and so is a margin before and after.
struct signal {
    double *values;
    double size; // the root of the sum of squares
};

struct correlator {
    const struct kernel *kernel;
    const struct record *window;
    size_t reach; // the furthest lag
    bool two_sided;
    double deviations; // the verdict's limit, in standard deviations
    double *sums;
    struct correlations *found;
    struct arena *arena;
};

static struct signal new_signal(const struct correlator *correlator)
{
    size_t margin = kernel_padded(correlator->reach + 2) + KERNEL_PAD;
    double *values = arena_doubles(correlator->arena, margin + correlator->window->count);
    return (struct signal){values ? values + margin : NULL};
}

// Centres `marked`, in which NaN stands for a missing value, and copies it to the signal. Returns
// how many values are present.
static size_t centre(const struct correlator *correlator, double *marked, struct signal *signal)
{
    size_t length = correlator->window->count;
    size_t present = correlator->kernel->centre(marked, signal->values, length);
    signal->size = sqrt(correlator->kernel->dot(signal->values, signal->values, length));
    return present;
}

static size_t take_column(const struct correlator *correlator, size_t column, double *marked,
                          struct signal *signal)
{
    for (size_t t = 0; t < correlator->window->count; t++)
        marked[t] = record_row(correlator->window, t)[column];
    return centre(correlator, marked, signal);
}

static void take_product(const struct correlator *correlator, const double *a, const double *b,
                         double *marked, struct signal *signal)
{
    correlator->kernel->multiply(marked, a, b, correlator->window->count);
    centre(correlator, marked, signal);
}

// Where large values of both signals come together, as under noise that varies in size, a sum of
// products wanders further than the plain limit allows for.
static double own_deviation(const struct correlator *correlator, const double *a, const double *b)
{
    double sum = 0;
    for (size_t t = 0; t < correlator->window->count; t++)
        sum += a[t] * b[t] * (a[t] * b[t]);
    return sqrt(sum);
}

static void judge(const struct correlator *correlator, struct correlation_test *curve,
                  const struct signal *a, const struct signal *b, long shift)
{
    assert(a->values && b->values);
    double largest = 0;
    for (long lag = curve->first_judged; lag < curve->first_lag + (long)curve->count; lag++) {
        double value = fabs(curve->values[lag - curve->first_lag]);
        double share = value / correlator->found->limit;
        if (share > 1 && share > curve->worst_share) {
            double own = own_deviation(correlator, a->values - lag - shift, b->values);
            share = fmin(share, value * a->size * b->size / (correlator->deviations * own));
        }
        largest = fmax(largest, value);
        if (share > curve->worst_share) {
            curve->worst_share = share;
            curve->worst_lag = lag;
        }
    }
    curve->limit = fmax(curve->limit, largest / curve->worst_share);
}

static void add_curve(const struct correlator *correlator, enum test test, size_t input,
                      const struct signal *a, const struct signal *b, bool applicable)
{
    const struct kernel *kernel = correlator->kernel;
    bool all_lags = test_has_input(test) && test != TEST_EEU;
    size_t negative = all_lags && correlator->two_sided ? correlator->reach : 0,
           length = correlator->window->count;
    long shift = test == TEST_EEU;
    struct correlation_test *curve = &correlator->found->curves[correlator->found->count++];
    *curve = (struct correlation_test){.test = test,
                                       .input = input,
                                       .first_lag = test_has_input(test) ? -(long)negative : 1,
                                       .first_judged = test != TEST_EEU,
                                       .count = negative + correlator->reach + test_has_input(test),
                                       .limit = correlator->found->limit,
                                       .applicable = applicable && a->size > 0 && b->size > 0};
    curve->values = arena_doubles(correlator->arena, curve->count);
    if (!curve->values || (!curve->applicable && !correlator->two_sided))
        return;
    double scale = 1 / a->size / b->size;
    if (negative)
        kernel->correlate(b->values, a->values, length, negative + 1, correlator->sums);
    for (size_t k = 1; k <= negative; k++)
        curve->values[negative - k] = correlator->sums[k] * scale;
    kernel->correlate(a->values - (test_has_input(test) ? shift : 1), b->values, length,
                      curve->count - negative, correlator->sums);
    for (size_t k = negative; k < curve->count; k++)
        curve->values[k] = correlator->sums[k - negative] * scale;
    if (curve->applicable)
        judge(correlator, curve, a, b, shift);
}

// The z at which a normal variable is outside +/- z with the given probability.
static double normal_limit(double probability)
{
    double z = sqrt(-2 * log(probability));
    for (int step = 0; step < 4; step++)
        z += log(erfc(z / M_SQRT2) / probability) / (z + 1 / z);
    return z;
}

static bool square_is_new(const struct correlator *correlator, const struct signal *u,
                          const struct signal *square)
{
    double shared = correlator->kernel->dot(u->values, square->values, correlator->window->count);
    return fabs(shared) < REDUNDANT_CORRELATION * u->size * square->size &&
           square->size * sqrt((double)correlator->window->count) > 1e-6 * u->size * u->size;
}

bool correlations_measure(struct correlations *found, const struct record *window,
                          const struct lags *lags, size_t output, bool two_sided,
                          const struct kernel *kernel, struct arena *arena)
{
    size_t reach = MAX(USUAL_LAGS, MIN(lags_span(lags) + LAGS_PAST_MODEL, window->count / 2));
    size_t tests = lags->inputs ? 1 + 4 * lags->inputs : 3;
    struct correlator correlator = {kernel,    window,         reach,
                                    two_sided, .found = found, .arena = arena};
    correlator.deviations = normal_limit(FALSE_ALARMS / (double)(tests * reach + lags->inputs));
    correlator.sums = arena_doubles(arena, reach + 1);
    *found = (struct correlations){.curves = arena_take(arena, tests, sizeof *found->curves)};
    struct signal e = new_signal(&correlator), e2 = new_signal(&correlator),
                  other = new_signal(&correlator);
    struct signal u = new_signal(&correlator);
    double *marked_e = arena_doubles(arena, window->count);
    double *marked_u = arena_doubles(arena, window->count);
    double *product = arena_doubles(arena, window->count);
    if (arena->failed)
        return false;

    found->residuals =
        take_column(&correlator, lags->inputs + lags->outputs + output, marked_e, &e);
    found->band = 1.96 / sqrt((double)found->residuals);
    found->limit = correlator.deviations / sqrt((double)found->residuals);
    take_product(&correlator, marked_e, marked_e, product, &e2);
    add_curve(&correlator, TEST_EE, 0, &e, &e, true);
    if (!lags->inputs) {
        add_curve(&correlator, TEST_E2E, 0, &e2, &e, true);
        add_curve(&correlator, TEST_E2E2, 0, &e2, &e2, true);
    }
    for (size_t input = 0; input < lags->inputs; input++) {
        take_column(&correlator, input, marked_u, &u);
        add_curve(&correlator, TEST_UE, input, &u, &e, true);
        take_product(&correlator, marked_e, marked_u, product, &other);
        add_curve(&correlator, TEST_EEU, input, &other, &e, true);
        take_product(&correlator, marked_u, marked_u, product, &other);
        bool applicable = square_is_new(&correlator, &u, &other);
        add_curve(&correlator, TEST_U2E, input, &other, &e, applicable);
        add_curve(&correlator, TEST_U2E2, input, &other, &e2, applicable);
    }
    return !arena->failed;
}
