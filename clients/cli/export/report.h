// --report: the dashboard's views of one record, as a page that needs nothing else.
//
// The page works out no figure. It is given the replies that narxctl prints its own from, as
// ReportData in clients/web/types.d.ts lists them.
#pragma once

#include "clients/cli/export/provenance.h"
#include "clients/cli/export/report_rows.h"
#include "clients/cli/session/connection.h"
#include "clients/cli/session/range.h"

extern const struct command_option report_options[];

// Zeroed, it is empty.
struct report {
    struct provenance provenance;
    struct row_layout layout;
    struct report_rows rows;
    // Set by a fit before report_save: its result, its errors on a test record, its response, and
    // the settings `lags` and `model` as they were given. Any may be NULL.
    const msgpack_object *fit, *test, *response, *lags, *model;
};

// Starts to gather the session's events, of which narxd keeps only the latest without a store.
bool report_subscribe(struct connection *connection, const char *session, struct error *error);
// A row is a result. If `simulated`, each output's free run follows, and then each one's error.
void report_begin(struct report *report, const struct row_layout *layout, bool simulated);
void report_add(struct report *report, const double *rows, size_t count);
void report_free(struct report *report);

// Writes the file that --report names, if any, after report_subscribe. `record` is the path
// of the record that was plotted.
bool report_save(struct report *report, struct connection *connection, const char *session,
                 const char *record, struct error *error);
// The same for a running session, from what its store holds of `range`.
bool report_save_stored(struct connection *connection, const char *session, struct range range,
                        struct error *error);
