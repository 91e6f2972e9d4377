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
    struct origin origin;
    struct row_layout layout;
    struct report_rows rows;
    // Set by a fit before report_save: what it found, how it did on a test record, and the two
    // settings that its model has since taken the place of. Any may be NULL.
    const msgpack_object *fit, *test, *response, *lags, *model;
};

// Starts to gather the session's events, of which narxd keeps only the latest without a store.
bool report_watch(struct client *client, const char *session, struct error *error);
// A row is a result. If `simulated`, each output's free run follows, and then each one's error.
void report_begin(struct report *report, const struct row_layout *layout, bool simulated);
void report_add(struct report *report, const double *rows, size_t count);
void report_free(struct report *report);

// Writes the file that --report names, if any, for a session that was watched. `record` is the path
// of the record that was plotted.
bool report_save(struct report *report, struct client *client, const char *session,
                 const char *record, struct error *error);
// The same for a running session, from what its store holds of `range`.
bool report_save_stored(struct client *client, const char *session, struct range range,
                        struct error *error);
