// Opening a session and sending it samples.
#include <math.h>
#include <sys/param.h>

#include "clients/c/connect.h"
#include "clients/c/link.h"
#include "clients/c/push.h"
#include "proto/value/yaml.h"

struct narx_session *narx_open_value(struct narx *narx, const char *name,
                                     const msgpack_object *settings)
{
    const msgpack_object *reply;
    do {
        struct writer *open = link_begin(narx, "open", name);
        if (settings)
            writer_value(open, "settings", settings);
    } while (!(reply = link_call(narx)) && connect_again(narx));
    if (!reply)
        return NULL;
    struct narx_session *session = sessions_find_or_add(narx, name);
    bool same = session && session->writing && !value_is_true(value_get(reply, "created"));
    if (same || (session && session_read_layout(session, reply)))
        return session;
    error_record(&narx->error, ERROR_MEMORY, NULL, "out of memory");
    return NULL;
}

struct narx_session *narx_open(struct narx *narx, const char *name, const char *settings)
{
    if (!settings)
        return narx_open_value(narx, name, NULL);
    struct yaml *yaml = yaml_from_text(settings, "settings", &narx->error);
    struct narx_session *session = yaml ? narx_open_value(narx, name, yaml_root(yaml)) : NULL;
    yaml_free(yaml);
    return session;
}

const struct narx_layout *narx_layout(const struct narx_session *session)
{
    return &session->layout;
}

void narx_on_results(struct narx_session *session, narx_results_handler *handler, void *context)
{
    session->handler = handler;
    session->context = context;
}

static bool start_writing(struct narx_session *session)
{
    const msgpack_object *reply;
    while (!(reply = push_claim(session)))
        if (!connect_again(session->narx))
            return false;
    session->first = session->durable = session->sent = session->given =
        reply_count(reply, "offset");
    session->next_seq = reply_count(reply, "seq");
    msgpack_sbuffer_clear(&session->kept);
    return session->writing = true;
}

static bool push_or_reconnect(struct narx_session *session, size_t in_flight)
{
    while (!push_unsent(session, in_flight))
        if (!connect_again(session->narx))
            return false;
    if (!session->refusal.code)
        return true;
    session->narx->error = session->refusal;
    session->refusal.code = ERROR_NONE;
    session->sent = session->given;
    return session->writing = false;
}

bool narx_send(struct narx_session *session, const double *samples, size_t count)
{
    if (!session->writing && !start_writing(session))
        return false;
    while (session->in_flight && link_serve(session->narx, 0) == LINK_MESSAGE)
        continue;
    // A piece at a time, so that a huge batch is not copied whole.
    for (size_t piece; count; count -= piece, samples += piece * session->layout.field_count) {
        piece = MIN(count, PUSH_BYTES / session_sample_bytes(session));
        if (msgpack_sbuffer_write(&session->kept, (const char *)samples,
                                  piece * session_sample_bytes(session)))
            return error_no_memory(&session->narx->error);
        session->given += piece;
        if (!push_or_reconnect(session, PUSHES_IN_FLIGHT))
            return false;
    }
    return true;
}

bool narx_wait(struct narx_session *session)
{
    return push_or_reconnect(session, 0);
}

const double *narx_step(struct narx_session *session, const double *sample)
{
    if (!narx_wait(session))
        return NULL;
    for (size_t i = 0; i < session->layout.column_count; i++)
        session->latest[i] = NAN;
    session->stepping = true;
    bool stepped = narx_send(session, sample, 1) && narx_wait(session);
    session->stepping = false;
    return stepped ? session->latest : NULL;
}

static bool ask(struct narx_session *session, const char *method)
{
    const msgpack_object *reply;
    do {
        if (!narx_wait(session))
            return false;
        link_begin(session->narx, method, session->name);
    } while (!(reply = link_call(session->narx)) && connect_again(session->narx));
    session_take_rows(session, value_get(reply, "results"));
    session_take_progress(session, reply);
    return reply;
}

bool narx_finish(struct narx_session *session)
{
    if (!session->writing)
        return true;
    if ((session->layout.stamped && !ask(session, "flush")) || !ask(session, "sync"))
        return false;
    session->writing = false;
    return ask(session, "release");
}
