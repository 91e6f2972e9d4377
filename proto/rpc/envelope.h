// Results reduced for a plot: each point holds the least and greatest value of every column over a
// run of rows, so that no spike is lost however many rows share a pixel.
#pragma once

#include "proto/rpc/result.h"
#include "proto/value/writer.h"

struct envelope {
    struct row_layout layout;
    size_t width;    // of a row, which may have further columns after the layout's
    size_t capacity; // in points
    size_t step;     // rows in a point
    bool whole;      // when full, pairs of points merge; otherwise the oldest goes
    size_t begun;    // points so far, the ones that went included
    size_t filled;   // rows in the newest point
    size_t written;  // points that envelope_write_ranges has given in full
    double *points;
};

// Each is false if memory ran out.
// The latest `span` rows, in about `points` points. A wide row gets fewer, which bounds the memory.
bool envelope_of_latest(struct envelope *envelope, const struct row_layout *layout, size_t width,
                        size_t span, size_t points);
// Every row, in `points` points at most.
bool envelope_of_all(struct envelope *envelope, const struct row_layout *layout, size_t width,
                     size_t points);
// Every row, in points long enough for envelope_write_errors to be smooth.
bool envelope_of_errors(struct envelope *envelope, const struct row_layout *layout, size_t width);
void envelope_free(struct envelope *envelope);
size_t envelope_bytes(const struct envelope *envelope);

// `rows` are doubles, and need not be aligned.
void envelope_add(struct envelope *envelope, const void *rows, size_t count);

// The least of each column, then the greatest. An empty range runs from +infinity to -infinity.
const double *envelope_point(const struct envelope *envelope, size_t index);

// Adds `step`, and the rows `low` and `high` of the points that are new or have grown since the
// last call, to the open map. `high` is left out if `step` is 1. Its flags are those of any row.
void envelope_write_ranges(struct envelope *envelope, struct writer *writer);
// Adds `seq`, where each point ends, and `rmse`, a list like it for each output, to the open map.
void envelope_write_errors(const struct envelope *envelope, struct writer *writer);
