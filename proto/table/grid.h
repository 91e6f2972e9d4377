// The grid of a table, worked out from its first lines: its separator, what each column holds, and
// where the data start.
#pragma once

#include "proto/table/cell.h"
#include "proto/table/lines.h"
#include "proto/table/types.h"

#define NO_LINE SIZE_MAX

// The first lines that are not blank, from which the layout is worked out.
struct preview {
    const struct table_options *options;
    const struct line *lines;
    size_t count;
    struct span *cells; // scratch for split_cells
    bool is_file;       // and not a running rig, so that it may be in long form
};

struct grid {
    char separator;
    size_t width;                   // the usual number of cells
    size_t least_width, most_width; // of a row: its cells, and those up to its last filled one
    size_t value_width;             // up to the last column of numbers
    bool ends_in_text;              // the last column holds text, which may hold separators

    // Positions in the preview.
    size_t named;    // a line that holds every wanted name, or NO_LINE
    size_t first;    // the first row
    size_t body_end; // after the longest run of rows
    size_t rows;     // in that run

    unsigned char kinds[TABLE_COLUMN_LIMIT + 1]; // each column's usual enum cell_kind
};

// Leaves `rows` at 0 if the preview holds no table. False if memory ran out.
bool grid_find(const struct preview *preview, struct grid *grid);

// How a line's cells compare with the grid.
struct grid_match {
    size_t values;    // numbers or times where they belong
    size_t dashes;    // which may mark missing values, or be a rule or a row of units
    size_t words;     // text where a number or a time belongs
    size_t strays;    // anything else out of place
    bool right_width; // it has a row's width
    bool labelled;    // it starts with a word where rows do not, as in "Mean,1.5,2.5"
};

struct grid_match grid_match(const struct grid *grid, const struct span *cells, size_t count);

// Cuts a possible header into names, or gives 0 if they would not line up with the columns.
size_t grid_split_header(const struct grid *grid, struct span line, struct span *cells);

bool grid_is_comment(struct span line, char separator);
