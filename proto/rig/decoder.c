#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "proto/rig/parts.h"
#include "proto/table/names.h"

enum { BATCH_BYTES = 64 << 10, GAP_BURST = 128, SAMPLES_A_GAP = 128, SHORT_GAP = 64 };

static bool take_line(void *context, const struct line *line, struct error *error)
{
    (void)error;
    struct decoder *decoder = context;
    struct span text = span_trim(line->text);
    if (line->too_long)
        decoder_bad_text(decoder, 1, text, "is too long");
    else if (text.length)
        decoder->format->line(decoder, text);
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
    if (!record_fields_for_samples(&decoder->settings, columns, &decoder->fields, error))
        return false;
    decoder->capacity = BATCH_BYTES / sizeof(double) / decoder->width + 1;
    decoder->rows = calloc(decoder->capacity * decoder->width, sizeof(double));
    decoder->state = calloc(1, decoder->format->state_size);
    if (!decoder->rows || !decoder->state)
        return error_no_memory(error);
    return decoder->format->start(decoder, error);
}

struct decoder *decoder_new(const struct record_settings *settings, const msgpack_object *layout,
                            const struct decoder_handler *handler, struct error *error)
{
    static const struct format *const formats[] = {&text_format, &packed_format, &json_format,
                                                   &influx_format};
    struct decoder *decoder = malloc(sizeof *decoder);
    if (!decoder) {
        error_record(error, ERROR_MEMORY, NULL, "out of memory");
        return NULL;
    }
    *decoder =
        (struct decoder){*settings, *handler, formats[settings->format],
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
        decoder->format->stop(decoder);
    lines_free(&decoder->lines);
    free(decoder->state);
    free(decoder->fields.at);
    free(decoder->rows);
    free(decoder);
}

static void hand_over(struct decoder *decoder)
{
    size_t count = decoder->count;
    decoder->count = 0;
    if (count)
        decoder->handler.samples(decoder->handler.context, decoder->rows, count);
}

double *decoder_row(struct decoder *decoder)
{
    double *row = decoder->rows + decoder->count * decoder->width;
    for (size_t i = 0; i < decoder->width; i++)
        row[i] = NAN;
    return row;
}

static void count_row(struct decoder *decoder)
{
    decoder->gap_debt -= decoder->gap_debt > 0;
    decoder->total++;
    if (++decoder->count == decoder->capacity)
        hand_over(decoder);
}

// A gap waits for the sample after it, so that a run of bad records makes only one. Each costs the
// daemon a stored command, so where short ones come thick and fast, missing samples stand in.
static void mark_gap(struct decoder *decoder)
{
    double row[CHANNEL_LIMIT + 1];
    size_t bytes = decoder->width * sizeof *row;
    memcpy(row, decoder->rows + decoder->count * decoder->width, bytes);
    if (decoder->interrupted || decoder->lost > SHORT_GAP ||
        decoder->gap_debt < (size_t)GAP_BURST * SAMPLES_A_GAP) {
        hand_over(decoder);
        decoder->handler.gap(decoder->handler.context, decoder->interrupted ? 0 : decoder->lost);
        decoder->gap_debt =
            MIN(decoder->gap_debt, (size_t)GAP_BURST * SAMPLES_A_GAP) + SAMPLES_A_GAP;
    } else {
        for (uint64_t i = 0; i < decoder->lost; i++) {
            decoder_row(decoder);
            count_row(decoder);
        }
    }
    memcpy(decoder_row(decoder), row, bytes);
}

void decoder_keep(struct decoder *decoder)
{
    if ((decoder->lost || decoder->interrupted) && decoder->started && !decoder->stamped)
        mark_gap(decoder);
    decoder->lost = 0;
    decoder->interrupted = false;
    decoder->started = true;
    double *row = decoder->rows + decoder->count * decoder->width;
    for (size_t i = 0; !isnan(decoder->missing) && i < decoder->width; i++)
        if (row[i] == decoder->missing || row[i] == (float)decoder->missing)
            row[i] = NAN;
    count_row(decoder);
}

void decoder_bad(struct decoder *decoder, uint64_t lost, const char *format, ...)
{
    char why[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why, sizeof why, format, arguments);
    va_end(arguments);
    decoder->lost += lost;
    decoder->handler.bad(decoder->handler.context, why);
}

void decoder_bad_text(struct decoder *decoder, uint64_t lost, struct span text, const char *why)
{
    char quoted[NAME_QUOTE_SIZE];
    decoder_bad(decoder, lost, "\"%s\" %s", name_clean(text, quoted, sizeof quoted), why);
}

size_t decoder_find(struct decoder *decoder, struct span name, size_t guess)
{
    size_t count = decoder->fields.count, other_case = RECORD_UNUSED;
    for (size_t i = 0, at = guess; i < count; i++, at++) {
        at = at < count ? at : 0;
        struct record_field *field = &decoder->fields.at[at];
        if (field->length != name.length || field->column == RECORD_UNUSED)
            continue;
        if (memcmp(field->name, name.text, name.length) == 0) {
            field->exact = true;
            return at;
        }
        if (!field->exact && strncasecmp(field->name, name.text, name.length) == 0)
            other_case = at;
    }
    return other_case;
}

bool decoder_push(struct decoder *decoder, const char *bytes, size_t size)
{
    struct error error;
    if (decoder->format->push)
        return decoder->format->push(decoder, bytes, size);
    return lines_push(&decoder->lines, bytes, size, &error);
}

static void finish_line(struct decoder *decoder)
{
    struct error error;
    if (!lines_finish(&decoder->lines, &error))
        decoder_bad(decoder, 1, "%s", error.text);
}

void decoder_message_lines(struct decoder *decoder, const char *bytes, size_t size)
{
    struct error error;
    if (!lines_push(&decoder->lines, bytes, size, &error))
        decoder_bad(decoder, 1, "%s", error.text);
    finish_line(decoder);
}

void decoder_message(struct decoder *decoder, const char *bytes, size_t size)
{
    decoder->format->message(decoder, bytes, size);
}

void decoder_end(struct decoder *decoder, enum decoder_ending ending)
{
    struct span partial = {decoder->lines.partial.data, decoder->lines.partial.size};
    if (ending == DECODER_BROKEN && partial.length) {
        decoder_bad_text(decoder, 1, partial, "was cut off");
        decoder->lines.partial.size = 0;
        decoder->lines.too_long = false;
    }
    finish_line(decoder);
    if (decoder->format->end)
        decoder->format->end(decoder, ending);
    for (size_t i = 0; i < decoder->fields.count; i++)
        decoder->fields.at[i].exact = false;
    if (ending == DECODER_BROKEN)
        decoder_interrupt(decoder);
}

void decoder_interrupt(struct decoder *decoder)
{
    // The samples that wait came before the gap.
    if (decoder->format->flush)
        decoder->format->flush(decoder, UINT64_MAX);
    decoder->interrupted = true;
}

bool decoder_flush(struct decoder *decoder, uint64_t now_ms)
{
    bool waiting = decoder->format->flush && decoder->format->flush(decoder, now_ms);
    hand_over(decoder);
    return waiting;
}

void decoder_save(const struct decoder *decoder, struct writer *writer)
{
    writer_map(writer, NULL);
    writer_flag(writer, "started", decoder->started);
    writer_flag(writer, "interrupted", decoder->interrupted);
    writer_integer(writer, "lost", (int64_t)decoder->lost);
    writer_integer(writer, "gap_debt", (int64_t)decoder->gap_debt);
    if (decoder->format->save)
        decoder->format->save(decoder, writer);
    writer_end(writer);
}

void decoder_restore(struct decoder *decoder, const msgpack_object *saved)
{
    decoder->started |= value_is_true(value_get(saved, "started"));
    decoder->interrupted = value_is_true(value_get(saved, "interrupted"));
    decoder->lost = (uint64_t)saved_integer(saved, "lost");
    decoder->gap_debt = (size_t)saved_integer(saved, "gap_debt");
    if (decoder->format->restore)
        decoder->format->restore(decoder, saved);
}
