// One column of a preview: its cells, its heading, and whether its values rise or fall.
#pragma once

#include "proto/table/layout.h"

// Steps in the main direction for each one against it, in a column that goes one way.
enum { ONE_WAY_MAJORITY = 4 };
// A time or a counter is sought in this many first columns, and in the last.
enum { TIME_SEARCH_COLUMNS = 32 };

struct column_stats {
    size_t read, dated, clocked; // cells: all, with a date, and with a time other than midnight
    size_t rises, falls;
    size_t even_steps; // changes that are nearly the same as the first one that came twice
    double low, high;
    struct line first;
};

// With no `reader` the cells are taken as numbers.
struct column_stats column_stats(const struct preview *preview, const struct table_layout *layout,
                                 size_t position, struct moment_reader *reader);
// The order of the rows if the column is their time, or TABLE_DIRECTION_AUTO if it goes both ways.
enum table_direction column_direction(struct column_stats stats);
bool column_is_even(struct column_stats stats);

// The position after this one that may hold a time or a counter, or 0.
size_t column_next_position(const struct table_layout *layout, size_t position);
// False if the cell is empty.
bool column_cell(const struct preview *preview, const struct table_layout *layout, size_t line,
                 size_t position, struct span *cell);
struct table_column column_heading(const struct preview *preview, const struct table_layout *layout,
                                   size_t position);
bool column_is_wanted(const struct preview *preview, const struct table_layout *layout,
                      size_t position);
