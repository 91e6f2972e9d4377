// Sending samples so that each counts once: they are kept until the daemon says they are on disk.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/c/link.h"
#include "proto/rpc/result.h"
#include "proto/value/yaml.h"

enum { PUSH_BYTES = 64 << 10, PUSHES_IN_FLIGHT = 64, KEPT_BYTES = 256 << 20 };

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

static size_t sample_bytes(const struct narx_session *session)
{
    return session->layout.field_count * sizeof(double);
}

static uint64_t count_in(const msgpack_object *reply, const char *key)
{
    const msgpack_object *value = value_get(reply, key);
    return value_is_type(value, MSGPACK_OBJECT_POSITIVE_INTEGER) ? value->via.u64 : 0;
}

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
        names[i] = text;
        text =
            (char *)mempcpy(text, value_at(list, i)->via.str.ptr, value_at(list, i)->via.str.size) +
            1;
    }
    return (const char *const *)names;
}

static bool read_layout(struct narx_session *session, const msgpack_object *reply)
{
    const msgpack_object *fields = value_get(reply, "fields");
    const msgpack_object *columns = value_get(reply, "columns");
    free_layout(session);
    session->layout = (struct narx_layout){
        .field_count = value_count(fields),
        .column_count = value_count(columns),
        .fields = copy_names(fields),
        .columns = copy_names(columns),
        .inputs = count_in(reply, "inputs"),
        .outputs = count_in(reply, "outputs"),
        .stamped = value_is_true(value_get(reply, "stamped")),
        .ahead = value_is_true(value_get(reply, "ahead")),
    };
    session->latest = calloc(value_count(columns) + 1, sizeof(double));
    session->writing = false;
    return session->layout.fields && session->layout.columns && session->latest;
}

static struct narx_session *find_or_add(struct narx *narx, const char *name)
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

