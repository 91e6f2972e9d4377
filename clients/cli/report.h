// --report: the dashboard's views of one record, as a page that needs nothing else.
#pragma once

#include "clients/cli/client.h"
#include "proto/envelope.h"

extern const struct command_option report_options[];

// A zeroed one takes no rows.
struct report {
    struct envelope whole, latest, errors;
    struct writer trial; // empty, or one map from trial_write
};

// A row is a result, followed by each output's free run if `simulated`.
bool report_begin(struct report *report, const struct row_layout *layout, bool simulated,
                  struct error *error);
void report_add(struct report *report, const double *rows, size_t count);
void report_free(struct report *report);

// Writes the file that --report names, if any, with the session's status and events. `record` is
// the path of the record.
bool report_save(struct report *report, struct client *client, const char *session,
                 const char *record, struct error *error);
