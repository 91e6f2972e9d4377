// libnarx: the C client of narxd.
//
//     struct narx *narx = narx_new();
//     struct narx_session *oven = NULL;
//     if (narx_connect(narx, NULL, NULL))
//         oven = narx_open(narx, "oven", "{inputs: [power], outputs: [temperature]}");
//     if (!oven || !narx_send(oven, samples, count) || !narx_finish(oven))
//         fprintf(stderr, "%s\n", narx_error(narx));
//     narx_free(narx);
//
// Calls block, and a failed one returns false or NULL. A lost connection is made again, and samples
// are resent so that each counts exactly once. One thread may use a handle at a time.
#ifndef NARX_H
#define NARX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct narx;
struct narx_session;

// Returns NULL if memory ran out.
struct narx *narx_new(void);
// Also frees the sessions' handles, and ends a private daemon. Call narx_finish first.
void narx_free(struct narx *narx);

// Why the last call failed, as a sentence and as one of the protocol's codes, such as "busy".
const char *narx_error(const struct narx *narx);
const char *narx_error_code(const struct narx *narx);

// `address` is a socket path or HOST:PORT; NULL means $NARX_ADDRESS, or else the local daemon. TCP
// needs a token; NULL means $NARX_TOKEN, the file $NARX_TOKEN_FILE, or else a local daemon's own.
bool narx_connect(struct narx *narx, const char *address, const char *token);
// Starts a private daemon that keeps nothing. `program` is its path, or NULL for narxd on PATH.
bool narx_start(struct narx *narx, const char *program);
// How long to keep trying after a connection is lost: 60 s at first, 0 for not at all, -1 for ever.
void narx_set_reconnect_ms(struct narx *narx, int reconnect_ms);

// Makes any request of the protocol. `parameters` is a map in JSON or YAML, or NULL. Returns the
// reply as JSON, valid until the next call. A request whose reply was lost is not repeated.
const char *narx_call(struct narx *narx, const char *method, const char *parameters);

// A sample holds the stamp if there is one, the inputs, then the outputs. A result holds seq,
// state, flags, the stamp, the inputs, then for each output its value, prediction, residual and
// standard deviation. NaN stands for an unknown.
struct narx_layout {
    size_t field_count, column_count;
    const char *const *fields;  // the names in a sample
    const char *const *columns; // the names in a result
    size_t inputs, outputs;
    bool stamped, ahead;
};

// Creates a session from `settings` (JSON or YAML), or attaches to it if it exists with the same
// ones. NULL only attaches. The handle belongs to `narx`.
struct narx_session *narx_open(struct narx *narx, const char *name, const char *settings);
const struct narx_layout *narx_layout(const struct narx_session *session);

// Asks for the results of samples sent from now on. `handler` gets each row once, in order, from
// inside later calls, and must not call the library.
typedef void narx_results_handler(void *context, const double *rows, size_t count);
void narx_on_results(struct narx_session *session, narx_results_handler *handler, void *context);

// Sends `count` samples, row after row, without waiting for the reply unless the daemon is far
// behind. So a refusal may be reported by a later call.
bool narx_send(struct narx_session *session, const double *samples, size_t count);
// Waits until every sample sent has been answered.
bool narx_wait(struct narx_session *session);
// Sends one sample and waits. Returns the newest result that it gave, valid until the next call;
// all NaN if it gave none, as when a session decimates.
const double *narx_step(struct narx_session *session, const double *sample);
// Lets held samples through, waits until all are on disk, and lets another client write.
bool narx_finish(struct narx_session *session);

enum narx_topic { NARX_PREDICTIONS = 1, NARX_TESTS = 2, NARX_EVENTS = 4 };

// Zero gives each default.
struct narx_feed {
    unsigned topics;      // a sum of topics; all by default
    unsigned every;       // keep the results whose seq is a multiple of this
    unsigned interval_ms; // between tests
    bool resume;          // start at `from`, for one named session
    uint64_t from;
};

// Follows the sessions that match a name or a pattern such as "rig-*". `feed` may be NULL. After a
// lost connection the feed of a named session resumes where it stopped.
bool narx_subscribe(struct narx *narx, const char *pattern, const struct narx_feed *feed);

// Valid until the next call.
struct narx_notice {
    // "layout", "predictions", "tests", "events" or "missed"; NULL if nothing came in time.
    const char *kind;
    const char *session;
    const double *rows; // of predictions
    size_t count, width;
};

// Waits for the next notice, for ever if `timeout_ms` is -1. A signal ends the wait early.
bool narx_next(struct narx *narx, int timeout_ms, struct narx_notice *notice);
// All that the latest notice holds, as JSON, valid until the next call.
const char *narx_notice_json(struct narx *narx);

// For a program with a loop of its own: once narx_next has nothing more, wait until this is
// readable. It changes when the connection is made again.
int narx_descriptor(const struct narx *narx);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
