#include "daemon/core/model/columns.h"

#include <string.h>

struct extent record_extent(const struct record *record, size_t channel)
{
    struct extent extent = {INFINITY, -INFINITY};
    for (size_t t = 0; t < record->count; t++) {
        double value = record_row(record, t)[channel];
        extent.low = value < extent.low ? value : extent.low;
        extent.high = value > extent.high ? value : extent.high;
    }
    return extent;
}

struct level record_level(const struct record *record, size_t channel)
{
    double mean = 0, squares = 0, known = 0;
    for (size_t t = 0; t < record->count; t++) {
        double value = record_row(record, t)[channel], offset = value - mean;
        if (isnan(value))
            continue;
        mean += offset / ++known;
        squares += offset * (value - mean);
    }
    return (struct level){mean, known > 0 ? sqrt(squares / known) : 0};
}

struct record record_of_output(const struct record *record, const struct lags *lags, size_t output,
                               struct arena *arena)
{
    size_t inputs = lags->inputs, stride = inputs + 3;
    double *rows = arena_doubles(arena, record->count * stride);
    for (size_t t = 0; rows && t < record->count; t++) {
        const double *row = record_row(record, t);
        double *own = memcpy(rows + t * stride, row, inputs * sizeof *row);
        own[inputs] = row[inputs + output];
        own[inputs + 1] = row[inputs + lags->outputs + output];
        own[inputs + 2] = row[record->stride - 1];
    }
    return (struct record){rows, record->count, stride};
}
