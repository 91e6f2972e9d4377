// Feeding files to a session, with --rate, --out and a progress bar.
#pragma once

#include "clients/cli/export/report.h"
#include "clients/cli/session/connection.h"
#include "clients/cli/session/settings.h"

extern const struct command_option feeder_options[];

struct feed_job {
    const char *session;
    const char *const *paths; // ending in NULL
    // Opens the session from this, with the first file's names and units. NULL attaches to it.
    struct settings *settings;
    const char *out;       // a CSV file for the results, or NULL
    struct report *report; // is told of the files and of what came of them, unless NULL
    enum record_use use;   // the report gets the results only of a record that is learnt
    bool new_run;          // each file is a separate run
    // Called before the first sample is sent. May be NULL.
    bool (*on_open)(struct feed_job *job, struct narx_session *session, struct error *error);
    void *context;

    // Set by feeder_run, also if it fails.
    bool opened;
    uint64_t samples;
};

// Returns once every sample read is answered and stored. Ctrl-C only stops the reading.
bool feeder_run(struct connection *connection, struct feed_job *job, struct error *error);

// Whether --out takes standard output, which then has no room for a summary.
bool feeder_takes_output(const struct feed_job *job);
