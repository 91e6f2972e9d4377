// Results as the rows of --out.
#pragma once

#include "clients/cli/output/csv.h"
#include "proto/rpc/result.h"

// The cells of the header and of one row, without the row's end.
void results_csv_header(struct csv *out, const struct row_layout *layout,
                        const char *const *columns);
void results_csv_row(struct csv *out, const struct row_layout *layout, const double *row);
// "" for a state that this release does not know.
const char *state_name(double state);
