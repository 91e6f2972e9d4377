// A view of consecutive rows of a plant's channels, oldest first.
//
// A row holds the inputs, the outputs, each output's residual, and a mark: 1 if it is fit to learn
// from. NaN is a missing value, and a gap is enough rows of NaN that no lag reaches across it.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

struct record {
    const double *rows;
    size_t count, stride;
};

static inline const double *record_row(const struct record *record, size_t index)
{
    return record->rows + index * record->stride;
}

static inline bool row_is_gap(const double *row, size_t stride)
{
    return isnan(row[stride - 1]);
}

static inline bool row_is_instructive(const double *row, size_t stride)
{
    return row[stride - 1] == 1;
}

// The last `count` rows, or all if there are fewer.
static inline struct record record_tail(const struct record *record, size_t count)
{
    count = count < record->count ? count : record->count;
    return (struct record){record_row(record, record->count - count), count, record->stride};
}
