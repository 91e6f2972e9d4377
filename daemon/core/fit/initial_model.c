#include "daemon/core/fit/initial_model.h"

#include <string.h>

#include "daemon/core/fit/terms.h"
#include "daemon/core/model/scaling.h"

// Without a bypass the scaling must not add a linear model of its own.
static void drop_base(struct predictor *predictor, const struct moments *moments)
{
    for (size_t column = moments->regressors; column < moments->width; column++) {
        for (size_t i = 0; i < moments->regressors; i++)
            predictor->scaling.matrix[i * moments->width + column] = 0;
        double *gain = &predictor->scaling.gain[column - moments->regressors];
        *gain = fmax(*gain, sqrt(moments->covariance[column * moments->width + column]));
    }
}

static bool choose_scaling(struct fitter *fitter, struct predictor *predictor, double ridge)
{
    const struct model_shape *shape = &predictor->model.shape;
    struct arena arena = {0};
    struct moments moments;
    bool chosen = moments_measure(&moments, predictor, &fitter->subsample, NULL, &arena);
    if (chosen && is_sparse_polynomial(shape))
        terms_scale(predictor, &moments);
    else if (chosen)
        chosen = scaling_choose(predictor, &moments, ridge, &arena);
    if (chosen && shape_has_nodes(shape) && !shape->bypass)
        drop_base(predictor, &moments);
    double width = (double)(predictor->model.regressors + predictor->model.outputs);
    budget_spend(&fitter->budget, (double)fitter->subsample.count * width * (150 + 3 * width));
    arena_free(&arena);
    return chosen;
}

struct predictor *initial_model_create(struct fitter *fitter, const struct hyperparameters *hyper)
{
    const struct fit_task *task = fitter->task;
    struct model_shape shape = hyperparameters_shape(fitter, hyper);
    struct predictor *predictor = task->start
                                      ? predictor_copy(task->start->parts[0])
                                      : predictor_create(&hyper->lags, &shape, task->kernel);
    fitter->result->starts++;
    if (predictor && task->start) {
        predictor->observer = (struct observer){0};
        predictor->first_output = 0;
        return predictor;
    }
    if (!predictor || (task->scaled && !choose_scaling(fitter, predictor, hyper->ridge))) {
        predictor_free(predictor);
        fitter->arena.failed = true;
        return NULL;
    }
    if (shape.family == FAMILY_POLYNOMIAL && shape.terms.automatic)
        return terms_select(fitter, predictor, hyper->size);
    const struct model *model = &predictor->model;
    model->family->start(model, &fitter->random, predictor->weights);
    // A Gaussian's thresholds are its sharpness; its centre stays among the data.
    bool gaussian = shape.family == FAMILY_RBF || shape.family == FAMILY_NEURO_FUZZY;
    for (size_t i = 0; i < model->parameters; i++)
        if (model->about[i].role == PARAMETER_INNER && (!gaussian || model->about[i].threshold))
            predictor->weights[i] *= hyper->spread;
    return predictor;
}

struct predictor *initial_model_double(struct fitter *fitter, struct hyperparameters *hyper,
                                       struct predictor *model)
{
    const struct model *old = &model->model;
    size_t nodes = hyper->size;
    hyper->size *= 2;
    if (hyper->family != FAMILY_MLP || !nodes || !hyperparameters_are_allowed(fitter, hyper))
        return NULL;
    struct model_shape shape = hyperparameters_shape(fitter, hyper);
    struct predictor *grown = predictor_reshape(model, &shape);
    fitter->arena.failed |= !grown;
    if (!grown)
        return NULL;
    grown->model.family->start(&grown->model, &fitter->random, grown->weights);
    // As listed: each node's weights, then for each output those on the nodes and the rest.
    double *from = model->by_weights, *to = grown->by_weights;
    size_t inner = nodes * (old->regressors + 1);
    size_t rest = (old->parameters - inner) / old->outputs - nodes;
    model_list_weights(old, model->weights, from);
    model_list_weights(&grown->model, grown->weights, to);
    memcpy(to, from, inner * sizeof *to);
    from += inner;
    to += 2 * inner;
    for (size_t o = 0; o < old->outputs; o++, from += nodes + rest, to += 2 * nodes + rest) {
        memcpy(to, from, nodes * sizeof *to);
        memset(to + nodes, 0, nodes * sizeof *to);
        memcpy(to + 2 * nodes, from + nodes, rest * sizeof *to);
    }
    model_place_weights(&grown->model, grown->by_weights, grown->weights);
    return grown;
}
