#include "clients/c/session_state.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/rpc/result.h"

enum { KEPT_BYTES = 256 << 20 };

static void free_layout(struct narx_session *session)
{
    free((void *)session->layout.fields);
    free((void *)session->layout.columns);
    free(session->latest);
}

void sessions_free(struct narx *narx)
{
    for (struct narx_session *session; (session = narx->sessions);) {
        narx->sessions = session->next;
        free_layout(session);
        msgpack_sbuffer_destroy(&session->kept);
        free(session->name);
        free(session);
    }
}

// One block: the pointers, a NULL, then the text.
static const char *const *copy_names(const msgpack_object *list)
{
    size_t count = value_count(list), size = (count + 1) * sizeof(char *);
    for (size_t i = 0; i < count; i++) {
        if (!value_is_type(value_at(list, i), MSGPACK_OBJECT_STR))
            return NULL;
        size += value_at(list, i)->via.str.size + 1;
    }
    char **names = count ? calloc(1, size) : NULL;
    char *text = names ? (char *)(names + count + 1) : NULL;
    for (size_t i = 0; names && i < count; i++) {
        const msgpack_object_str *name = &value_at(list, i)->via.str;
        names[i] = memcpy(text, name->ptr, name->size);
        text += name->size + 1;
    }
    return (const char *const *)names;
}

bool session_read_layout(struct narx_session *session, const msgpack_object *reply)
{
    const msgpack_object *fields = value_get(reply, "fields");
    const msgpack_object *columns = value_get(reply, "columns");
    free_layout(session);
    session->layout = (struct narx_layout){
        .field_count = value_count(fields),
        .column_count = value_count(columns),
        .fields = copy_names(fields),
        .columns = copy_names(columns),
        .inputs = reply_count(reply, "inputs"),
        .outputs = reply_count(reply, "outputs"),
        .stamped = value_is_true(value_get(reply, "stamped")),
        .ahead = value_is_true(value_get(reply, "ahead")),
    };
    session->latest = calloc(value_count(columns) + 1, sizeof(double));
    session->writing = false;
    return session->layout.fields && session->layout.columns && session->latest;
}

struct narx_session *sessions_find_or_add(struct narx *narx, const char *name)
{
    struct narx_session *session = narx->sessions;
    while (session && strcmp(session->name, name) != 0)
        session = session->next;
    if (session)
        return session;
    session = calloc(1, sizeof *session);
    if (!session || !(session->name = strdup(name))) {
        free(session);
        return NULL;
    }
    session->narx = narx;
    session->next = narx->sessions;
    session->number = session->next ? session->next->number + 1 : 0;
    return narx->sessions = session;
}

// After a crash, resent samples give results that the handler has had already.
static void deliver(struct narx_session *session, const double *rows, size_t count)
{
    size_t width = session->layout.column_count;
    for (; count && rows[RESULT_SEQ] < (double)session->next_seq; count--)
        rows += width;
    if (!count)
        return;
    memcpy(session->latest, rows + (count - 1) * width, width * sizeof *rows);
    session->next_seq = (uint64_t)session->latest[RESULT_SEQ] + 1;
    if (session->handler)
        session->handler(session->context, rows, count);
}

void session_take_rows(struct narx_session *session, const msgpack_object *rows)
{
    size_t width = session->layout.column_count;
    if (!value_is_type(rows, MSGPACK_OBJECT_BIN) || !rows->via.bin.size)
        return;
    const double *aligned = handle_rows(session->narx, rows);
    if (aligned)
        deliver(session, aligned, value_doubles_count(rows) / width);
    else
        session->refusal = session->narx->error;
}

void sessions_take_results(struct narx *narx, const msgpack_object *name,
                           const msgpack_object *reply)
{
    for (struct narx_session *session = narx->sessions; session; session = session->next)
        if (value_is_text(name, session->name))
            session_take_rows(session, value_get(reply, "results"));
}

void session_take_progress(struct narx_session *session, const msgpack_object *reply)
{
    // While the disk is failing nothing becomes durable, and what is kept must stay bounded.
    bool overfull =
        (session->given - session->durable) * session_sample_bytes(session) > KEPT_BYTES;
    uint64_t durable =
        reply_count(reply, overfull && value_get(reply, "storage") ? "offset" : "durable");
    session->durable = MIN(MAX(session->durable, durable), session->sent);
    size_t stored_bytes = (session->durable - session->first) * session_sample_bytes(session);
    if (stored_bytes && stored_bytes >= session->kept.size / 2) {
        memmove(session->kept.data, session->kept.data + stored_bytes,
                session->kept.size -= stored_bytes);
        session->first = session->durable;
    }
}

void sessions_take_reply(struct narx *narx, uint32_t number, const msgpack_object *error,
                         const msgpack_object *result)
{
    struct narx_session *session = narx->sessions;
    while (session && session->number != number)
        session = session->next;
    if (!session || !session->in_flight)
        return;
    session->in_flight--;
    if (error->type == MSGPACK_OBJECT_NIL) {
        session_take_rows(session, value_get(result, "results"));
        session->next_seq = MAX(session->next_seq, reply_count(result, "seq"));
        session_take_progress(session, result);
    } else if (!session->refusal.code) {
        wire_read_error(error, &session->refusal);
    }
}
