// Writing one flat message as JSON, MessagePack or line protocol, in which names stay text.
#pragma once

#include "proto/base/span.h"
#include "proto/value/writer.h"

enum encoder_format { ENCODER_JSON, ENCODER_MSGPACK, ENCODER_INFLUX };

// Zeroed but for `format`, it is ready. Running out of memory sets `bytes.failed`.
struct flat_message {
    enum encoder_format format;
    struct writer bytes;
    size_t entries;
};

// Each adds to the bytes. A head and keys can be written once, and then copied into many messages.
void flat_head(struct flat_message *message, const char *measurement, const char *session);
void flat_key(struct flat_message *message, struct span name, const char *suffix);
void flat_copy(struct flat_message *message, const char *bytes, size_t size);

// A value follows each key. A number must be finite.
void flat_number(struct flat_message *message, double number);
void flat_text(struct flat_message *message, struct span text);

// Ends a message that starts the bytes.
void flat_end(struct flat_message *message, int64_t time_us);
