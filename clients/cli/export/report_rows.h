// The rows of a report: every one, or for a long record the least and greatest of each run.
//
// A list of rows travels as text. Its bytes are transposed, so that the first byte of every row
// comes first, which lets a column's alike bytes stand together. They are then deflated, and put in
// base64. clients/web/data/record.js reads that, and writes it for a live session.
#pragma once

#include "proto/base/error.h"
#include "proto/rpc/envelope.h"

// These bound a report's size.
enum { REPORT_MOST_ROWS = 200000, REPORT_MOST_VALUES = 6000000, REPORT_POINTS = 20000 };

// Starts as zero, with `width` set. The rows are doubles.
struct report_rows {
    size_t width, step;
    msgpack_sbuffer low, high; // `high` is empty if `step` is 1
    msgpack_sbuffer times;     // when narxd took each, or empty
    struct envelope reduced;   // takes over from `low` once the rows are too many
    bool failed;               // memory ran out
};

// How many rows of this width a report holds in full.
size_t report_rows_limit(size_t width);
void report_rows_add(struct report_rows *rows, const struct row_layout *layout,
                     const double *values, size_t count);
// Takes a packed reply to `results`, in full or reduced.
void report_rows_take(struct report_rows *rows, const msgpack_object *reply);
// Writes a map of `step`, `width`, `low`, and if they are not empty `high` and `times`.
void report_rows_write(struct report_rows *rows, const char *key, struct writer *writer);
void report_rows_free(struct report_rows *rows);
