#include "daemon/core/model/scaling.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "daemon/core/model/eigen.h"
#include "daemon/core/model/state.h"

// Directions with less than this share of the variance are rounding error.
static const double NEGLIGIBLE = 1e-15;

// Filters have no place in the rows, so a model that has them follows its state.
static bool gather_row(struct predictor *predictor, struct state *state, const double *row,
                       size_t stride, double *values)
{
    size_t regressors = predictor->model.regressors;
    bool complete = predictor->lags.filters ? state_gather(predictor, state->values, row, stride)
                                            : predictor_gather(predictor, row, stride);
    memcpy(values, predictor->raw, regressors * sizeof *values);
    for (size_t o = 0; o < predictor->model.outputs; o++) {
        values[regressors + o] = row[predictor->lags.inputs + o];
        complete = complete && !isnan(values[regressors + o]);
    }
    if (predictor->lags.filters)
        state_advance(state, predictor, values + regressors, values + regressors, false);
    return complete;
}

bool moments_measure(struct moments *moments, struct predictor *predictor,
                     const struct record *record, bool (*use)(const double *row, size_t stride),
                     struct arena *arena)
{
    const struct kernel *kernel = predictor->model.kernel;
    size_t width = predictor->model.regressors + predictor->model.outputs;
    double *mean = arena_doubles(arena, width), *sums = arena_doubles(arena, width * width);
    double *values = arena_doubles(arena, width), *origin = arena_doubles(arena, width);
    struct state state;
    state_init(&state, predictor, arena);
    if (arena->failed)
        return false;
    // Sums are taken about the first row, so that a large offset costs no precision.
    size_t rows = 0;
    for (size_t t = predictor->span; t < record->count; t++) {
        const double *row = record_row(record, t);
        if (!gather_row(predictor, &state, row, record->stride, values) ||
            (use && !use(row, record->stride)))
            continue;
        if (rows++ == 0)
            memcpy(origin, values, width * sizeof *origin);
        for (size_t i = 0; i < width; i++)
            mean[i] += values[i] -= origin[i];
        for (size_t i = 0; i < width; i++)
            kernel->add_scaled(sums + i * width, values[i], values, i + 1);
    }
    double share = rows ? 1 / (double)rows : 0;
    for (size_t i = 0; i < width; i++)
        for (size_t j = 0; j <= i; j++)
            sums[i * width + j] = sums[j * width + i] =
                (sums[i * width + j] - mean[i] * share * mean[j]) * share;
    for (size_t i = 0; i < width; i++)
        mean[i] = origin[i] + mean[i] * share;
    *moments = (struct moments){predictor->model.regressors, width, rows, mean, sums};
    return true;
}

// The eigenvectors (rows) and eigenvalues of the regressors' correlation matrix.
struct directions {
    double *inverse_spread, *vectors, *variances;
};

static bool find_directions(struct directions *found, const struct moments *moments,
                            struct arena *arena)
{
    size_t count = moments->regressors;
    double *inverse = found->inverse_spread = arena_doubles(arena, count);
    found->vectors = arena_doubles(arena, count * count);
    found->variances = arena_doubles(arena, count);
    if (arena->failed)
        return false;
    for (size_t i = 0; i < count; i++) {
        double spread = sqrt(moments->covariance[i * moments->width + i]);
        inverse[i] = spread > 4 * DBL_EPSILON * fabs(moments->mean[i]) ? 1 / spread : 0;
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++)
            found->vectors[i * count + j] =
                moments->covariance[i * moments->width + j] * inverse[i] * inverse[j];
    return eigen_symmetric(found->vectors, count, found->variances, arena);
}

static void choose_base(struct predictor *predictor, const struct moments *moments,
                        const struct directions *directions, size_t output)
{
    size_t count = moments->regressors, width = moments->width, column = count + output;
    const double *with_output = moments->covariance + column * width;
    double *matrix = predictor->scaling.matrix;
    double variance = with_output[column], left = variance;
    // With few rows, least squares would explain the noise too.
    bool enough = moments->rows > 2 * count + 2;
    double ridge = enough ? NEGLIGIBLE * (double)count : 0.1;
    for (size_t k = 0; k < count; k++) {
        const double *vector = directions->vectors + k * count;
        if (directions->variances[k] < NEGLIGIBLE * (double)count)
            continue;
        double along = 0;
        for (size_t i = 0; i < count; i++)
            along += vector[i] * directions->inverse_spread[i] * with_output[i];
        double weight = along / (directions->variances[k] + ridge);
        left -= weight * along;
        for (size_t i = 0; i < count; i++)
            matrix[i * width + column] += weight * vector[i] * directions->inverse_spread[i];
    }
    matrix[count * width + column] = moments->mean[column];
    double gain = sqrt(fmax(left, NEGLIGIBLE * variance));
    if (!(gain > 0))
        gain = moments->mean[column] != 0 ? 1e-9 * fabs(moments->mean[column]) : 1e-30;
    predictor->scaling.gain[output] = gain;
}

// The symmetric square root keeps each x as near to its own regressor as it can be.
static void choose_mixing(struct predictor *predictor, const struct moments *moments,
                          const struct directions *directions, double ridge)
{
    size_t count = moments->regressors;
    for (size_t k = 0; k < count; k++) {
        const double *vector = directions->vectors + k * count;
        // A direction that has never moved has no size to be stretched to.
        bool moved = directions->variances[k] > 10 * NEGLIGIBLE * (double)count;
        double stretch = moved ? sqrt((1 + ridge) / (directions->variances[k] + ridge)) : 1;
        for (size_t i = 0; i < count; i++)
            predictor->model.kernel->add_scaled(predictor->scaling.matrix + i * moments->width,
                                                directions->inverse_spread[i] * vector[i] * stretch,
                                                vector, count);
    }
}

bool scaling_choose(struct predictor *predictor, const struct moments *moments, double ridge,
                    struct arena *arena)
{
    struct directions directions;
    if (!find_directions(&directions, moments, arena))
        return false;
    struct scaling *scaling = &predictor->scaling;
    scaling->identity = false;
    memcpy(scaling->center, moments->mean, moments->regressors * sizeof(double));
    memset(scaling->matrix, 0, (moments->regressors + 1) * moments->width * sizeof(double));
    choose_mixing(predictor, moments, &directions, ridge);
    for (size_t o = 0; o < predictor->model.outputs; o++)
        choose_base(predictor, moments, &directions, o);
    return true;
}
