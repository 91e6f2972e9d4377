// A model's run over rows of inputs and outputs, with the outputs to simulate unknown.
#pragma once

#include "daemon/core/model/composite.h"

// Fills in the unknown outputs of `count` rows, each from the rows before it. A missing input keeps
// its last value, and before the first row the plant rests at its first known values. False if
// memory ran out.
bool free_run(const struct composite *model, size_t outputs, double *rows, size_t count);
