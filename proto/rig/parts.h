// What the decoder and its formats share.
#pragma once

#include "proto/rig/decoder.h"
#include "proto/table/lines.h"

struct decoder {
    struct record_settings settings;
    struct decoder_handler handler;
    const struct format *format;
    void *state; // the format's own
    struct record_fields fields;
    size_t width;
    bool stamped;
    double missing;
    struct lines lines;

    double *rows; // not yet handed over
    size_t count, capacity;
    uint64_t total; // of all rows so far
    uint64_t lost;  // since the last sample
    size_t gap_debt;
    bool interrupted;
    bool started; // the session has had a sample, so there can be a gap
};

// A format has `line` or else `push`. It may leave out `end` and what follows it.
struct format {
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

extern const struct format text_format, packed_format, json_format, influx_format;

// The next sample, all unknown. It counts only once decoder_keep is called.
double *decoder_row(struct decoder *decoder);
void decoder_keep(struct decoder *decoder);

// Reports a bad record that stood for `lost` samples.
void decoder_bad(struct decoder *decoder, uint64_t lost, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// The same, quoting `text` before `why`.
void decoder_bad_text(struct decoder *decoder, uint64_t lost, struct span text, const char *why);

// Passes each line of a message to the format's `line`.
void decoder_message_lines(struct decoder *decoder, const char *bytes, size_t size);

// The position of the used field with this name, or RECORD_UNUSED. Letter case counts
// only once the rig has sent the exact name. The search starts at `guess`.
size_t decoder_find(struct decoder *decoder, struct span name, size_t guess);
