// What one unit of a column of times is in seconds.
#pragma once

#include "clients/cli/output/print.h"
#include "proto/table/table.h"

extern const char *const timescale_names[]; // for --time-unit

struct timescale {
    double unit_s;
    bool known;            // or else seconds are assumed
    const char *unix_unit; // the unit, if the size of the numbers showed them to be Unix times
};

// `given` is a unit's name or NULL, and `stamp` any of the column's values.
struct timescale timescale_find(const struct table_column *column, const char *given, double stamp);
double timescale_seconds(const struct timescale *scale, double stamp);
// Whether they look like the days of this century, as spreadsheets or MATLAB count them.
bool timescale_is_like_days(double stamp, double step);
// A stamp as a date and time if it is one, and else in seconds.
struct phrase timescale_phrase(const struct timescale *scale, const struct table_column *column,
                               double stamp);
