// Reading a file's table as it stands, and telling the user what was skipped.
#pragma once

#include "clients/cli/base/arguments.h"
#include "clients/cli/base/interrupt.h"
#include "proto/table/table.h"

struct row_reader {
    const char *path;  // "-" for standard input
    const char *sheet; // in place of --sheet, or NULL
    const char *const *names;
    size_t count;
    enum table_order order;
    enum table_stamp stamp;
    struct table_handler handler; // without `notice`
    // Called when a pipe or a device has no more for now, and else once a second. May be NULL.
    bool (*pause)(void *context, bool idle, struct error *error);
    // Called after each piece, with the share of the file read so far, or NaN. May be NULL.
    void (*progress)(void *context, double share);

    struct table_outline outline; // is set before `begin`
};

// Reads to the end, or until interrupt_signal. It takes the options of reading_options.
bool row_reader_run(struct row_reader *reader, const struct arguments *arguments,
                    struct error *error);
