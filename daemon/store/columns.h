// Tables of doubles, packed column by column without losing a bit. A column that is constant, rises
// evenly, or is the difference of the two before it takes no room for each row. That halves a
// table of results.
#pragma once

#include <stdbool.h>

#include "daemon/store/buffer.h"

// The value in row r and column c is values[r * row_stride + c * column_stride].
struct table_view {
    const double *values;
    size_t rows, columns, row_stride, column_stride;
};

// Replaces what `packed` holds. False if memory ran out.
bool columns_pack(const struct table_view *table, msgpack_sbuffer *packed);
// Fills `values` one column after another. False unless `packed` holds a table of this size.
bool columns_unpack(const msgpack_sbuffer *packed, size_t rows, size_t columns, double *values);
