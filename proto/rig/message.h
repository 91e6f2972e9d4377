// Writing one flat message as JSON, MessagePack or line protocol, in which names stay text.
#pragma once

#include "proto/base/span.h"
#include "proto/rig/encoder.h"

// Zeroed but for `format`, it is ready. Running out of memory sets `bytes.failed`.
struct message {
    enum encoder_format format;
    struct writer bytes;
    size_t entries;
};

// Each adds to the bytes. A head and keys can be written once, and then copied into many messages.
void message_head(struct message *message, const char *measurement, const char *session);
void message_key(struct message *message, struct span name, const char *suffix);
void message_copy(struct message *message, const char *bytes, size_t size);

// A value follows each key. A number must be finite.
void message_number(struct message *message, double number);
void message_text(struct message *message, struct span text);

// Ends a message that starts the bytes.
void message_end(struct message *message, int64_t time_us);
