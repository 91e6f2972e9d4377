// Shorter and shuffled records made from a record.
#pragma once

#include "daemon/core/model/columns.h"
#include "proto/base/random.h"

// About how many rows the outputs take to change. Rows closer than this are not independent.
double record_correlation_time(const struct record *record, const struct lags *lags);

// The record if it has at most `rows`; else a copy of stretches from all along it, with gaps
// between them. Check the arena for failure.
struct record record_subsample(const struct record *record, const struct lags *lags, size_t rows,
                               struct arena *arena);

// The stretch of at most `rows` in which a channel moves most.
struct record record_most_excited(const struct record *record, size_t channel, size_t rows);

// Inputs like the record's that it never held: its own stretches, in random order. Each run starts
// with `lead` measured rows and goes on for `length` rows with no outputs. Check the arena for
// failure.
struct record record_shuffle(const struct record *record, const struct lags *lags, size_t rows,
                             size_t lead, size_t length, struct random *random,
                             struct arena *arena);
