// Turning each line of a table with a known layout into a row, a notice, or both.
#pragma once

#include "proto/table/layout.h"

struct rows {
    const struct table_options *options;
    const struct table_handler *handler;
    struct table_layout *layout;
    struct span *cells; // scratch for split_cells
    double *values, *unknowns;
    double missing;     // the options' mark as a number, or NaN
    struct span header; // to know it when it comes again
    struct span label;  // of the first row

    // Lines since the last row. They count as samples, or as a gap, only if data follow them.
    uint64_t waiting, first_empty_line;
    bool started, interrupted, restarted;
    bool opc_codes; // in long form, the qualities are classic OPC's
};

bool rows_take(struct rows *rows, const struct line *line, struct error *error);
// The value of one column, among the `count` cells that a line has been split into.
double rows_convert(const struct rows *rows, size_t column, size_t count, uint64_t line);
// Reports empty rows below the data.
void rows_finish(const struct rows *rows);
// Reports a line, quoting it after `reason`.
void rows_report(const struct rows *rows, enum table_problem problem, const struct line *line,
                 const char *reason);
