// What libnarx knows of a session: its layout, the results delivered so far, and the samples that
// are kept until the daemon says they are on disk.
#pragma once

#include "clients/c/handle.h"

struct narx_session {
    struct narx *narx;
    struct narx_session *next;
    uint32_t number;
    char *name;
    struct narx_layout layout;
    narx_results_handler *handler;
    void *context;
    bool stepping;
    double *latest; // the newest result

    bool writing; // the daemon has told us our offset, and no push has been refused since
    struct error refusal;
    size_t in_flight;
    uint64_t next_seq;
    // Offsets, in rising order. `kept` holds the samples from `first` to `given`.
    uint64_t first, durable, sent, given;
    msgpack_sbuffer kept;
};

static inline size_t session_sample_bytes(const struct narx_session *session)
{
    return session->layout.field_count * sizeof(double);
}

static inline bool session_wants_results(const struct narx_session *session)
{
    return session->handler || session->stepping;
}

// Returns NULL without memory.
struct narx_session *sessions_find_or_add(struct narx *narx, const char *name);
void sessions_free(struct narx *narx);
// Takes the reply to a push of the session with this number.
void sessions_take_reply(struct narx *narx, uint32_t number, const msgpack_object *error,
                         const msgpack_object *result);
// Takes the results that any other request has let through.
void sessions_take_results(struct narx *narx, const msgpack_object *name,
                           const msgpack_object *reply);

// From the reply to `open`. False without memory.
bool session_read_layout(struct narx_session *session, const msgpack_object *reply);
// Gives the handler those of the packed rows that it has not had.
void session_take_rows(struct narx_session *session, const msgpack_object *rows);
// Lets go of the samples that the reply shows to be on disk.
void session_take_progress(struct narx_session *session, const msgpack_object *reply);