struct narx_session *narx_open_value(struct narx *narx, const char *name,
                                     const msgpack_object *settings)
{
    const msgpack_object *reply;
    do {
        struct writer *open = link_begin(narx, "open", name);
        if (settings)
            writer_value(open, "settings", settings);
    } while (!(reply = link_call(narx)) && link_recover(narx));
    if (!reply)
        return NULL;
    struct narx_session *session = find_or_add(narx, name);
    bool same = session && session->writing && !value_is_true(value_get(reply, "created"));
    if (same || (session && read_layout(session, reply)))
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

static bool wants_results(const struct narx_session *session)
{
    return session->handler || session->stepping;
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

static void take_rows(struct narx_session *session, const msgpack_object *rows)
{
    size_t width = session->layout.column_count;
    if (!value_is_type(rows, MSGPACK_OBJECT_BIN) || !rows->via.bin.size)
        return;
    const double *aligned = link_rows(session->narx, rows);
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
            take_rows(session, value_get(reply, "results"));
}

static void take_progress(struct narx_session *session, const msgpack_object *reply)
{
    // While the disk is failing nothing becomes durable, and what is kept must stay bounded.
    bool overfull = (session->given - session->durable) * sample_bytes(session) > KEPT_BYTES;
    uint64_t durable =
        count_in(reply, overfull && value_get(reply, "storage") ? "offset" : "durable");
    session->durable = MIN(MAX(session->durable, durable), session->sent);
    size_t dead = (session->durable - session->first) * sample_bytes(session);
    if (dead && dead >= session->kept.size / 2) {
        memmove(session->kept.data, session->kept.data + dead, session->kept.size -= dead);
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
        take_rows(session, value_get(result, "results"));
        session->next_seq = MAX(session->next_seq, count_in(result, "seq"));
        take_progress(session, result);
    } else if (!session->refusal.code) {
        wire_read_error(error, &session->refusal);
    }
}

static bool push_next(struct narx_session *session)
{
    struct narx *narx = session->narx;
    size_t most = MIN(PUSH_BYTES / sample_bytes(session),
                      narx->message_bytes / 2 / (session->layout.column_count * sizeof(double)));
    size_t count = MIN(session->given - session->sent, MAX(most, 1));
    struct writer *push = &narx->output;
    writer_clear(push);
    wire_begin_request(push, LINK_PUSH_ID | session->number, "push");
    writer_map(push, NULL);
    writer_text(push, "session", session->name);
    writer_bin(push, "samples",
               session->kept.data + (session->sent - session->first) * sample_bytes(session),
               count * sample_bytes(session));
    writer_integer(push, "offset", (int64_t)session->sent);
    if (wants_results(session))
        writer_flag(push, "results", true);
    writer_end(push);
    if (!link_send(narx))
        return false;
    session->sent += count;
    session->in_flight++;
    return true;
}

// Sends what is unsent, and waits until no more than `in_flight` pushes are unanswered.
static bool pump(struct narx_session *session, size_t in_flight)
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

// An empty push makes us the writer, and tells how many of our samples the daemon has.
static const msgpack_object *claim(struct narx_session *session)
{
    struct writer *push = link_begin(session->narx, "push", session->name);
    writer_bin(push, "samples", NULL, 0);
    writer_flag(push, "results", wants_results(session));
    return link_call(session->narx);
}

static bool fetch_lost_results(struct narx_session *session, uint64_t end)
{
    while (wants_results(session) && session->next_seq < end) {
        uint64_t from = session->next_seq;
        struct writer *request = link_begin(session->narx, "results", session->name);
        writer_integer(request, "from", (int64_t)from);
        writer_integer(request, "count", (int64_t)(end - from));
        writer_flag(request, "packed", true);
        const msgpack_object *rows = value_get(link_call(session->narx), "rows");
        const double *first = rows ? link_rows(session->narx, rows) : NULL;
        if (!first)
            return error_within(&session->narx->error, "results were lost with the connection");
        if (!value_doubles_count(rows) || first[RESULT_SEQ] != (double)from)
            return error_set(&session->narx->error, ERROR_STORAGE,
                             "results from %" PRIu64 " on were lost with the connection", from);
        take_rows(session, rows);
    }
    return true;
}

static bool resume(struct narx_session *session)
{
    const msgpack_object *reply = claim(session);
    if (!reply)
        return false;
    uint64_t offset = count_in(reply, "offset");
    if (offset < session->first || offset > session->given)
        return error_set(&session->narx->error, ERROR_STORAGE,
                         "narxd came back with %" PRIu64 " of the %" PRIu64
                         " samples sent to %s, and the rest are no longer kept",
                         offset, session->given, session->name);
    session->sent = offset;
    session->durable = MIN(session->durable, offset);
    return fetch_lost_results(session, count_in(reply, "seq")) && pump(session, PUSHES_IN_FLIGHT);
}

bool sessions_resume(struct narx *narx)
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

static bool start_writing(struct narx_session *session)
{
    const msgpack_object *reply;
    while (!(reply = claim(session)))
        if (!link_recover(session->narx))
            return false;
    session->first = session->durable = session->sent = session->given = count_in(reply, "offset");
    session->next_seq = count_in(reply, "seq");
    msgpack_sbuffer_clear(&session->kept);
    return session->writing = true;
}

static bool settle(struct narx_session *session, size_t in_flight)
{
    while (!pump(session, in_flight))
        if (!link_recover(session->narx))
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
        piece = MIN(count, PUSH_BYTES / sample_bytes(session));
        if (msgpack_sbuffer_write(&session->kept, (const char *)samples,
                                  piece * sample_bytes(session)))
            return error_no_memory(&session->narx->error);
        session->given += piece;
        if (!settle(session, PUSHES_IN_FLIGHT))
            return false;
    }
    return true;
}

bool narx_wait(struct narx_session *session)
{
    return settle(session, 0);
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
    } while (!(reply = link_call(session->narx)) && link_recover(session->narx));
    take_rows(session, value_get(reply, "results"));
    take_progress(session, reply);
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
