// One plant under identification: the core's only door.
//
// A session is a deterministic state machine. Its state depends on its settings and on the order of
// its samples and changing commands, never on time or on how the samples were grouped in calls. It
// does no I/O and holds no lock, so one thread owns it at a time.
#pragma once

#include "daemon/core/online/sink.h"
#include "proto/rpc/result.h"

struct session;

// What the service needs to know without reading the settings. The layout and the names are fixed
// for the session's life.
struct session_facts {
    struct row_layout layout;
    const char *const *names; // of a sample's columns
    size_t most_held;         // samples that can wait for a late one
    size_t held;              // samples waiting now; the "flush" command lets them through
    double period_s;          // between samples, or 0 if unknown
    uint64_t seq;             // of the next result; the first is 0
    uint64_t samples;         // accepted so far
    enum result_state state;
    size_t parameters;
    size_t bytes;       // the most memory that it holds with its present model
    size_t refit_every; // the `fit.every` setting
    double sample_ns;   // a rough cost of one sample, for choosing a thread
    // A push of this many samples may also run a search, which takes about this long.
    uint64_t samples_to_search;
    double search_ns;
    bool has_search; // that is worth offloading
};

// A named operation. Each takes one map of parameters and adds entries to the open map of `reply`.
struct session_command {
    const char *name, *help;
    const struct field *parameters;
    // A command that changes the session belongs in the journal. Any other leaves no trace.
    bool changes;
    // On failure the session is as it was.
    bool (*run)(struct session *session, const msgpack_object *parameters,
                struct session_sink *sink, struct writer *reply, struct error *error);
    size_t rows; // of the history that it studies, beyond the validation window
};

// Ends with an entry that has no name.
extern const struct session_command session_commands[];

// Both return NULL on failure, and keep no pointer into their arguments.
struct session *session_open(const msgpack_object *settings, const struct session_limits *limits,
                             struct error *error);
struct session *session_load(const msgpack_object *snapshot, const struct session_limits *limits,
                             struct error *error);
// A second session in the same state, for a command that changes nothing. NULL on failure.
struct session *session_copy(const struct session *session, const struct session_command *command,
                             struct error *error);
void session_free(struct session *session);

struct session_facts session_facts(const struct session *session);

// Takes any doubles and cannot fail: it allocates only now and then, for work that it can skip.
// Each sample gives one result, unless the session has a stamp (which can hold a sample back or
// drop a repeat) or decimates.
void session_push(struct session *session, const double *samples, size_t count,
                  struct session_sink *sink);

// Roughly how long a push of this many samples takes.
static inline double session_push_ns(const struct session_facts *facts, size_t count)
{
    return (double)count * facts->sample_ns +
           (count >= facts->samples_to_search ? facts->search_ns : 0);
}

// Now and then a session searches for better models, and takes up the result a set number of
// samples later. Another thread may do that work meanwhile, which changes nothing but the time.
struct search;
// A copy of the search that is waiting, or NULL.
struct search *session_offload_search(struct session *session);
void session_search_run(struct search *search);
// The session keeps the result if it still needs it. Free `*search` either way.
void session_return_search(struct session *session, struct search **search);
void session_search_free(struct search *search);

// Writes one map that holds the whole state, in a form that any CPU and later release can load.
void session_save(const struct session *session, const char *key, struct writer *writer);

// Makes `seq` the next result's number, if it is higher, so that a rollback reuses none.
void session_skip_to(struct session *session, uint64_t seq);

// Writes the settings as one map with every default filled in, which session_open accepts.
void session_write_settings(const struct session *session, const char *key, struct writer *writer);

// Adds `fields` and `columns` to the open map: the names in a sample and in a result. `timed` says
// whether the stamp is a time.
void session_write_layout(const struct session *session, struct writer *writer);

enum session_detail {
    SESSION_BRIEF, // cheap enough to list thousands: no settings, curves or multi-step fit
    SESSION_FULL,
};

// Adds the status to the open map (docs/reference/status.md).
void session_write_status(struct session *session, enum session_detail detail,
                          struct writer *writer);
