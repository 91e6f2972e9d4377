// Turning one session's feed into flat messages for viewers and databases.
//
// Each message has `session`, a numeric `timestamp` and only finite numbers: an unknown is left
// out. docs/reference/ports.md shows the forms.
#pragma once

#include "proto/rig/flat.h"
#include "proto/rpc/notice.h"
#include "proto/value/schema.h"

extern const char *const encoder_format_names[];

// Which feed to follow and how to write it.
struct feed_settings {
    char session[129];
    enum encoder_format format;
    const msgpack_object *topics;
    size_t every;
};

// Entries for the table of a struct whose member `feed` is a struct feed_settings.
// clang-format off
#define FEED_FIELDS(owner)                                                                         \
    {"session", FIELD_TEXT, FIELD_AT(owner, feed.session), .required = true,                       \
     .help = "A session's name, or a pattern such as rig-*"},                                      \
    {"format", FIELD_CHOICE, FIELD_AT(owner, feed.format), .choices = encoder_format_names,        \
     .help = "Of the messages"},                                                                   \
    {"topics", FIELD_VALUE, FIELD_AT(owner, feed.topics), .initial_text = "[predictions]",         \
     .help = "A list of predictions, tests and events"},                                           \
    {"every", FIELD_INTEGER, FIELD_AT(owner, feed.every), .min = 1, .max = 1e9, .initial = 1,      \
     .help = "Keeps one prediction in this many"}
// clang-format on

bool feed_read_topics(const struct feed_settings *settings, unsigned *topics, struct error *error);

// A text message ends in a newline. It is valid during the call. Returning false drops the rest of
// the notice.
typedef bool encoder_outlet(void *context, const char *session, const char *message, size_t size);

// Follows the notices of one subscription, for any number of sessions.
struct encoder;

// Returns NULL if memory ran out.
struct encoder *encoder_new(enum encoder_format format, encoder_outlet *outlet, void *context);
void encoder_free(struct encoder *encoder);

// Takes a notification whose rows are packed, and the time in Unix microseconds. Returns how many
// messages were lost: missed by the subscription, or not taken by the outlet.
size_t encoder_take(struct encoder *encoder, const char *kind, const msgpack_object *notice,
                    int64_t now_us);
