#include "daemon/core/structure/linear_start.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/core/base/regression.h"

enum { ITERATIONS = 5, DELAY_ITERATIONS = 3, ROWS_PER_DELAY = 5, SETTLING_ROWS = 1000 };

// A periodic or useless input fits many delays alike, so each doubling must add this share to
// what the input explains, and so many rows' worth of error.
static const double DELAY_DOUBLING_COST = 0.003, DELAY_CHANCE = 3;

struct work {
    struct arena arena;
    const struct series *series;
    struct linear_model *model;
    struct regression regression;
    double *filtered[CHANNEL_LIMIT], *transient, *residual;
    double filter[OBSERVER_ORDER_LIMIT];
    size_t filter_order;
    double high_pass; // the pole of a filter that removes slow wander, or 0
};

// The Schur-Cohn test.
bool linear_is_stable(const double *a, size_t order)
{
    double now[OBSERVER_ORDER_LIMIT], lower[OBSERVER_ORDER_LIMIT];
    memcpy(now, a, order * sizeof *a);
    for (; order > 0; order--) {
        double reflection = now[order - 1];
        if (!(fabs(reflection) < 1))
            return false;
        for (size_t i = 0; i + 1 < order; i++)
            lower[i] = (now[i] + reflection * now[order - 2 - i]) / (1 - reflection * reflection);
        memcpy(now, lower, (order - 1) * sizeof *now);
    }
    return true;
}

void linear_stabilize(double *a, size_t order)
{
    for (int halvings = 12; halvings >= 0 && !linear_is_stable(a, order); halvings--)
        for (size_t i = 0; i < order; i++)
            a[i] = halvings ? a[i] * pow(1 - ldexp(1, -halvings), (double)i + 1) : 0;
}

void linear_filter(double *values, size_t count, const double *a, size_t order)
{
    double last = values[-1];
    for (double *value = values; order > 0 && value < values + count; value++) {
        double older = *value;
        for (size_t i = order - 1; i > 0; i--)
            older += a[i] * *(value - 1 - i);
        last = *value = older + a[0] * last;
    }
}

size_t linear_time_scale(const struct series *series)
{
    const double *y = series->columns[series->inputs];
    double mean = series_mean(series, y), count = (double)series->count;
    double squares = series->kernel->dot(y, y, series->count);
    size_t lag = 1;
    for (; lag < MIN(LAG_LIMIT / 2, series->count / 8); lag *= 2) {
        double change = 0;
        for (size_t t = lag; t < series->count; t++)
            change += (y[t] - y[t - lag]) * (y[t] - y[t - lag]);
        if (change > 0.5 * (squares - count * mean * mean))
            break;
    }
    return lag;
}

static void filter_channels(struct work *work)
{
    const struct series *series = work->series;
    for (size_t c = 0; c <= series->inputs; c++) {
        const double *column = series->columns[c];
        series->kernel->combine(work->filtered[c], 1, column, work->high_pass > 0 ? -1 : 0,
                                column - 1, series->count);
        linear_filter(work->filtered[c], series->count, &work->high_pass, work->high_pass > 0);
        linear_filter(work->filtered[c], series->count, work->filter, work->filter_order);
    }
    // A small constant keeps the decay clear of denormal numbers.
    series->kernel->scale(work->transient, 1e-30, series->ones, series->count);
    work->transient[0] = 1;
    linear_filter(work->transient, series->count, work->filter, work->filter_order);
}

// What an observer's innovations would be if this were the only error in the plant's equation.
static void whiten(double *whitened, const double *column, size_t count,
                   const struct observer *observer, const double *gain)
{
    double deviations[OBSERVER_ORDER_LIMIT + 1] = {0};
    for (size_t t = 0; t < count; t++)
        whitened[t] = observer_pass_error(observer, gain, deviations, column[t]);
}

static void whiten_channels(struct work *work, const struct observer *observer)
{
    const struct series *series = work->series;
    struct kalman kalman;
    kalman_init(&kalman, observer, &work->arena);
    if (work->arena.failed)
        return;
    kalman_start(&kalman, observer);
    for (size_t t = 0; t < SETTLING_ROWS; t++)
        kalman_advance(&kalman, observer, true);
    for (size_t c = 0; c <= series->inputs; c++)
        whiten(work->filtered[c], series->columns[c], series->count, observer, kalman.gain);
    series->kernel->scale(work->transient, 1e-30, series->ones, series->count);
    work->transient[0] = 1;
    whiten(work->transient, work->transient, series->count, observer, kalman.gain);
    work->filter_order = observer->order + 1;
}

// The regressors, without those of input `except`; then a constant and the filters' transients.
static void add_columns(struct work *work, size_t except)
{
    const struct lags *lags = &work->model->lags;
    work->regression.count = 0;
    for (size_t c = 0; c <= lags->inputs; c++)
        for (size_t i = 0; c != except && i < lags->of[c].count; i++)
            regression_add(&work->regression, work->filtered[c] - lags->of[c].first - i);
    regression_add(&work->regression, work->series->ones);
    for (size_t i = 0; i < work->filter_order; i++)
        regression_add(&work->regression, work->transient - i);
}

// For each delay: what an input, and its step from the row before, have beyond the other columns.
struct delay_sums {
    double level, cross, step;
};

