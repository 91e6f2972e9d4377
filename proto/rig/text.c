#include "proto/rig/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "proto/table/table.h"

// The table holds text back, in case it is a preamble. After this much, the user is told.
enum { WARN_AFTER_LINES = 4, WARN_AFTER_MS = 1000 };
// Seeking a layout is slow, so after a few refusals it is tried only once in BACKOFF_MS.
enum { PREAMBLE_BYTES = 32 << 10, FREE_REFUSALS = 4, BACKOFF_MS = 200 };

struct text_state {
    struct table_options options;
    const char **names;
    struct table *table;
    bool settled, mid_line, after_return;
    uint64_t held; // lines given to a table that has not found its layout yet
    uint64_t held_bytes, warn_ms;
    uint64_t refusals, retry_ms;
    struct error refusal;
    uint64_t blanks; // rows of NaN that the table will put in place of bad lines
};

static bool begin(void *context, const struct table_column *columns, struct error *error)
{
    (void)columns;
    (void)error;
    struct text_state *text = ((struct decoder *)context)->state;
    return text->settled = true;
}

static bool take_row(void *context, const double *values, struct error *error)
{
    (void)error;
    struct decoder *decoder = context;
    struct text_state *text = decoder->state;
    double *row = parser_row(decoder);
    bool blank = true;
    for (size_t i = 0; i < decoder->fields.count; i++) {
        blank = blank && isnan(values[i]);
        if (decoder->fields.at[i].column != RIG_UNUSED)
            row[decoder->fields.at[i].column] = values[i];
    }
    if (blank && text->blanks) {
        text->blanks--;
        return true;
    }
    text->blanks = 0;
    parser_keep(decoder);
    return true;
}

static bool take_gap(void *context, struct error *error)
{
    (void)error;
    ((struct decoder *)context)->lost++;
    return true;
}

static void take_notice(void *context, const struct table_notice *notice)
{
    struct decoder *decoder = context;
    struct text_state *text = decoder->state;
    text->blanks += notice->problem == TABLE_BAD_LINE;
    parser_bad(decoder, notice->problem == TABLE_BAD_LINE || notice->problem == TABLE_PREAMBLE,
               "%s", notice->text);
}

static bool start(struct decoder *decoder, struct error *error)
{
    const struct rig_settings *settings = &decoder->settings;
    struct text_state *text = decoder->state;
    text->names = calloc(decoder->fields.count, sizeof *text->names);
    if (!text->names)
        return error_no_memory(error);
    for (size_t i = 0; i < decoder->fields.count; i++)
        text->names[i] = decoder->fields.at[i].name;
    text->options = (struct table_options){text->names,        decoder->fields.count,
                                           TABLE_ALWAYS_ORDER, settings->decimal,
                                           settings->dates,    .cut_start = settings->cut_start};
    return true;
}

static void drop_table(struct text_state *text)
{
    table_free(text->table);
    text->table = NULL;
    text->settled = false;
    text->held = text->held_bytes = text->blanks = text->warn_ms = 0;
}

static void stop(struct decoder *decoder)
{
    struct text_state *text = decoder->state;
    drop_table(text);
    free((void *)text->names);
}

// Each line that the table held is a bad record.
static void give_up(struct decoder *decoder, const struct error *error)
{
    struct text_state *text = decoder->state;
    for (uint64_t i = 0; i == 0 || i < text->held; i++)
        parser_bad(decoder, 1, "%s", error->text);
    drop_table(text);
    text->refusal = *error;
    text->refusals++;
    // The rows below a refused header must not pass for rows in the order of the fields.
    if (error->code == ERROR_NOT_FOUND)
        text->options.order = TABLE_BY_NAME;
}

// Line by line, so that the layout does not depend on how the bytes arrive.
static bool seek_layout(struct decoder *decoder, struct span piece, struct error *error)
{
    struct text_state *text = decoder->state;
    const struct table_handler handler = {begin, take_row, take_gap, take_notice, decoder};
    if (!text->table && !(text->table = table_new(&text->options, &handler)))
        return error_no_memory(error);
    text->held += !text->mid_line;
    text->held_bytes += piece.length;
    if (!table_push(text->table, piece.text, piece.length, error) ||
        (!text->mid_line && !table_idle(text->table, error)))
        return false;
    if (text->settled || text->mid_line || text->held < WARN_AFTER_LINES ||
        text->held_bytes < PREAMBLE_BYTES)
        return true;
    return error_set(error, ERROR_LIMIT, "%d bytes held no row of %zu numbers", PREAMBLE_BYTES,
                     decoder->fields.count);
}

// Up to and including the first CR or LF.
static size_t line_length(const char *bytes, size_t size)
{
    size_t length = 1;
    while (length < size && bytes[length - 1] != '\n' && bytes[length - 1] != '\r')
        length++;
    return length;
}

static bool push(struct decoder *decoder, const char *bytes, size_t size)
{
    struct text_state *text = decoder->state;
    struct error error;
    for (size_t piece = 0; size; bytes += piece, size -= piece) {
        piece = text->settled ? size : line_length(bytes, size);
        bool second_half = !text->settled && text->after_return && *bytes == '\n';
        bool backing_off = text->refusals >= FREE_REFUSALS || (text->mid_line && !text->table);
        text->after_return = bytes[piece - 1] == '\r';
        text->mid_line = bytes[piece - 1] != '\n' && !text->after_return;
        if (second_half)
            continue;
        if (backing_off && !text->mid_line)
            parser_bad(decoder, 1, "%s", text->refusal.text);
        else if (!backing_off &&
                 !(text->settled ? table_push(text->table, bytes, piece, &error)
                                 : seek_layout(decoder, (struct span){bytes, piece}, &error)))
            give_up(decoder, &error);
    }
    return true;
}

static void message(struct decoder *decoder, const char *bytes, size_t size)
{
    const struct text_state *text = decoder->state;
    // Senders in C often include the string's terminator.
    size -= size && !bytes[size - 1];
    push(decoder, bytes, size);
    if (text->mid_line)
        push(decoder, "\n", 1);
}

static bool flush(struct decoder *decoder, uint64_t now_ms)
{
    struct text_state *text = decoder->state;
    if (text->refusals >= FREE_REFUSALS && now_ms < text->retry_ms)
        return true;
    text->refusals -= text->refusals >= FREE_REFUSALS;
    text->retry_ms = now_ms == UINT64_MAX ? 0 : now_ms + BACKOFF_MS;
    if (text->settled || text->held < WARN_AFTER_LINES || text->warn_ms == UINT64_MAX)
        return false;
    text->warn_ms = text->warn_ms ? text->warn_ms : now_ms + WARN_AFTER_MS;
    if (now_ms < text->warn_ms)
        return true;
    text->warn_ms = UINT64_MAX;
    parser_bad(decoder, 0, "no line so far is a row of %zu numbers", decoder->fields.count);
    return false;
}

static void end(struct decoder *decoder, enum decoder_ending ending)
{
    struct text_state *text = decoder->state;
    struct error error;
    bool cut = text->mid_line && ending == DECODER_BROKEN;
    if (text->table && !(cut ? table_idle : table_finish)(text->table, &error))
        give_up(decoder, &error);
    else if (cut)
        parser_bad(decoder, 1, "the last line was cut off");
    text->mid_line = text->after_return = false;
    text->refusals = 0;
    text->options.order = TABLE_ALWAYS_ORDER;
    drop_table(text);
}

const struct rig_parser text_parser = {
    sizeof(struct text_state), start, stop, NULL, push, message, end, flush};
