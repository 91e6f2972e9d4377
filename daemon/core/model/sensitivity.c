#include "daemon/core/model/sensitivity.h"

#include <string.h>

void sensitivity_init(struct sensitivity *sensitivity, const struct predictor *predictor,
                      size_t output, struct arena *arena)
{
    const struct lags *lags = &predictor->lags;
    size_t first = predictor->input_taps, order = lags->of[lags->inputs + output].count;
    size_t stride = kernel_padded(predictor->model.parameters);
    for (size_t o = 0; o < output; o++)
        first += lags->of[lags->inputs + o].count;
    *sensitivity = (struct sensitivity){output,
                                        first,
                                        order,
                                        stride,
                                        .rows = arena_doubles(arena, (order + 1) * stride),
                                        .by_raw = arena_doubles(arena, predictor->model.regressors),
                                        .direct = arena_doubles(arena, stride)};
}

void sensitivity_clear(struct sensitivity *sensitivity)
{
    memset(sensitivity->rows, 0, (sensitivity->order + 1) * sensitivity->stride * sizeof(double));
}

void sensitivity_gradient(struct sensitivity *sensitivity, struct predictor *predictor, double *psi)
{
    const struct model *model = &predictor->model;
    predictor_differentiate(predictor, sensitivity->output, sensitivity->direct,
                            sensitivity->by_raw);
    model->kernel->layer(sensitivity->rows, sensitivity->by_raw + sensitivity->first_regressor,
                         sensitivity->order, sensitivity->stride, ACTIVATION_NONE, psi, NULL);
    model->kernel->add_scaled(psi, 1, sensitivity->direct, model->parameters);
}

void sensitivity_advance(struct sensitivity *sensitivity, const struct predictor *predictor,
                         const double *psi, const double *gain)
{
    const struct kernel *kernel = predictor->model.kernel;
    size_t order = sensitivity->order, stride = sensitivity->stride;
    double *rows = sensitivity->rows, *load = rows + order * stride;
    if (order == 0)
        return;
    for (size_t i = order; i-- > 1;)
        kernel->combine(rows + i * stride, 1, rows + (i - 1) * stride, gain ? -gain[i] : 0, psi,
                        stride);
    kernel->scale(rows, gain ? 1 - gain[0] : 1, psi, stride);
    kernel->combine(load, predictor->observer.load_memory, load, gain ? -gain[order] : 0, psi,
                    stride);
}
