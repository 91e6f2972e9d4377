// A view of consecutive rows of a plant's channels, oldest first.
//
// A row starts with the inputs, the outputs and each output's residual. NaN is a missing value, and
// a gap is enough rows of NaN that no lag reaches across it.
#pragma once

#include <stddef.h>

struct record {
    const double *rows;
    size_t count, stride;
};

static inline const double *record_row(const struct record *record, size_t index)
{
    return record->rows + index * record->stride;
}

// The last `count` rows, or all if there are fewer.
static inline struct record record_tail(const struct record *record, size_t count)
{
    count = count < record->count ? count : record->count;
    return (struct record){record_row(record, record->count - count), count, record->stride};
}
