// Growing a network with state by the nodes that would most reduce its innovations.
//
// Random nodes seldom find a sharp, local bend such as friction's. So many are proposed, along each
// channel's own level too, and a few are chosen by forward selection on the likelihood's slopes.
#pragma once

#include "daemon/core/structure/likelihood.h"

// The model is linear, or of this shape: an mlp of one layer with a bypass. The new one starts out
// the same, with so many more nodes. With `only_if_promising` there is none unless those pass a
// score test, which spares a linear plant the training.
struct state_model growth_add_nodes(struct likelihood *likelihood, const struct state_model *model,
                                    const struct model_shape *shape, size_t count,
                                    bool only_if_promising);
