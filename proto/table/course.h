// How one column's values run through the first rows of a table.
#pragma once

#include "proto/table/layout.h"

// Steps in the main direction for each one against it, in a column that goes one way.
enum { ONE_WAY_MAJORITY = 4 };
// A time or a counter is sought in this many first columns, and in the last.
enum { COURSE_REACH = 32 };

struct course {
    size_t read, dated, clocked; // cells: all, with a date, and with a time other than midnight
    size_t rises, falls;
    size_t even_steps; // changes that are nearly the same as the first one that came twice
    double low, high;
    struct line first;
};

// With no `reader` the cells are taken as numbers.
struct course course_follow(const struct window *window, const struct layout *layout,
                            size_t position, struct moment_reader *reader);
// The order of the rows if the column is their time, or TABLE_DIRECTION_AUTO if it goes both ways.
enum table_direction course_direction(struct course course);
bool course_is_even(struct course course);

// The position after this one that may hold a time or a counter, or 0.
size_t course_next_position(const struct layout *layout, size_t position);
// False if the cell is empty.
bool course_cell(const struct window *window, const struct layout *layout, size_t line,
                 size_t position, struct span *cell);
struct table_column course_column(const struct window *window, const struct layout *layout,
                                  size_t position);
bool course_is_wanted(const struct window *window, const struct layout *layout, size_t position);
