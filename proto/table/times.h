// A table's time: which column holds it, its unit and zone, and the dates that go with it.
#pragma once

#include "proto/table/layout.h"

// The seconds in a unit such as "ms", or 0 if it is no unit of time.
double times_unit_s(const char *unit);
// The same for a column's unit, or for the end of a name such as "time_ms".
double times_column_unit_s(const struct table_column *column);
// The unit in which a number would be a Unix time of these years, or NULL.
const char *times_unix_unit(double stamp);
bool times_is_name(struct span name);

// The position of the column that plainly holds the time, or 0. In a wide table its values must
// also go one way.
size_t times_find(const struct preview *preview, const struct table_layout *layout);

// Whether a column of numbers holds dates or times of day, with the other half beside it.
bool times_is_numbered_half(const struct preview *preview, const struct table_layout *layout,
                            size_t position);

// Completes a column that holds dates or times. Fails if they could be read in two ways.
bool times_choose(const struct preview *preview, struct table_layout *layout, size_t index,
                  struct error *error);

// Fails if each time has a row for each of several series, which would pass for a coarse clock.
bool times_check_single_series(const struct preview *preview, const struct table_layout *layout,
                               struct error *error);
