// Where the wanted columns are, and how to read each: the header, names, units and decimal marks.
#pragma once

#include "proto/table/datetime.h"
#include "proto/table/grid.h"
#include "proto/table/roles.h"

// How one column's cells become numbers.
struct column_format {
    const char *label;              // for messages
    char mark;                      // the decimal mark
    bool mark_known;                // well enough to take the other mark as grouping thousands
    char unit[CELL_UNIT_LIMIT + 1]; // that follows each number
    struct moment_reader datetimes;
    size_t date_position; // of the column that has the dates for its times of day, or 0
    bool optional;        // the user did not ask for it, so its faults go unreported
};

struct table_layout {
    struct grid grid;
    bool pairs;           // lines of label:value; then `grid` holds only `first` and `rows`
    bool long_form;       // then the one column in use holds the values of all tags
    size_t header, units; // positions in the preview, or NO_LINE
    struct tag_roles roles;
    enum table_direction direction;
    // The `count` columns in use, and then any time that is not among them, in memory that the
    // caller provides.
    size_t count;
    size_t time; // the index of the column that is the time: `count`, or 0 for a stamp
    struct table_column *columns;
    struct column_format *formats;
};

static inline const struct table_column *layout_time(const struct table_layout *layout)
{
    return &layout->columns[layout->time];
}

void layout_name_column(struct table_column *column, struct span name);

// Gives the wanted values of a line of pairs, with an empty span for each that is absent. Returns
// how many were there, or SIZE_MAX if one was there twice.
size_t layout_pick_pairs(const struct table_layout *layout, struct span line, struct span *values);
// Gives a row's cells, or for pairs the wanted values, and returns how many.
size_t layout_split_row(const struct table_layout *layout, struct span line, struct span *cells);
// Where that puts a column's cell, from 1.
static inline size_t layout_place(const struct table_layout *layout, size_t index)
{
    return layout->pairs ? index + 1 : layout->columns[index].position;
}

// Quotes a cell, and ends the sentence with `problem`, `prefix` if any, and `cure`. Returns false.
bool layout_refuse_cell(struct line cell, const char *column, const char *problem,
                        const char *prefix, const char *cure, struct error *error);
