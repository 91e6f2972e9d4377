#include "clients/nats/session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/bridge/log.h"
#include "proto/base/utf8.h"

enum { PUSH_RESULT_BYTES = 1 << 20, OPENING_BYTES = 64 << 10, DECODER_WAIT_MS = 100 };
// The daemon's defaults: a rig is late after so long, or so many of its usual gaps.
enum { REORDER_MS = 1000, REORDER_GAPS = 3, SILENCE_MS = 5000, SILENT_GAPS = 5 };

struct format_settings {
    struct rig_settings record;
    enum encoder_format results;
};

static const struct field format_fields[] = {
    RIG_FIELDS(struct format_settings),
    {"results", FIELD_CHOICE, FIELD_AT(struct format_settings, results),
     .choices = encoder_format_names, .help = "The format of results and events"},
    {0},
};

#define COUNT(member)                                                                              \
    {                                                                                              \
#member, FIELD_INTEGER, FIELD_AT(struct session_progress, member), .max = 0x1p53           \
    }
#define FLAG(member)                                                                               \
    {                                                                                              \
#member, FIELD_FLAG, FIELD_AT(struct session_progress, member)                             \
    }

static const struct field progress_fields[] = {
    {"producer", FIELD_TEXT, FIELD_AT(struct session_progress, producer)},
    COUNT(number),
    COUNT(arrival_ms),
    COUNT(gap_ms),
    COUNT(decoder_due_ms),
    COUNT(bad_records),
    FLAG(has_arrived),
    FLAG(is_silent),
    FLAG(may_hold),
    FLAG(has_layout),
    {0},
};

void session_drain(struct session *session)
{
    if (!session->rows.size)
        return;
    struct writer *push = backend_begin(session->backend, session->name);
    writer_bin(push, "samples", session->rows.data, session->rows.size);
    writer_flag(push, "results", true);
    session->rows.size = 0;
    formatter_take_results(&session->formatter, backend_call(session->backend, "push"));
}

static uint64_t flush_ms(const struct session_progress *progress)
{
    return MAX(REORDER_MS, REORDER_GAPS * progress->gap_ms);
}

static uint64_t silence_ms(const struct session_progress *progress)
{
    return MAX(SILENCE_MS, SILENT_GAPS * progress->gap_ms);
}

static void note_arrival(struct session *session)
{
    struct session_progress *progress = &session->progress;
    uint64_t gap_ms = session->backend->clock_ms - progress->arrival_ms;
    if (progress->is_silent)
        formatter_announce(&session->formatter, "resumed",
                           "samples are arriving again after %.1f s", (double)gap_ms / 1000);
    if (progress->has_arrived && gap_ms)
        progress->gap_ms = MAX(MIN(gap_ms, 2 * silence_ms(progress)), progress->gap_ms * 9 / 10);
    progress->arrival_ms = session->backend->clock_ms;
    progress->has_arrived = progress->has_layout = true;
    progress->is_silent = false;
    progress->may_hold = session->is_stamped;
}

static void take_samples(void *context, const double *rows, size_t count)
{
    struct session *session = context;
    if (session->is_muted)
        return;
    note_arrival(session);
    backend_require_memory(session->backend,
                           !msgpack_sbuffer_write(&session->rows, (const char *)rows,
                                                  count * session->width * sizeof *rows));
    if (session->rows.size / session->width * session->formatter.width >= PUSH_RESULT_BYTES)
        session_drain(session);
}

static void take_gap(void *context, uint64_t lost)
{
    struct session *session = context;
    if (session->is_muted)
        return;
    session_drain(session);
    writer_integer(backend_begin(session->backend, session->name), "lost", (int64_t)lost);
    formatter_take_results(&session->formatter, backend_call(session->backend, "gap"));
}

static void note_bad_record(void *context, const char *why)
{
    struct session *session = context;
    if (!session->is_muted)
        log_message(&session->log_throttle, "%s: bad record %zu: %s", session->name,
                    ++session->progress.bad_records, why);
}

