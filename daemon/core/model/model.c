#include "daemon/core/model/model.h"

#include "daemon/core/model/fuzzy.h"
#include "daemon/core/model/higher_order.h"
#include "daemon/core/model/mlp.h"
#include "daemon/core/model/polynomial.h"
#include "daemon/core/model/rbf.h"

static const struct model_family *const families[] = {
    [FAMILY_MLP] = &mlp_family,
    [FAMILY_LINEAR] = &mlp_family,
    [FAMILY_POLYNOMIAL] = &polynomial_family,
    [FAMILY_RBF] = &rbf_family,
    [FAMILY_HIGHER_ORDER] = &higher_order_family,
    [FAMILY_NEURO_FUZZY] = &fuzzy_family,
};

const struct model_family *model_family_of(enum family family)
{
    return families[family];
}

size_t model_count_parameters(const struct model_shape *shape, size_t regressors, size_t outputs)
{
    return families[shape->family]->count(shape, regressors, outputs);
}

bool model_init(struct model *model, const struct model_shape *shape, size_t regressors,
                size_t outputs, const struct kernel *kernel, struct arena *arena)
{
    *model = (struct model){.shape = *shape,
                            .family = families[shape->family],
                            .kernel = kernel,
                            .regressors = regressors,
                            .outputs = outputs,
                            .parameters = model_count_parameters(shape, regressors, outputs)};
    model->about = arena_take(arena, model->parameters, sizeof *model->about);
    if (model->about)
        model->family->prepare(model, arena);
    return !arena->failed;
}

void model_list_weights(const struct model *model, const double *weights, double *listed)
{
    for (size_t i = 0; i < model->parameters; i++)
        listed[model->about[i].listed] = weights[i];
}

void model_place_weights(const struct model *model, const double *listed, double *weights)
{
    for (size_t i = 0; i < model->parameters; i++)
        weights[i] = listed[model->about[i].listed];
}
