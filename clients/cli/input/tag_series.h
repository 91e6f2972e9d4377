// One tag's entries in long form: they come in any order, and leave in the order of their times.
#pragma once

#include "clients/cli/input/row_buffer.h"
#include "clients/cli/input/spacing.h"

// Zeroed, it has no entries.
struct tag_series {
    struct row_buffer buffer;
    struct spacing spacing;
    uint64_t count, rises, falls;
    double first_time, last_time; // as they came
    double offset;                // added to each time as it leaves
    double turn;                  // the last time before they first changed direction
    int64_t crossings;            // as row_buffer_sort counts them
    bool regular;                 // logged by the clock, and not on change

    uint64_t placed, crowded_out;
    double value, value_time; // of the last entry to leave
};

bool tag_series_add(struct tag_series *tag, double time, double value, struct error *error);
// Makes the entries ready to leave.
bool tag_series_rewind(struct tag_series *tag, struct error *error);
// Whether two stretches of its entries claim the same times.
bool tag_series_overlaps(const struct tag_series *tag);

// INFINITY at the end.
double tag_series_next_time(const struct tag_series *tag);
// Takes the next entry if it is within `reach` of this row, and any more that are not past it.
bool tag_series_take(struct tag_series *tag, double row_time, double reach, double *value,
                     struct error *error);