bool session_set_format(struct session *session, const msgpack_object *format,
                        struct error *refusal)
{
    const struct decoder_handler handler = {take_samples, take_gap, note_bad_record, session};
    struct writer bytes = {0};
    msgpack_unpacked tree = {0};
    struct format_settings settings = {0};
    schema_defaults(format_fields, &settings);
    writer_value(&bytes, NULL, format);
    const msgpack_object *map = writer_decode(&bytes, &tree);
    backend_require_memory(session->backend, map);
    backend_begin(session->backend, session->name);
    const msgpack_object *layout = backend_call(session->backend, "open");
    *refusal = session->backend->error;
    struct decoder *decoder = layout && schema_read(format_fields, map, &settings, "", refusal) &&
                                      rig_settings_check(&settings.record, map, refusal)
                                  ? decoder_new(&settings.record, layout, &handler, refusal)
                                  : NULL;
    if (!decoder) {
        msgpack_unpacked_destroy(&tree);
        writer_free(&bytes);
        return false;
    }
    session->is_stamped = value_is_true(value_get(layout, "stamped"));
    session->width = value_count(value_get(layout, "fields"));
    formatter_open(&session->formatter, settings.results, layout);
    if (session->decoder) {
        session_interrupt(session); // lets through what waits in the old one
        session_drain(session);
    }
    decoder_free(session->decoder);
    msgpack_unpacked_destroy(&session->format_tree);
    writer_free(&session->format);
    session->decoder = decoder;
    session->format_tree = tree;
    session->format = bytes;
    session->is_text = settings.record.format == RIG_TEXT;
    session->progress.has_layout = false;
    session->opening.size = 0;
    return true;
}

static struct session *create(struct backend *backend, const char *name,
                              const msgpack_object *format)
{
    struct session *session = calloc(1, sizeof *session);
    backend_require_memory(backend, session);
    if (!session)
        return NULL;
    snprintf(session->name, sizeof session->name, "%s", name);
    session->backend = backend;
    session->formatter = (struct formatter){backend, session->name};
    struct error refusal;
    if (session_set_format(session, format, &refusal))
        return session;
    error_record(&backend->error, ERROR_IO, NULL, "%s: %s", name, refusal.text);
    session_free(session);
    return NULL;
}

struct session *session_new(struct backend *backend, const char *name)
{
    msgpack_object_kv json = {{MSGPACK_OBJECT_STR, .via.str = {strlen("format"), "format"}},
                              {MSGPACK_OBJECT_STR, .via.str = {strlen("json"), "json"}}};
    return create(backend, name, &(msgpack_object){MSGPACK_OBJECT_MAP, .via.map = {1, &json}});
}

void session_free(struct session *session)
{
    decoder_free(session->decoder);
    formatter_close(&session->formatter);
    msgpack_unpacked_destroy(&session->format_tree);
    writer_free(&session->format);
    msgpack_sbuffer_destroy(&session->rows);
    msgpack_sbuffer_destroy(&session->opening);
    free(session);
}

static void run_decoder(struct session *session)
{
    uint64_t now_ms = session->backend->clock_ms;
    session->progress.decoder_due_ms =
        decoder_flush(session->decoder, now_ms) ? now_ms + DECODER_WAIT_MS : 0;
}

void session_interrupt(struct session *session)
{
    decoder_interrupt(session->decoder);
    run_decoder(session);
}

// False for a message that has come before. A jump in the numbers is a gap, as is a new producer.
static bool is_next(struct session *session, const char *serial)
{
    struct session_progress *progress = &session->progress;
    size_t length = strcspn(serial, " ");
    char *end = NULL;
    uint64_t number = strtoull(serial + length, &end, 10);
    if (!length || length >= sizeof progress->producer || !is_utf8(serial, length) ||
        end == serial + length || *end || number > 1ULL << 53) {
        note_bad_record(session, "Narxd-Serial must be a word of up to 39 bytes and a number");
        session_interrupt(session);
        return false;
    }
    bool is_same = !strncmp(progress->producer, serial, length) && !progress->producer[length];
    if (is_same && number <= progress->number)
        return false;
    if (*progress->producer && (!is_same || number > progress->number + 1))
        session_interrupt(session);
    snprintf(progress->producer, sizeof progress->producer, "%.*s", (int)length, serial);
    progress->number = number;
    return true;
}

static void keep_opening(struct session *session, const struct input *input)
{
    msgpack_sbuffer *opening = &session->opening;
    if (opening->size > OPENING_BYTES)
        opening->size = 0;
    size_t size = input->size - !input->data[input->size - 1];
    bool ends_line = size && input->data[size - 1] == '\n';
    backend_require_memory(session->backend,
                           !msgpack_sbuffer_write(opening, input->data, MIN(size, OPENING_BYTES)) &&
                               !msgpack_sbuffer_write(opening, "\n", !ends_line));
}

