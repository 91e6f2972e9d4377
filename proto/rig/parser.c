#include "proto/rig/parser.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "proto/table/names.h"

// A token bucket limits gaps to one in SAMPLES_A_GAP, after a burst of GAP_BURST.
enum { GAP_BURST = 128, SAMPLES_A_GAP = 128, SHORT_GAP = 64 };

void parser_hand_over(struct decoder *decoder)
{
    size_t count = decoder->count;
    decoder->count = 0;
    if (count)
        decoder->handler.samples(decoder->handler.context, decoder->rows, count);
}

double *parser_row(struct decoder *decoder)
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
        parser_hand_over(decoder);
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
        parser_hand_over(decoder);
        decoder->handler.gap(decoder->handler.context, decoder->interrupted ? 0 : decoder->lost);
        decoder->gap_debt =
            MIN(decoder->gap_debt, (size_t)GAP_BURST * SAMPLES_A_GAP) + SAMPLES_A_GAP;
    } else {
        for (uint64_t i = 0; i < decoder->lost; i++) {
            parser_row(decoder);
            count_row(decoder);
        }
    }
    memcpy(parser_row(decoder), row, bytes);
}

void parser_keep(struct decoder *decoder)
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

void parser_bad(struct decoder *decoder, uint64_t lost, const char *format, ...)
{
    char why[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why, sizeof why, format, arguments);
    va_end(arguments);
    decoder->lost += lost;
    decoder->handler.bad(decoder->handler.context, why);
}

void parser_bad_text(struct decoder *decoder, uint64_t lost, struct span text, const char *why)
{
    char quoted[NAME_QUOTE_SIZE];
    parser_bad(decoder, lost, "\"%s\" %s", name_clean(text, quoted, sizeof quoted), why);
}

size_t parser_find_field(struct decoder *decoder, struct span name, size_t guess)
{
    size_t count = decoder->fields.count, other_case = RIG_UNUSED;
    for (size_t i = 0, at = guess; i < count; i++, at++) {
        at = at < count ? at : 0;
        struct rig_field *field = &decoder->fields.at[at];
        if (field->length != name.length || field->column == RIG_UNUSED)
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

void parser_finish_line(struct decoder *decoder)
{
    struct error error;
    if (!lines_finish(&decoder->lines, &error))
        parser_bad(decoder, 1, "%s", error.text);
}

void parser_message_lines(struct decoder *decoder, const char *bytes, size_t size)
{
    struct error error;
    if (!lines_push(&decoder->lines, bytes, size, &error))
        parser_bad(decoder, 1, "%s", error.text);
    parser_finish_line(decoder);
}

void parser_interrupt(struct decoder *decoder)
{
    // The samples that wait came before the gap.
    if (decoder->parser->flush)
        decoder->parser->flush(decoder, UINT64_MAX);
    decoder->interrupted = true;
}
