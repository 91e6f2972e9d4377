// What the reader of tables takes and gives: options, columns, notices and the handler.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/base/error.h"
#include "proto/rpc/result.h"

enum { TABLE_LINE_LIMIT = 256 * 1024, TABLE_COLUMN_LIMIT = 4096 };

enum table_order {
    TABLE_BY_NAME,      // names need a header or labels
    TABLE_IN_ORDER,     // with no header, rows of exactly the wanted columns will do
    TABLE_ALWAYS_ORDER, // the same, and text that holds none of the names is not a header
};

enum table_decimal { TABLE_DECIMAL_AUTO, TABLE_DECIMAL_POINT, TABLE_DECIMAL_COMMA };
enum table_dates { TABLE_DATES_AUTO, TABLE_DAY_FIRST, TABLE_MONTH_FIRST };
enum table_direction { TABLE_DIRECTION_AUTO, TABLE_OLDEST_FIRST, TABLE_NEWEST_FIRST };
enum table_stamp { TABLE_UNSTAMPED, TABLE_COUNTER, TABLE_TIME };
// The values as users write them. Each list ends in NULL.
extern const char *const table_decimal_names[];
extern const char *const table_dates_names[];
extern const char *const table_direction_names[];

// Zero gives each default. The strings must outlive the reader.
struct table_options {
    const char *const *names; // the wanted columns: names, or positions from 1; none for all
    size_t count;
    enum table_order order;
    enum table_decimal decimal;
    enum table_dates dates;
    const char *missing;       // one more mark for a missing value, such as "-9999"
    bool cut_start;            // reading may begin in the middle of a line, as on a serial device
    bool cut_end;              // and end in the middle of one
    bool patient;              // look for the data in the first 4 MiB, not 32 KiB
    const char *option_prefix; // before "decimal" and "dates" in messages, such as "--"
    enum table_stamp stamp;    // what the first wanted column is
    bool find_time;            // also if it is not wanted
    const char *tag_column;    // in long form, the only one that tells the series apart
    const char *value_column;  // and the one that holds their values
    enum table_direction direction; // of a wide table's rows
};

struct table_column {
    char name[CHANNEL_NAME_SIZE]; // as in the header, or empty
    char unit[CHANNEL_UNIT_SIZE];
    size_t position; // from 1
    bool by_position;
    bool time;        // holds dates or times, which are read as seconds
    bool time_of_day; // with no date, so that its days count from the first row
    bool unsure;      // its dates could start with the day or with the month
    bool text;        // holds no numbers, which is no fault if all columns are read
};

struct table_outline {
    size_t count;                   // of the columns given to `begin`
    struct table_column time;       // the stamp if that is a time; at position 0 if there is none
    bool long_form;                 // each line holds a time, a tag and a value
    enum table_direction direction; // as given, or as a record number shows; else see the time
};

// One value of a table in long form.
struct table_entry {
    size_t column;
    double time, value;
    bool first; // any earlier entries of this column were of a tag that matched its name less well
};

enum table_problem {
    TABLE_PREAMBLE, // a line above the data, other than the header and the units
    TABLE_NOT_DATA, // a comment, a message, a repeated header or a footer
    TABLE_BAD_LINE, // becomes a row of NaN, if data follows it
    TABLE_BAD_CELL, // becomes NaN in its row
};

struct table_notice {
    enum table_problem problem;
    uint64_t line;    // from 1
    const char *text; // a phrase that quotes the line or cell, valid during the call
};

// Only `row` is required. A function that returns false has set `error`, and stops the reader.
struct table_handler {
    // Once, with each wanted column: before the first row, or in long form after the last entry.
    bool (*begin)(void *context, const struct table_column *columns, struct error *error);
    // The wanted columns in order, with NaN for a missing value, and then the outline's time.
    bool (*row)(void *context, const double *values, struct error *error);
    // Text interrupted the data, so the next row may not follow on from the last one.
    bool (*gap)(void *context, struct error *error);
    void (*notice)(void *context, const struct table_notice *notice);
    void *context;
    // In place of `row` for long form, which is not recognised without this.
    bool (*entry)(void *context, const struct table_entry *entry, struct error *error);
};
