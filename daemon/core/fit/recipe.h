// Everything about a model that training does not decide, and the ways in which a search varies it.
#pragma once

#include "daemon/core/fit/fitter.h"

struct recipe {
    struct lags lags;
    enum family family;
    size_t size; // nodes, or the most terms; 0 keeps the task's shape
    double blur; // see scaling_choose
    double regularization, spread;
    double outer_penalty; // see objective_regularize
};

// Which of a recipe's members the task leaves open.
struct freedom {
    bool size, regularization, nodes;
};

struct freedom recipe_freedom(const struct fit_task *task, enum family family);
// The recipe to use where nothing is searched for.
struct recipe recipe_default(const struct fitter *fitter, enum family family);
// Changes one open member by a step, or sometimes nothing.
void recipe_change(const struct fit_task *task, struct recipe *recipe, struct random *random);
bool recipe_equal(const struct recipe *a, const struct recipe *b);

// Of the model that it starts as, which for a polynomial has every term.
size_t recipe_parameters(const struct fitter *fitter, const struct recipe *recipe);
// Whether its lags are usable and its model is within the limits.
bool recipe_is_allowed(const struct fitter *fitter, const struct recipe *recipe);
// Doubles the nodes of a recipe, and returns a network of that size which starts out as `model`.
// NULL if the size is not open, that one is not allowed, or memory ran out.
struct predictor *recipe_grow(struct fitter *fitter, struct recipe *recipe,
                              struct predictor *model);
// A new model at a random start, scaled for the sample. NULL if memory ran out.
struct predictor *recipe_start(struct fitter *fitter, const struct recipe *recipe);
