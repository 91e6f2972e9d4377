// Where the wanted columns are, and how to read each: the header, names, units and decimal marks.
#pragma once

#include "proto/table/moment.h"
#include "proto/table/shape.h"

// How one wanted column's cells become numbers.
struct column_format {
    char mark;                      // the decimal mark
    bool mark_known;                // well enough to take the other mark as grouping thousands
    char unit[CELL_UNIT_LIMIT + 1]; // that follows each number
    struct moment_reader moments;
};

struct layout {
    struct shape shape;
    bool pairs;           // lines of label:value; then `shape` holds only `first` and `rows`
    size_t header, units; // positions in the window, or NO_LINE
    // One entry for each wanted column, in memory that the caller provides.
    struct table_column *columns;
    struct column_format *formats;
};

// On failure `shape.rows` still tells how many rows were found.
bool layout_find(const struct window *window, struct layout *layout, struct error *error);

// Gives the wanted values of a line of pairs, with an empty span for each that is absent. Returns
// how many were there, or SIZE_MAX if one was there twice.
size_t layout_pick_pairs(const struct layout *layout, size_t count, struct span line,
                         struct span *values);
