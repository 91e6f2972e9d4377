// How rows are spaced in time: their direction, their usual step, their gaps, and the even times
// that rounded stamps stand for. Each row is `width` numbers, and starts with its stamp.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool spacing_is_newest_first(const double *rows, size_t count, size_t width);

// What the long changes of stamp come of.
enum spacing_jumps {
    JUMPS_UNKNOWN, // the rows came too few at a time
    JUMPS_OF_LOST_ROWS,
    JUMPS_OF_LATE_STAMPS, // the rows are even, but were stamped as they arrived
    JUMPS_OF_UNEVEN_ROWS,
};

// Zeroed, it has seen no rows.
struct spacing {
    double step;   // or 0 while unknown
    double weight; // the rows that it rests on
    double tick;   // the longest change of stamp that is no gap
    uint64_t gaps, setbacks;
    bool live;    // the next rows may be too few to tell how fast the rig runs
    bool rounded; // so coarsely that rows would seem repeated or lost
    enum spacing_jumps jumps;

    double doubled_hour; // the start of an hour, and no more, whose stamps each came twice; or 0

    // The stamps in a row that came twice, those of them with other values, and the first.
    size_t doubled, unlike;
    double doubled_from;
    size_t repeats; // the rows so far with the last stamp
    double last_stamp, last_time;
};

// Sets `jumps` for the rows that spacing_take gets next. Late stamps give way to even times.
void spacing_explain_jumps(struct spacing *spacing, double *rows, size_t count, size_t width);
// Takes the next rows, oldest first. If their stamps are rounded, it puts the times in their place.
void spacing_take(struct spacing *spacing, double *rows, size_t count, size_t width);
// The rows missing between two such times: INFINITY if the second is earlier.
double spacing_count_lost(const struct spacing *spacing, double change);
// Whether gaps are too common among that many rows to be losses from a record kept by the clock.
bool spacing_is_irregular(const struct spacing *spacing, size_t rows);
