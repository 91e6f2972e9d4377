// A record's channels taken one at a time: their statistics, and a record of one output.
#pragma once

#include "daemon/core/base/arena.h"
#include "daemon/core/model/lags.h"
#include "daemon/core/model/record.h"

struct extent {
    double low, high; // infinite and crossed for a channel with no values
};

struct extent record_extent(const struct record *record, size_t channel);

struct level {
    double mean, spread; // the standard deviation
};

struct level record_level(const struct record *record, size_t channel);

// A copy with the inputs and only one output. Check the arena for failure.
struct record record_of_output(const struct record *record, const struct lags *lags, size_t output,
                               struct arena *arena);
