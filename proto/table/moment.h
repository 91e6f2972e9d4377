// Dates and times of day as seconds. A time with no zone is taken as UTC.
#pragma once

#include "proto/table/span.h"
#include "proto/table/table.h"

enum { MOMENT_TEXT_SIZE = 64 };

// Reads one column. Zeroed but for `dates`, it is ready.
struct moment_reader {
    enum table_dates dates;      // for 01/02/2024; with TABLE_DATES_AUTO, whichever is a valid date
    char date[MOMENT_TEXT_SIZE]; // the last one read, which the next row usually repeats
    double date_s;               // its midnight; for bare times, the days that have passed
    double clock_s;
};

// Seconds since 1970, or for a bare time of day since the first row's midnight.
bool moment_read(struct moment_reader *reader, struct span text, double *seconds);
