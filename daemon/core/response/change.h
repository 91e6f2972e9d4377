// Finding where a plant changed within a record, since a fit across that place is of neither plant.
#pragma once

#include "daemon/core/structure/likelihood.h"

// For a model that was fitted to the whole record. Returns how many of the latest rows other
// weights would suit far better, or 0.
size_t change_find(struct likelihood *likelihood, const struct state_model *model);
