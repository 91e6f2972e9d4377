// Dates and times of day as seconds. A time with no zone is taken as UTC.
#pragma once

#include "proto/base/span.h"
#include "proto/table/types.h"

enum { DATETIME_TEXT_SIZE = 64, HOUR_S = 3600, HALF_DAY_S = 12 * HOUR_S, DAY_S = 24 * HOUR_S };

// Reads one column. Zeroed but for its first five members, it is ready.
struct moment_reader {
    enum table_dates dates; // for 01/02/2024; with TABLE_DATES_AUTO, whichever is a valid date
    bool dotted_clock;      // 09.01.00 is a time of day, although it could be a date
    double zone_s;          // ahead of UTC, for a time that gives no zone itself
    bool minutes_first;     // 01:30 is 90 s
    bool day_fractions;     // each time is a share of its day, as in a spreadsheet

    char date[DATETIME_TEXT_SIZE]; // the last one read, which the next row usually repeats
    double date_s;                 // its midnight; for bare times, the days that have passed
    double clock_s;
    bool dated; // the last text began with a date
};

// Seconds since 1970, or for a bare time of day since the first row's midnight.
bool moment_read(struct moment_reader *reader, struct span text, double *seconds);
// Takes the date for the bare times that follow. It may also be a number: 20240131, or a
// spreadsheet's 45322. False if it is no date.
bool datetime_set_date(struct moment_reader *reader, struct span text);

// Finds "UTC", or an offset such as "GMT+02:00" or "UTC-5", in a heading. One that follows a
// digit is passed over, as it belongs to some other time.
bool datetime_find_zone(struct span text, double *zone_s);
