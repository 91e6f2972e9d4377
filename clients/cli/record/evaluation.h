// Evaluating a fitted model on a record: a frozen session's results, and beside them a free run.
#pragma once

#include "clients/cli/export/report.h"
#include "clients/cli/session/connection.h"
#include "proto/rpc/result.h"

// Starts as zero, with `names` and `layout` set.
struct evaluation {
    msgpack_sbuffer results; // rows of doubles
    bool failed;             // memory ran out
    const struct narx_layout *names;
    struct row_layout layout;
    size_t count, warmup;
    double *run;   // rows of inputs and simulated outputs
    bool *warming; // by row: its outputs start a free run, and are not scored
};

// A narx_results_handler for an evaluation.
void evaluation_take(void *evaluation, const double *rows, size_t count);
// Runs the session's model freely over the results' inputs, from their first `warmup` outputs and
// afresh after each gap. `model` is its document, and a warm-up of SIZE_MAX is what its lags need.
bool evaluation_simulate(struct evaluation *evaluation, struct connection *connection,
                         const char *session, const msgpack_object *model, size_t warmup,
                         struct error *error);
// Writes a map: `rows`, `warmup`, and each output's errors, without warm-ups or spikes.
void evaluation_write(const struct evaluation *evaluation, const char *key, struct writer *writer);
// The columns of identify's --out, then NAME_sim for each output.
bool evaluation_write_csv(const struct evaluation *evaluation, const char *path,
                          struct error *error);
// Gives a report the results, each with its free run and that run's error.
bool evaluation_fill_report(const struct evaluation *evaluation, struct report *report,
                            struct error *error);
void evaluation_free(struct evaluation *evaluation);
