// A record's inputs and one output as whole columns, for regressions that need no gaps.
#pragma once

#include "daemon/core/base/arena.h"
#include "daemon/core/kernel/kernel.h"
#include "daemon/core/model/lags.h"
#include "daemon/core/model/record.h"

// A column can be read this far before its start, where it is 0. A lag is thus a pointer.
enum { SERIES_LEAD = LAG_LIMIT + 64 };

// Missing values are interpolated, and each column has its first value subtracted.
struct series {
    const struct kernel *kernel;
    size_t inputs, count;
    size_t measured;                // rows where the output was not missing
    double *columns[CHANNEL_LIMIT]; // the inputs, then the output
    double origins[CHANNEL_LIMIT];
    double *ones;
};

// False if the arena ran out of memory.
bool series_take(struct series *series, const struct record *record, size_t inputs, size_t output,
                 const struct kernel *kernel, struct arena *arena);
// A column of zeros with that lead, or NULL.
double *series_new_column(const struct series *series, struct arena *arena);
double series_mean(const struct series *series, const double *column);
