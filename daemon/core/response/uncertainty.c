#include "daemon/core/response/uncertainty.h"

#include <cblas.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/model/eigen.h"

enum { STRETCHES = 24 };

// Information below this share of a parameter's own is rounding error.
static const double LEAST_INFORMATION = 1e-14;

struct fisher_pass {
    struct objective *objective;
    size_t weights, size, longest;
    double *runs; // the predictions; then those with each input through each extra lag
    double *rows; // the record, with an input through an extra lag
    const double *poles;
    double time_scale;
    double *jacobian;    // of one stretch's innovations, each over its standard deviation
    double *information; // its lower triangle
    double *scores;      // for each stretch
};

static void run_with(const struct fisher_pass *pass, const double *rows, size_t run)
{
    struct objective objective = *pass->objective;
    objective.record.rows = rows;
    objective.run = pass->runs + run * objective.record.count;
    objective_evaluate(&objective, objective.predictor->weights, NULL, NULL);
}

static void run_extra_lags(const struct fisher_pass *pass)
{
    const struct record *record = &pass->objective->record;
    run_with(pass, record->rows, 0);
    for (size_t k = 0; k < pass->size - pass->weights; k++) {
        double pole = pass->poles[k % EXTRA_LAGS], x = NAN;
        memcpy(pass->rows, record->rows, record->count * record->stride * sizeof(double));
        for (size_t at = k / EXTRA_LAGS; at < record->count * record->stride;
             at += record->stride) {
            double u = record->rows[at];
            pass->rows[at] = x = isnan(x) || isnan(u) ? u : x;
            x = pole * x + (1 - pole) * u;
        }
        run_with(pass, pass->rows, k + 1);
    }
}

// Advances the filter over a row. False if it has no innovation to count.
static bool follow_row(const struct fisher_pass *pass, size_t t, double *gradient,
                       double *innovation)
{
    struct objective *objective = pass->objective;
    struct predictor *predictor = objective->predictor;
    struct state *state = &objective->state;
    const struct record *record = &objective->record;
    const double *row = record_row(record, t), *measured = row + predictor->lags.inputs;
    double predicted, weight = 1 / sqrt(state->kalman.variance);
    if (row_is_gap(row, record->stride))
        state_restart(state, predictor);
    bool known = state_predict(predictor, state->values, isnan(pass->runs[t]) ? NULL : row,
                               record->stride, &predicted);
    if (known) {
        sensitivity_gradient(&objective->filtered, predictor, objective->sensitivity);
        sensitivity_advance(&objective->filtered, predictor, objective->sensitivity,
                            isnan(*measured) ? NULL : state->kalman.gain);
    } else {
        sensitivity_clear(&objective->filtered);
    }
    state_advance(state, predictor, &predicted, measured, true);
    *innovation = weight * (*measured - predicted);
    if (isnan(*innovation))
        return false;
    for (size_t i = 0; i < pass->weights; i++)
        gradient[i] = weight * predictor->scaling.gain[0] * objective->sensitivity[i];
    for (size_t i = 0; i < pass->size - pass->weights; i++) {
        double change = pass->runs[(i + 1) * record->count + t] - predicted;
        gradient[pass->weights + i] = isnan(change) ? 0 : weight * change;
    }
    return true;
}

static void sum_information(const struct fisher_pass *pass)
{
    struct objective *objective = pass->objective;
    size_t size = pass->size, t = objective->part.first;
    state_restart(&objective->state, objective->predictor);
    for (size_t stretch = 0; stretch < STRETCHES; stretch++) {
        size_t rows = 0;
        for (size_t end = MIN(objective->record.count, t + pass->longest); t < end; t++) {
            double *gradient = pass->jacobian + rows * size, innovation;
            if (!follow_row(pass, t, gradient, &innovation))
                continue;
            objective->predictor->model.kernel->add_scaled(pass->scores + stretch * size,
                                                           innovation, gradient, size);
            rows++;
        }
        cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)size, (int)rows, 1, pass->jacobian,
                    (int)size, 1, pass->information, (int)size);
    }
    // Beforehand, an input is thought to take a lag at most once, and any delay.
    for (size_t i = 0; i < size; i++)
        pass->information[i * size + i] += i < pass->weights ? objective->penalty[i]
                                           : (i - pass->weights) % EXTRA_LAGS
                                               ? 1
                                               : 1 / pow(pass->time_scale, 2);
}

