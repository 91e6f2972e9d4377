// What a table holds, from one pass over all its columns or tags.
#pragma once

#include "clients/cli/base/arguments.h"
#include "clients/cli/input/spacing.h"
#include "clients/cli/input/timescale.h"

struct extent {
    uint64_t count;
    double low, high;
};

// The times of a wide table or of one tag, in their own unit.
struct timing {
    struct extent extent;
    struct spacing spacing;
    bool of_rows; // and not of a tag
    bool newest_first, directed;
    double *stamps; // that the spacing has not yet taken
    size_t held;
};

struct column_survey {
    struct table_column column;
    uint64_t rows; // with a value or without
    struct extent values;
    struct timing timing; // of a tag
};

// Zeroed, it is empty. Call survey_free in any case.
struct survey {
    struct table_outline outline;
    struct timescale scale;
    uint64_t rows;
    struct timing timing; // in long form only its extent
    struct column_survey *columns;
    size_t count, room;
};

// `sheet` may be NULL.
bool survey_take(struct survey *survey, const char *path, const char *sheet,
                 const struct arguments *arguments, struct error *error);
void survey_free(struct survey *survey);
