// The syntax of InfluxDB's line protocol. Each function takes its part from the start of `rest`.
#pragma once

#include "proto/base/span.h"

// Takes text up to a comma, a blank or `stop`, leaving its escapes in.
static inline struct span line_take_name(struct span *rest, char stop)
{
    const char *at = rest->text, *end = span_end(*rest);
    for (; at < end && *at != ',' && *at != ' ' && *at != stop; at++)
        at += *at == '\\' && at + 1 < end;
    struct span name = span_between(rest->text, at);
    *rest = span_between(at, end);
    return name;
}

static inline bool line_skip(struct span *rest, char letter)
{
    bool found = rest->length && *rest->text == letter;
    *rest = (struct span){rest->text + found, rest->length - found};
    return found;
}

// Takes the rest of a string whose opening quote is gone. False if it does not end.
static inline bool line_take_quoted(struct span *rest, struct span *text)
{
    const char *at = rest->text, *end = span_end(*rest);
    for (; at < end && *at != '"'; at++)
        at += *at == '\\' && at + 1 < end;
    *text = span_between(rest->text, at);
    *rest = span_between(at, end);
    return line_skip(rest, '"');
}

enum string_state {
    STRING_NONE,
    STRING_OPEN,  // so the line break belongs to a string
    STRING_STRAY, // what follows a closing quote shows that it closed no string
};

// How a line ends, given whether it starts within a string.
enum string_state line_string_state(struct span line, bool starts_open);
