// How much of an output's movement each input accounts for.
#pragma once

#include "daemon/core/response/local.h"

// The model runs freely over a record of the session's channels, a stretch at a time. An input's
// part is the mean square of what holding it at its mean would change, and the last part is that of
// the run's error. Fills each one's share of their sum, or NaN. False if the arena ran out of
// memory.
bool shares_measure(double *shares, const struct local_model *local, const struct record *record,
                    struct arena *arena);

// For a model with no samples: random steps over each input's range, from rest at the point. It is
// empty if a range is unknown.
struct record shares_make_record(const struct local_model *local, const struct local_place *place,
                                 size_t stride, struct arena *arena);
