#include "clients/c/push.h"

#include <inttypes.h>
#include <sys/param.h>

#include "clients/c/link.h"
#include "proto/rpc/result.h"

static bool push_next(struct narx_session *session)
{
    struct narx *narx = session->narx;
    size_t most = MIN(PUSH_BYTES / session_sample_bytes(session),
                      narx->message_bytes / 2 / (session->layout.column_count * sizeof(double)));
    size_t count = MIN(session->given - session->sent, MAX(most, 1));
    struct writer *push = &narx->output;
    writer_clear(push);
    wire_begin_request(push, LINK_PUSH_ID | session->number, "push");
    writer_map(push, NULL);
    writer_text(push, "session", session->name);
    writer_bin(push, "samples",
               session->kept.data +
                   (session->sent - session->first) * session_sample_bytes(session),
               count * session_sample_bytes(session));
    writer_integer(push, "offset", (int64_t)session->sent);
    if (session_wants_results(session))
        writer_flag(push, "results", true);
    writer_end(push);
    if (!link_send(narx))
        return false;
    session->sent += count;
    session->in_flight++;
    return true;
}

bool push_unsent(struct narx_session *session, size_t in_flight)
{
    for (;;) {
        bool unsent = session->sent < session->given && !session->refusal.code;
        if (unsent && session->in_flight < PUSHES_IN_FLIGHT) {
            if (!push_next(session))
                return false;
        } else if (!unsent && session->in_flight <= (session->refusal.code ? 0 : in_flight)) {
            return true;
        } else if (link_serve(session->narx, LINK_FOR_EVER) == LINK_FAILED) {
            return false;
        }
    }
}

const msgpack_object *push_claim(struct narx_session *session)
{
    struct writer *push = link_begin(session->narx, "push", session->name);
    writer_bin(push, "samples", NULL, 0);
    writer_flag(push, "results", session_wants_results(session));
    return link_call(session->narx);
}

static bool fetch_lost_results(struct narx_session *session, uint64_t end)
{
    while (session_wants_results(session) && session->next_seq < end) {
        uint64_t from = session->next_seq;
        struct writer *request = link_begin(session->narx, "results", session->name);
        writer_integer(request, "from", (int64_t)from);
        writer_integer(request, "count", (int64_t)(end - from));
        writer_flag(request, "packed", true);
        const msgpack_object *rows = value_get(link_call(session->narx), "rows");
        const double *first = rows ? handle_rows(session->narx, rows) : NULL;
        if (!first)
            return error_within(&session->narx->error, "results were lost with the connection");
        if (!value_doubles_count(rows) || first[RESULT_SEQ] != (double)from)
            return error_set(&session->narx->error, ERROR_STORAGE,
                             "results from %" PRIu64 " on were lost with the connection", from);
        session_take_rows(session, rows);
    }
    return true;
}

static bool resume(struct narx_session *session)
{
    const msgpack_object *reply = push_claim(session);
    if (!reply)
        return false;
    uint64_t offset = reply_count(reply, "offset");
    if (offset < session->first || offset > session->given)
        return error_set(&session->narx->error, ERROR_STORAGE,
                         "narxd came back with %" PRIu64 " of the %" PRIu64
                         " samples sent to %s, and the rest are no longer kept",
                         offset, session->given, session->name);
    session->sent = offset;
    session->durable = MIN(session->durable, offset);
    return fetch_lost_results(session, reply_count(reply, "seq")) &&
           push_unsent(session, PUSHES_IN_FLIGHT);
}

bool push_resume_all(struct narx *narx)
{
    for (struct narx_session *session = narx->sessions; session; session = session->next)
        session->in_flight = 0;
    for (struct narx_session *session = narx->sessions; session; session = session->next) {
        if (!session->writing || session->refusal.code || resume(session))
            continue;
        if (narx->descriptor < 0)
            return false;
        session->refusal = narx->error;
    }
    return true;
}
