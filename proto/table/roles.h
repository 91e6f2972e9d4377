// Long form, where each line holds a time, a tag and a value: which column plays which role.
#pragma once

#include "proto/table/grid.h"

enum { TAG_PART_LIMIT = 16 };

// Positions from 1, or 0 for none.
struct tag_roles {
    size_t value, quality, validity, unit;
    // The columns that tell the series apart, with the likeliest tag first.
    size_t parts[TAG_PART_LIMIT], part_count;
    bool declared; // the header's words leave no doubt that it is long form
};

bool roles_is_value_name(const struct table_options *options, struct span name);

// Whether `count` names, which may be none, head a table in long form whose time is in the column
// at position `time`. With no `grid`, the names alone decide.
bool roles_find(const struct table_options *options, const struct span *names, size_t count,
                const struct grid *grid, size_t time, struct tag_roles *roles);
