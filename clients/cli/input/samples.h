// The rows of a file, of standard input or of a serial device, oldest first and with their times in
// seconds, whatever form they were saved in.
//
// text_stream turns any format into the text of a table, and row_reader runs proto/table over that.
// pivot makes rows of long form, and timeline puts rows in order.
#pragma once

#include "clients/cli/base/arguments.h"
#include "clients/cli/base/interrupt.h"
#include "proto/table/table.h"

extern const struct command_option reading_options[];

struct sample_reader {
    const char *path; // "-" for standard input
    const char *const *names;
    size_t count;
    enum table_order order;
    enum table_stamp stamp;
    bool dense; // in long form, tags hold their values and no step is left out
    // How many of the names after any stamp are inputs, which hold their values in long form.
    size_t inputs;
    // Gets the period before `begin`, if a time that is not the stamp gives it. May be NULL.
    double *period_s;
    struct table_handler handler; // without `notice` and `entry`
    // Called before a row where a time that is not the stamp has jumped, with the rows missing, or
    // INFINITY if it went back. May be NULL.
    bool (*lost)(void *context, double rows, struct error *error);
    // Called when a pipe or a device has no more for now. May be NULL.
    bool (*idle)(void *context, struct error *error);
    // Called after each piece, with the share of the file read so far, or NaN. May be NULL.
    void (*progress)(void *context, double share);
};

// Reads to the end, or until interrupt_signal.
bool samples_read(const struct sample_reader *samples, const struct arguments *arguments,
                  struct error *error);

// Reads the named columns of a whole file. The caller frees `rows->data`, which holds doubles.
struct msgpack_sbuffer;
bool samples_read_all(const char *path, const char *const *names, size_t count,
                      const struct arguments *arguments, struct msgpack_sbuffer *rows,
                      struct error *error);