void session_take(struct session *session, const struct input *input)
{
    if ((*input->serial && !is_next(session, input->serial)) || !input->size)
        return;
    if (session->is_text && !session->progress.has_layout)
        keep_opening(session, input);
    decoder_message(session->decoder, input->data, input->size);
    run_decoder(session);
}

uint64_t session_due_ms(const struct session *session)
{
    const struct session_progress *progress = &session->progress;
    uint64_t due_ms = progress->decoder_due_ms ? progress->decoder_due_ms : UINT64_MAX;
    if (progress->may_hold)
        return MIN(due_ms, progress->arrival_ms + flush_ms(progress));
    if (progress->has_arrived && !progress->is_silent)
        return MIN(due_ms, progress->arrival_ms + silence_ms(progress));
    return due_ms;
}

void session_tick(struct session *session)
{
    struct session_progress *progress = &session->progress;
    run_decoder(session);
    session_drain(session);
    uint64_t quiet_ms = session->backend->clock_ms - progress->arrival_ms;
    if (progress->may_hold && quiet_ms >= flush_ms(progress)) {
        progress->may_hold = false;
        backend_begin(session->backend, session->name);
        formatter_take_results(&session->formatter, backend_call(session->backend, "flush"));
    }
    if (progress->has_arrived && !progress->is_silent && quiet_ms >= silence_ms(progress)) {
        progress->is_silent = true;
        formatter_announce(&session->formatter, "silent", "no sample has arrived for %.1f s",
                           (double)quiet_ms / 1000);
    }
}

void session_save(struct session *session, struct writer *writer)
{
    backend_begin(session->backend, session->name);
    const msgpack_object *data = value_get(backend_call(session->backend, "export"), "data");
    if (!data)
        return;
    writer_map(writer, NULL);
    writer_text(writer, "session", session->name);
    writer_value(writer, "data", data);
    writer_value(writer, "format", &session->format_tree.data);
    writer_bin(writer, "opening", session->opening.data, session->opening.size);
    writer_map(writer, "progress");
    schema_write(progress_fields, &session->progress, writer);
    writer_end(writer);
    writer_list(writer, "decoder");
    decoder_save(session->decoder, writer);
    writer_end(writer);
    writer_end(writer);
}

// Line by line, and without the decoder's waits for more.
static void relearn_layout(struct session *session, const msgpack_object *opening)
{
    if (!value_is_type(opening, MSGPACK_OBJECT_BIN) || !opening->via.bin.size)
        return;
    const char *at = opening->via.bin.ptr, *end = at + opening->via.bin.size;
    backend_require_memory(session->backend,
                           !msgpack_sbuffer_write(&session->opening, at, (size_t)(end - at)));
    session->is_muted = true;
    for (const char *last; (last = memchr(at, '\n', (size_t)(end - at))); at = last + 1) {
        decoder_message(session->decoder, at, (size_t)(last + 1 - at));
        decoder_flush(session->decoder, UINT64_MAX);
    }
    session->is_muted = false;
}

struct session *session_load(struct backend *backend, const msgpack_object *saved)
{
    const msgpack_object *name = value_get(saved, "session"), *data = value_get(saved, "data");
    const msgpack_object *format = value_get(saved, "format");
    char text[WIRE_NAME_SIZE];
    if (!value_is_type(name, MSGPACK_OBJECT_STR) || !data || !format) {
        error_record(&backend->error, ERROR_STORAGE, NULL, "its snapshot is damaged");
        return NULL;
    }
    snprintf(text, sizeof text, "%.*s", VALUE_TEXT(name));
    writer_value(backend_begin(backend, text), "data", data);
    struct session *session =
        backend_call(backend, "import") ? create(backend, text, format) : NULL;
    if (!session)
        return NULL;
    relearn_layout(session, value_get(saved, "opening"));
    decoder_restore(session->decoder, value_at(value_get(saved, "decoder"), 0));
    struct error damage;
    if (!schema_read(progress_fields, value_get(saved, "progress"), &session->progress, "",
                     &damage))
        error_record(&backend->error, ERROR_STORAGE, NULL, "its snapshot is damaged: %s",
                     damage.text);
    return session;
}
