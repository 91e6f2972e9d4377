#include "proto/rig/decoder.h"

#include <stdlib.h>

#include "proto/rig/influx.h"
#include "proto/rig/json_lines.h"
#include "proto/rig/packed.h"
#include "proto/rig/parser.h"
#include "proto/rig/text.h"

enum { BATCH_BYTES = 64 << 10 };

static bool take_line(void *context, const struct line *line, struct error *error)
{
    (void)error;
    struct decoder *decoder = context;
    struct span text = span_trim(line->text);
    if (line->too_long)
        parser_bad_text(decoder, 1, text, "is too long");
    else if (text.length)
        decoder->parser->line(decoder, text);
    return true;
}

static bool start(struct decoder *decoder, const msgpack_object *layout, struct error *error)
{
    const msgpack_object *columns = value_get(layout, "fields");
    decoder->width = value_count(columns);
    decoder->stamped = value_is_true(value_get(layout, "stamped"));
    // Nobody knows what the rig sent while nothing listened.
    decoder->interrupted = decoder->started = value_number(value_get(layout, "seq")) > 0;
    if (!decoder->width || decoder->width > CHANNEL_LIMIT + 1)
        return error_set(error, ERROR_INVALID, "the session's layout has %zu fields",
                         decoder->width);
    if (!rig_fields_for_samples(&decoder->settings, columns, &decoder->fields, error))
        return false;
    decoder->capacity = BATCH_BYTES / sizeof(double) / decoder->width + 1;
    decoder->rows = calloc(decoder->capacity * decoder->width, sizeof(double));
    decoder->state = calloc(1, decoder->parser->state_size);
    if (!decoder->rows || !decoder->state)
        return error_no_memory(error);
    return decoder->parser->start(decoder, error);
}

struct decoder *decoder_new(const struct rig_settings *settings, const msgpack_object *layout,
                            const struct decoder_handler *handler, struct error *error)
{
    static const struct rig_parser *const parsers[] = {&text_parser, &packed_parser, &json_parser,
                                                       &influx_parser};
    struct decoder *decoder = malloc(sizeof *decoder);
    if (!decoder) {
        error_record(error, ERROR_MEMORY, NULL, "out of memory");
        return NULL;
    }
    *decoder =
        (struct decoder){*settings, *handler, parsers[settings->format],
                         .missing = value_number(settings->missing), .lines = {take_line, decoder}};
    if (start(decoder, layout, error))
        return decoder;
    decoder_free(decoder);
    return NULL;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    if (decoder->state)
        decoder->parser->stop(decoder);
    lines_free(&decoder->lines);
    free(decoder->state);
    free(decoder->fields.at);
    free(decoder->rows);
    free(decoder);
}

bool decoder_push(struct decoder *decoder, const char *bytes, size_t size)
{
    struct error error;
    if (decoder->parser->push)
        return decoder->parser->push(decoder, bytes, size);
    return lines_push(&decoder->lines, bytes, size, &error);
}

void decoder_message(struct decoder *decoder, const char *bytes, size_t size)
{
    decoder->parser->message(decoder, bytes, size);
}

void decoder_end(struct decoder *decoder, enum decoder_ending ending)
{
    struct span partial = {decoder->lines.partial.data, decoder->lines.partial.size};
    if (ending == DECODER_BROKEN && partial.length) {
        parser_bad_text(decoder, 1, partial, "was cut off");
        decoder->lines.partial.size = 0;
        decoder->lines.too_long = false;
    }
    parser_finish_line(decoder);
    if (decoder->parser->end)
        decoder->parser->end(decoder, ending);
    for (size_t i = 0; i < decoder->fields.count; i++)
        decoder->fields.at[i].exact = false;
    if (ending == DECODER_BROKEN)
        decoder_interrupt(decoder);
}

void decoder_interrupt(struct decoder *decoder)
{
    parser_interrupt(decoder);
}

bool decoder_flush(struct decoder *decoder, uint64_t now_ms)
{
    bool waiting = decoder->parser->flush && decoder->parser->flush(decoder, now_ms);
    parser_hand_over(decoder);
    return waiting;
}

void decoder_save(const struct decoder *decoder, struct writer *writer)
{
    writer_map(writer, NULL);
    writer_flag(writer, "started", decoder->started);
    writer_flag(writer, "interrupted", decoder->interrupted);
    writer_integer(writer, "lost", (int64_t)decoder->lost);
    writer_integer(writer, "gap_debt", (int64_t)decoder->gap_debt);
    if (decoder->parser->save)
        decoder->parser->save(decoder, writer);
    writer_end(writer);
}

void decoder_restore(struct decoder *decoder, const msgpack_object *saved)
{
    decoder->started |= value_is_true(value_get(saved, "started"));
    decoder->interrupted = value_is_true(value_get(saved, "interrupted"));
    decoder->lost = (uint64_t)saved_integer(saved, "lost");
    decoder->gap_debt = (size_t)saved_integer(saved, "gap_debt");
    if (decoder->parser->restore)
        decoder->parser->restore(decoder, saved);
}
