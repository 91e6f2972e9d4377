// Passing a table's rows on as a session needs them: oldest first, with even stamps in seconds.
//
// Rows wait in blocks, to show how they are spaced. A record saved newest first waits to its end.
#pragma once

#include "clients/cli/input/row_buffer.h"
#include "clients/cli/input/spacing.h"
#include "clients/cli/input/timescale.h"

// Set the first six members, and leave the others zero.
struct timeline {
    const char *name; // of the file, for notes
    const char *unit; // from --time-unit, or NULL
    enum table_stamp stamp;
    double *period_s; // as in struct sample_reader
    struct table_handler handler;
    bool (*lost)(void *context, double rows, struct error *error); // as in struct sample_reader

    struct table_outline outline;
    struct table_column *columns;
    struct row_buffer buffer; // each row is its time, its values, and 1 if text came before it
    struct timescale scale;
    struct spacing spacing;
    bool begun, newest_first, interrupted;
    bool refused; // the handler failed
    double last_clock_s, last_time_s;
    uint64_t marked; // jumps of a time that is not the stamp
};

// These three stand for the handler's functions.
bool timeline_begin(struct timeline *timeline, struct table_outline outline,
                    const struct table_column *columns, struct error *error);
bool timeline_row(struct timeline *timeline, const double *values, struct error *error);
void timeline_gap(struct timeline *timeline);

// Fails, since rows near that stamp cannot be put in order.
bool timeline_refuse_overlap(const struct timeline *timeline, double stamp, struct error *error);
// Fails if the spacing shows that a repeated hour of local time was sorted into one.
bool timeline_check_hour(const struct timeline *timeline, const struct spacing *spacing,
                         struct error *error);

// Passes on all that need not wait for the end.
bool timeline_release(struct timeline *timeline, struct error *error);
bool timeline_finish(struct timeline *timeline, struct error *error);
void timeline_free(struct timeline *timeline);
