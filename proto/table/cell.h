// What one cell holds: a number in any common spelling, a missing-value mark, a time, or text.
#pragma once

#include "proto/base/span.h"

enum cell_kind {
    CELL_EMPTY,
    CELL_MISSING, // a mark such as NaN or #N/A
    CELL_SWITCH,  // true or false, on or off
    CELL_NUMBER,
    CELL_TIME,
    CELL_TEXT,
    CELL_KIND_COUNT
};

enum { CELL_UNIT_LIMIT = 8 };

struct cell {
    enum cell_kind kind;
    double value;     // of a number or a switch, otherwise NaN
    char mark;        // the decimal mark that the number shows to be in use, or 0
    bool ambiguous;   // like 1,234
    struct span unit; // after the number, as in "23.5 V"
};

// `mark` is the decimal mark, for a number that could be read either way.
struct cell cell_read(struct span text, char mark);