static void sum_delays(struct work *work, const double *u, size_t reach, struct delay_sums *sums,
                       double *products)
{
    const struct regression *regression = &work->regression;
    struct delay_sums running = {0};
    for (size_t t = 0, delay = regression->rows - 1; t < regression->rows; t++, delay--) {
        double step = u[t] - u[(ptrdiff_t)t - 1];
        running = (struct delay_sums){running.level + u[t] * u[t], running.cross + u[t] * step,
                                      running.step + step * step};
        if (delay < reach) // the margin outweighs rounding
            sums[delay] = (struct delay_sums){running.level * (1 + 1e-11), running.cross,
                                              running.step * (1 + 1e-9)};
    }
    for (size_t j = 0; j < regression->count; j++) {
        regression->kernel->correlate(u, regression_column(regression, j), regression->rows,
                                      reach + 1, products);
        for (size_t delay = 0; delay < reach; delay++) {
            double level = products[delay], step = level - products[delay + 1];
            sums[delay].level -= level * level;
            sums[delay].cross -= level * step;
            sums[delay].step -= step * step;
        }
    }
}

// Tries every delay, with up to two lags of the input.
static void seek_delay(struct work *work, size_t input, size_t least)
{
    const struct series *series = work->series;
    struct lag_range *range = &work->model->lags.of[input];
    size_t reach = MAX(least + 1, MIN(LAG_LIMIT - range->count, series->count / ROWS_PER_DELAY));
    struct delay_sums *sums = arena_take(&work->arena, reach, sizeof *sums);
    double *products = arena_doubles(&work->arena, reach + 1), least_cost = INFINITY;
    if (work->arena.failed)
        return;
    add_columns(work, input);
    double squares =
        regression_solve(&work->regression, work->filtered[series->inputs], work->residual, NULL);
    double memory =
        series->kernel->dot(work->residual, work->residual - 1, series->count) / squares;
    double independent = (double)series->count * fmax(0.01, fmin(1, (1 - memory) / (1 + memory)));
    sum_delays(work, work->filtered[input], reach, sums, products);
    series->kernel->correlate(work->filtered[input], work->residual, series->count, reach + 1,
                              products);
    for (size_t delay = least; delay < reach; delay++) {
        struct delay_sums own = sums[delay];
        double level = products[delay], slope = own.cross / own.level;
        double step = level - products[delay + 1] - slope * level;
        double step_size = own.step - slope * own.cross, gain = level * level / own.level;
        gain += range->count > 1 && step_size > 0 ? step * step / step_size : 0;
        double doublings = log2(1.0 + (double)(delay - least));
        double cost = doublings * (DELAY_DOUBLING_COST * gain +
                                   DELAY_CHANCE * (squares - gain) / independent) -
                      gain;
        if (own.level > 0 && cost < least_cost) {
            least_cost = cost;
            range->first = delay;
        }
    }
}

static void solve(struct work *work)
{
    double all[LINEAR_TERM_LIMIT + 2 + OBSERVER_ORDER_LIMIT];
    struct linear_model *model = work->model;
    add_columns(work, SIZE_MAX);
    regression_solve(&work->regression, work->filtered[model->lags.inputs], work->residual, all);
    memcpy(model->coefficients, all, lags_regressors(&model->lags) * sizeof *all);
}

static void filter_by(struct work *work, const struct linear_model *model)
{
    work->filter_order = model->lags.of[model->lags.inputs].count;
    memcpy(work->filter, linear_poles(model), work->filter_order * sizeof(double));
    linear_stabilize(work->filter, work->filter_order);
}

static double find_constant(const struct linear_model *model, const struct series *series)
{
    const struct lags *lags = &model->lags;
    const double *coefficient = model->coefficients;
    double constant =
        series_mean(series, series->columns[lags->inputs]) + series->origins[lags->inputs];
    for (size_t c = 0; c <= lags->inputs; c++)
        for (size_t i = 0; i < lags->of[c].count; i++)
            constant -=
                *coefficient++ * (series_mean(series, series->columns[c] - lags->of[c].first - i) +
                                  series->origins[c]);
    return constant;
}

static void iterate(struct work *work, const struct linear_request *request)
{
    struct lags least = work->model->lags;
    bool filters = request->noise != LINEAR_EQUATION_ERROR && !request->observer;
    double pole = filters ? exp(-2 / (double)linear_time_scale(work->series)) : 0;
    work->high_pass = request->noise == LINEAR_WANDERING_LOAD ? pole : 0;
    work->filter[0] = pole;
    work->filter_order = filters;
    if (filters && request->earlier)
        filter_by(work, request->earlier);
    for (size_t round = 0; round < (filters ? ITERATIONS : 1); round++) {
        if (request->observer)
            whiten_channels(work, request->observer);
        else
            filter_channels(work);
        for (size_t i = 0; request->delay_limits && round < DELAY_ITERATIONS && i < least.inputs;
             i++)
            if (!request->delay_limits->fixed[i].first && least.of[i].count)
                seek_delay(work, i, least.of[i].first);
        solve(work);
        filter_by(work, work->model);
    }
}

bool linear_start(struct linear_model *model, const struct series *series,
                  const struct linear_request *request)
{
    struct work work = {.series = series, .model = model};
    size_t columns = lags_regressors(&model->lags) + 2 + OBSERVER_ORDER_LIMIT;
    regression_init(&work.regression, series->count, columns, series->kernel, &work.arena);
    for (size_t c = 0; c <= series->inputs; c++)
        work.filtered[c] = series_new_column(series, &work.arena);
    work.transient = series_new_column(series, &work.arena);
    work.residual = series_new_column(series, &work.arena);
    if (!work.arena.failed)
        iterate(&work, request);
    bool done = !work.arena.failed;
    arena_free(&work.arena);
    return done && isfinite(model->constant = find_constant(model, series));
}
