// The options that choose part of a session's past, by seq or by time.
#pragma once

#include "clients/cli/base/arguments.h"
#include "proto/value/value.h"
#include "proto/value/writer.h"

extern const struct command_option range_options[];

struct range {
    size_t from, to;
    double since, until; // NaN if not given
    bool is_given;       // any of them
};

// With `is_unix_time`, a negative time counts back from now.
bool range_read(const struct arguments *arguments, bool is_unix_time, struct range *range,
                struct error *error);
// Adds it to a request's open map.
void range_write(const struct range *range, struct writer *request);

// Moves on to the page after this reply. False at the end.
bool range_next_page(const msgpack_object *reply, struct range *range);
