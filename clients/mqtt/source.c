#include "clients/mqtt/source.h"

#include <inttypes.h>
#include <mosquitto.h>

#include "proto/now.h"

enum { RETRY_MS = 500 };

static void note_refusal(struct source *source)
{
    source->refused = true;
    source->retry_ms = now_steady_ms() + RETRY_MS;
    report(&source->log, "%s takes no samples: %s", source->settings->session,
           narx_error(source->narx));
}

static void send_samples(void *context, const double *rows, size_t count)
{
    struct source *source = context;
    if (!source->refused && !narx_send(source->session, rows, count))
        note_refusal(source);
    source->lost_samples += source->refused ? count : 0;
}

static const msgpack_object *request(struct source *source, const char *method, uint64_t lost)
{
    struct writer parameters = {0};
    writer_map(&parameters, NULL);
    writer_text(&parameters, "session", source->settings->session);
    if (lost)
        writer_integer(&parameters, "lost", (int64_t)lost);
    writer_end(&parameters);
    const msgpack_object *reply = narx_request(source->narx, method, &parameters);
    writer_free(&parameters);
    return reply;
}

// Sending nothing shows whether the session is ours, before a gap could disturb another writer.
static void mark_gap(void *context, uint64_t lost)
{
    struct source *source = context;
    send_samples(source, NULL, 0);
    if (!source->refused && !request(source, "gap", lost))
        note_refusal(source);
}

static void note_bad_record(void *context, const char *why)
{
    struct source *source = context;
    report(&source->log, "%s: bad record %" PRIu64 ": %s", source->settings->topic,
           ++source->bad_records, why);
}

bool source_open(struct source *source, struct error *error)
{
    const struct source_settings *settings = source->settings;
    source->session = narx_open_value(source->narx, settings->session, settings->settings);
    const msgpack_object *layout = source->session ? request(source, "open", 0) : NULL;
    if (!layout) {
        *error = *narx_last_error(source->narx);
        error->where = settings->map;
        return false;
    }
    const struct decoder_handler handler = {send_samples, mark_gap, note_bad_record, source};
    decoder_free(source->decoder);
    source->decoder = decoder_new(&settings->record, layout, &handler, error);
    source->refused = !source->decoder;
    return source->decoder;
}

void source_take(struct source *source, const char *topic, const char *payload, size_t size)
{
    bool matches = false;
    mosquitto_topic_matches_sub(source->settings->topic, topic, &matches);
    if (!matches)
        return;
    struct error error;
    if (source->refused && now_steady_ms() >= source->retry_ms && !source_open(source, &error)) {
        source->retry_ms = now_steady_ms() + RETRY_MS;
        report(&source->log, "%s takes no samples: %s", source->settings->session, error.text);
    }
    if (source->decoder)
        decoder_message(source->decoder, payload, size);
}

void source_flush(struct source *source)
{
    if (source->decoder)
        decoder_flush(source->decoder, now_steady_ms());
}

bool source_close(struct source *source)
{
    if (!source->decoder)
        return true;
    decoder_end(source->decoder, DECODER_CLOSED);
    decoder_flush(source->decoder, UINT64_MAX);
    decoder_free(source->decoder);
    bool stored = !source->session || narx_finish(source->session);
    if (!stored)
        note_refusal(source);
    if (source->bad_records || source->lost_samples)
        report(NULL, "%s: %" PRIu64 " bad records, and %" PRIu64 " samples that narxd refused",
               source->settings->topic, source->bad_records, source->lost_samples);
    return stored;
}