// Rows R with R'R the information's inverse. A parameter with no effect at all stays where it is.
static bool find_root(double *root, const struct fisher_pass *pass, struct arena *arena)
{
    size_t size = pass->size;
    double *scales = arena_doubles(arena, size), *values = arena_doubles(arena, size);
    if (arena->failed)
        return false;
    for (size_t i = 0; i < size; i++) {
        double own = pass->information[i * size + i];
        if (!isfinite(own))
            return false;
        scales[i] = own > 0 ? 1 / sqrt(own) : 0;
    }
    for (size_t i = 0; i < size * size; i++)
        root[i] = pass->information[i] * scales[i / size] * scales[i % size];
    if (!eigen_symmetric(root, size, values, arena))
        return false;
    for (size_t i = 0; i < size * size; i++)
        root[i] *= scales[i % size] / sqrt(fmax(values[i / size], LEAST_INFORMATION));
    return true;
}

// The Gauss-Newton step that a score asks for.
static void add_step(double *step, const double *root, const double *score, size_t size,
                     const struct kernel *kernel)
{
    for (const double *row = root; row < root + size * size; row += size)
        kernel->add_scaled(step, kernel->dot(row, score, size), row, size);
}

// The correction is linear, so it errs by about its own size times the share that takes a lag.
static double second_order(const struct uncertainty *uncertainty, size_t weights)
{
    double most = 0;
    for (size_t k = 0; k < uncertainty->size - weights; k++)
        most = fmax(most, k % EXTRA_LAGS ? fabs(uncertainty->correction[weights + k]) : 0);
    return fmin(1, most);
}

bool uncertainty_measure(struct uncertainty *uncertainty, struct objective *objective,
                         double time_scale, struct arena *arena)
{
    const struct predictor *predictor = objective->predictor;
    const struct kernel *kernel = predictor->model.kernel;
    size_t weights = predictor->model.parameters,
           size = weights + EXTRA_LAGS * predictor->lags.inputs;
    struct uncertainty found = {size, size, STRETCHES + 1,
                                .poles = {0, exp(-16 / time_scale), exp(-3 / time_scale)}};
    size_t longest = (objective->record.count - objective->part.first) / STRETCHES + 1;
    struct fisher_pass pass = {
        objective,
        weights,
        size,
        longest,
        .runs = arena_doubles(arena, (size - weights + 1) * objective->record.count),
        .rows = arena_doubles(arena, objective->record.count * objective->record.stride),
        .poles = found.poles,
        .time_scale = time_scale,
        .jacobian = arena_doubles(arena, longest * size),
        .information = arena_doubles(arena, size * size),
        .scores = arena_doubles(arena, STRETCHES * size)};
    double *root = found.directions = arena_doubles(arena, (size + STRETCHES + 1) * size);
    double *total = arena_doubles(arena, size);
    found.correction = arena_doubles(arena, size);
    if (arena->failed)
        return false;
    run_extra_lags(&pass);
    sum_information(&pass);
    if (!find_root(root, &pass, arena))
        return false;
    for (size_t stretch = 0; stretch < STRETCHES; stretch++)
        kernel->add_scaled(total, 1, pass.scores + stretch * size, size);
    for (size_t stretch = 0; stretch < STRETCHES; stretch++) {
        double *score = pass.scores + stretch * size;
        kernel->add_scaled(score, -1.0 / STRETCHES, total, size);
        add_step(root + (size + stretch) * size, root, score, size, kernel);
    }
    for (size_t i = 0; i < weights; i++)
        total[i] -= objective->penalty[i] * predictor->weights[i];
    add_step(found.correction, root, total, size, kernel);
    kernel->add_scaled(root + (size + STRETCHES) * size, second_order(&found, weights),
                       found.correction, size);
    *uncertainty = found;
    return true;
}

static double sum_squares(const double **changes, size_t count, size_t stride)
{
    double sum = 0;
    for (; count > 0; count--, *changes += stride)
        sum += **changes * **changes;
    return sum;
}

double uncertainty_sigma(const struct uncertainty *uncertainty, const double *changes,
                         size_t stride)
{
    if (!uncertainty->fisher)
        return NAN;
    double fisher = sum_squares(&changes, uncertainty->fisher, stride);
    double stretches = sum_squares(&changes, uncertainty->stretches, stride);
    return sqrt(MAX(fisher, stretches) + sum_squares(&changes, uncertainty->rivals, stride));
}
