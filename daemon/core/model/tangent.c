#include "daemon/core/model/tangent.h"

#include <string.h>

void tangent_init(struct tangent *tangent, const struct predictor *predictor, size_t columns,
                  struct arena *arena)
{
    size_t stride = kernel_padded(columns);
    *tangent = (struct tangent){stride, arena_doubles(arena, state_size(predictor) * stride),
                                arena_doubles(arena, predictor->lags.outputs * stride),
                                arena_doubles(arena, predictor->model.regressors)};
}

void tangent_clear(struct tangent *tangent, const struct predictor *predictor)
{
    memset(tangent->state, 0, state_size(predictor) * tangent->stride * sizeof(double));
}

// As advance_filters in state.c.
static void advance_filters(struct tangent *tangent, const struct predictor *predictor,
                            const ptrdiff_t *sources)
{
    const struct lags *lags = &predictor->lags;
    const struct kernel *kernel = predictor->model.kernel;
    size_t stride = tangent->stride, nearest = 0;
    double *filter = tangent->state + (predictor->first_filter - predictor->input_taps) * stride;
    for (size_t c = 0; c < lags->inputs + lags->outputs; nearest += lags->of[c++].count) {
        double share = 0.5;
        for (size_t k = 0; lags->of[c].count && k < lags->filters;
             k++, filter += stride, share /= 2) {
            kernel->scale(filter, 1 - share, filter, stride);
            if (c >= lags->inputs)
                kernel->add_scaled(filter, share,
                                   tangent->state + (nearest - predictor->input_taps) * stride,
                                   stride);
            else if (sources[nearest] != TANGENT_FIXED)
                filter[sources[nearest]] += share;
        }
    }
}

void tangent_step(struct tangent *tangent, struct predictor *predictor, const ptrdiff_t *sources)
{
    const struct lags *lags = &predictor->lags;
    size_t stride = tangent->stride, taps = predictor->input_taps;
    for (size_t o = 0; o < lags->outputs; o++) {
        double *slopes = tangent->outputs + o * stride;
        predictor_differentiate(predictor, o, NULL, tangent->by_raw);
        predictor->model.kernel->layer(tangent->state, tangent->by_raw + taps,
                                       predictor->model.regressors - taps, stride, ACTIVATION_NONE,
                                       slopes, NULL);
        for (size_t i = 0; i < taps; i++)
            if (sources[i] != TANGENT_FIXED)
                slopes[sources[i]] += tangent->by_raw[i];
    }
    if (lags->filters)
        advance_filters(tangent, predictor, sources);
    double *past = tangent->state;
    for (size_t o = 0; o < lags->outputs; o++) {
        size_t count = lags->of[lags->inputs + o].count;
        if (count == 0)
            continue;
        memmove(past + stride, past, (count - 1) * stride * sizeof *past);
        memcpy(past, tangent->outputs + o * stride, stride * sizeof *past);
        past += count * stride;
    }
}
