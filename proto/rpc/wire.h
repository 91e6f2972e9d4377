// MessagePack-RPC framing: cutting a byte stream into messages that are safe to decode.
//
// A five-byte header can promise billions of values, so each message is walked first, without
// allocating, and decoded only once it is whole and within limits.
#pragma once

#include "proto/base/error.h"
#include "proto/value/value.h"
#include "proto/value/writer.h"

enum { WIRE_PROTOCOL = 1, WIRE_DEPTH = 24, WIRE_PRODUCER_SIZE = 40, WIRE_NAME_SIZE = 129 };
enum wire_type { WIRE_REQUEST, WIRE_REPLY, WIRE_NOTIFICATION };

struct wire_limits {
    size_t bytes, values;
};

// How far a message has been walked.
struct wire_scan {
    size_t position, values, depth;
    uint64_t remaining[WIRE_DEPTH];
    bool bad_text;
};

// Bytes received and not yet decoded. A zeroed one is ready.
struct wire_input {
    char *data;
    size_t start, end, capacity;
    struct wire_scan scan;
    msgpack_zone *zone;
};

struct wire_message {
    msgpack_object value;
    const char *bytes;
    size_t size;
    bool bad_text; // a string is not UTF-8
};

enum wire_status { WIRE_WHOLE, WIRE_PARTIAL, WIRE_REFUSED };

void wire_input_free(struct wire_input *input);
// Where to receive up to `*size` bytes, after which the caller adds to `end`. NULL without memory.
char *wire_input_room(struct wire_input *input, size_t *size);
// The message is valid until the next call on `input`. After a refusal the stream is lost.
enum wire_status wire_input_next(struct wire_input *input, const struct wire_limits *limits,
                                 struct wire_message *message, struct error *error);
// Passes over a message that was read by other means.
void wire_input_skip(struct wire_input *input, size_t size);

// Decodes bytes that should hold exactly one value. The tree lives in `zone` and points into them.
const msgpack_object *wire_decode(const void *bytes, size_t size, size_t most_values,
                                  msgpack_zone *zone, struct error *error);

// Each starts a message in a writer with nothing open. One map must follow, except after an error.
void wire_begin_request(struct writer *writer, uint32_t id, const char *method);
void wire_begin_notification(struct writer *writer, const char *method);
void wire_begin_reply(struct writer *writer, uint32_t id, const struct error *error);

void wire_write_error(struct writer *writer, const char *key, const struct error *error);
// Returns false.
bool wire_read_error(const msgpack_object *map, struct error *error);

// Rows as one bin if `packed`, or else as a list of lists.
void wire_write_rows(struct writer *writer, const char *key, const double *rows, size_t count,
                     size_t width, bool packed);
// Copies each entry of the one map in `source` into the open map.
void wire_merge(struct writer *writer, const struct writer *source);
// How many bytes the value takes when encoded.
size_t wire_size(const msgpack_object *value);
