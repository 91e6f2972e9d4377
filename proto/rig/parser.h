// The inside of a decoder. Each format has a parser, which turns bytes into rows with these
// functions. They batch the rows and place the gaps.
#pragma once

#include "proto/rig/handler.h"
#include "proto/rig/settings.h"
#include "proto/table/lines.h"

struct decoder {
    struct rig_settings settings;
    struct decoder_handler handler;
    const struct rig_parser *parser;
    void *state; // the parser's own
    struct rig_fields fields;
    size_t width;
    bool stamped;
    double missing;
    struct lines lines;

    double *rows; // not yet handed over
    size_t count, capacity;
    uint64_t total;  // of all rows so far
    uint64_t lost;   // since the last sample
    size_t gap_debt; // tokens taken from the bucket that limits gaps, in samples
    bool interrupted;
    bool started; // the session has had a sample, so there can be a gap
};

// A parser has `line` or else `push`. It may leave out `end` and what follows it.
struct rig_parser {
    size_t state_size; // it starts zeroed
    bool (*start)(struct decoder *decoder, struct error *error);
    void (*stop)(struct decoder *decoder);
    void (*line)(struct decoder *decoder, struct span line);
    bool (*push)(struct decoder *decoder, const char *bytes, size_t size);
    void (*message)(struct decoder *decoder, const char *bytes, size_t size);
    void (*end)(struct decoder *decoder, enum decoder_ending ending);
    bool (*flush)(struct decoder *decoder, uint64_t now_ms);
    void (*save)(const struct decoder *decoder, struct writer *writer); // into the open map
    void (*restore)(struct decoder *decoder, const msgpack_object *saved);
};

// Exact, unlike value_number, and 0 if absent.
static inline int64_t saved_integer(const msgpack_object *saved, const char *key)
{
    const msgpack_object *value = value_get(saved, key);
    return value_is_number(value) ? value->via.i64 : 0;
}

// The next sample, all unknown. It counts only once parser_keep is called.
double *parser_row(struct decoder *decoder);
void parser_keep(struct decoder *decoder);
// Gives the kept rows to the handler.
void parser_hand_over(struct decoder *decoder);
// Puts a gap of unknown length here.
void parser_interrupt(struct decoder *decoder);

// Reports a bad record that stood for `lost` samples.
void parser_bad(struct decoder *decoder, uint64_t lost, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// The same, quoting `text` before `why`.
void parser_bad_text(struct decoder *decoder, uint64_t lost, struct span text, const char *why);

// Passes each line of a message to the parser's `line`.
void parser_message_lines(struct decoder *decoder, const char *bytes, size_t size);
// Passes on a last line that has no line end.
void parser_finish_line(struct decoder *decoder);

// The position of the used field with this name, or RIG_UNUSED. Letter case counts
// only once the rig has sent the exact name. The search starts at `guess`.
size_t parser_find_field(struct decoder *decoder, struct span name, size_t guess);
