// Making rows from the entries of a table in long form, whatever their order.
//
// The tag with the most values leads: its times are the rows', unless they are uneven. Any other
// value goes to the nearest row, and where the leader is silent, rows go on at its usual step.
#pragma once

#include "clients/cli/input/timeline.h"

struct tag_series;

// Zeroed but for its first three members, it is empty.
struct pivot {
    size_t count;  // of the wanted columns
    bool dense;    // there is a row for each step, and each tag holds its value
    size_t inputs; // the first tags, which hold their values in any case
    struct tag_series *tags;
    size_t last_column;
    bool interleaved; // and not a block for each tag
};

bool pivot_take(struct pivot *pivot, const struct table_entry *entry, struct error *error);
// Gives all rows to a timeline that has begun.
bool pivot_finish(struct pivot *pivot, struct timeline *timeline, struct error *error);
void pivot_free(struct pivot *pivot);
