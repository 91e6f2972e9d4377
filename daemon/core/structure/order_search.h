// The linear half of the search for a model with state: its order, delays and noises.
#pragma once

#include "daemon/core/structure/state_task.h"

// The orders come from a fixed, rising list, and `index` is a place in it.
enum { ORDER_COUNT = 8 };

struct order_search {
    const struct state_task *task;
    const struct series *series; // of the likelihood's record
    struct likelihood likelihood;
    struct state_model models[ORDER_COUNT]; // the best model of each order that was tried
    size_t best;
};

// The lags of one order, with the least delays.
struct lags order_lags(const struct state_task *task, size_t index);
// The furthest lag that a quick estimate of the delays calls for.
size_t order_span(const struct state_task *task);
bool order_allows(const struct order_search *search, const struct lags *lags,
                  const struct model_shape *shape);

// Tries ever higher orders until they stop helping, and refines the best. The caller frees the
// models.
void order_search_run(struct order_search *search);

// Fits the weights and the noises in turn, for up to so many rounds.
void order_train(struct order_search *search, struct state_model *model, size_t rounds,
                 size_t iterations, double noise_step);
// Moves each input's delay for as long as that helps.
void order_refine_delays(struct order_search *search, struct state_model *model);
