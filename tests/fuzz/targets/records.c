// The formats of ports and of the MQTT bridge. The first line holds the format's settings, and the
// rest is what a rig sends: as a stream cut in two ways, which must agree, and as datagrams.
#include <sys/param.h>

#include "proto/rig/decoder.h"
#include "proto/value/yaml.h"
#include "tests/fuzz/fuzz.h"

struct source {
    struct rig_settings record;
    bool stamped;
};

static const struct field source_fields[] = {
    RIG_FIELDS(struct source), {"stamped", FIELD_FLAG, FIELD_AT(struct source, stamped)}, {0}};

struct seen {
    size_t width;
    struct writer rows;
};

static void note_samples(void *context, const double *rows, size_t count)
{
    struct seen *seen = context;
    for (size_t i = 0; i < count; i++)
        writer_numbers(&seen->rows, NULL, rows + i * seen->width, seen->width);
}

static void note_gap(void *context, uint64_t lost)
{
    (void)context, (void)lost;
}

static void note_bad(void *context, const char *why)
{
    (void)context;
    REQUIRE(strlen(why) > 0);
}

static struct decoder *open_decoder(const struct source *source, struct seen *seen)
{
    static struct yaml *layouts;
    struct error error = {0};
    if (!layouts)
        layouts =
            yaml_from_text("[{fields: [u, y]}, {fields: [t, u, y], stamped: true}]", "", &error);
    seen->width = 2 + source->stamped;
    struct decoder_handler handler = {note_samples, note_gap, note_bad, seen};
    struct decoder *decoder = decoder_new(
        &source->record, value_at(yaml_root(layouts), source->stamped), &handler, &error);
    if (!decoder)
        require_explained(&error);
    return decoder;
}

static void stream(const struct source *source, const char *bytes, size_t size, size_t piece,
                   struct seen *seen)
{
    struct decoder *decoder = open_decoder(source, seen);
    if (!decoder)
        return;
    bool sound = true;
    for (size_t done = 0; sound && done < size; done += piece)
        sound = decoder_push(decoder, bytes + done, MIN(piece, size - done));
    decoder_end(decoder, sound ? DECODER_CLOSED : DECODER_BROKEN);
    REQUIRE(!decoder_flush(decoder, UINT64_MAX));
    decoder_free(decoder);
}

// A vertical bar ends each datagram, and several seconds pass between them.
static void send_datagrams(const struct source *source, const char *bytes, size_t size,
                           struct seen *seen)
{
    struct decoder *decoder = open_decoder(source, seen);
    for (size_t done = 0, now_ms = 1; decoder && done < size; now_ms += 4000) {
        const char *bar = memchr(bytes + done, '|', size - done);
        size_t length = bar ? (size_t)(bar - bytes) - done : size - done;
        decoder_message(decoder, bytes + done, length);
        if (length == 0)
            decoder_interrupt(decoder);
        decoder_flush(decoder, now_ms);
        done += length + 1;
    }
    decoder_free(decoder);
}

static void decode(const msgpack_object *settings, const char *bytes, size_t size)
{
    struct source source;
    struct error error = {0};
    schema_defaults(source_fields, &source);
    if (!schema_read(source_fields, settings, &source, "", &error) ||
        !rig_settings_check(&source.record, settings, &error)) {
        require_explained(&error);
        return;
    }
    struct seen whole = {0}, split = {0};
    stream(&source, bytes, size, size, &whole);
    stream(&source, bytes, size, 1 + size % 7, &split);
    require_same_bytes(&whole.rows, &split.rows);
    send_datagrams(&source, bytes, size, &split);
    writer_free(&whole.rows);
    writer_free(&split.rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *newline = size ? memchr(data, '\n', size) : NULL;
    if (!newline)
        return 0;
    size_t length = (size_t)(newline - data) + 1;
    char *text = fuzz_text(data, length);
    struct yaml *settings = yaml_from_text(text, "input", &(struct error){0});
    if (settings)
        decode(yaml_root(settings), (const char *)data + length, size - length);
    yaml_free(settings);
    free(text);
    return 0;
}
