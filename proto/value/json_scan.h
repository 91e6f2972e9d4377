// The tokens of JSON, for json.c, which builds a tree, and for records, which need none.
//
// Python's and LabVIEW's NaN and Infinity are read too, as unknown numbers.
#pragma once

#include <msgpack.h>

#include "proto/base/span.h"

enum { JSON_DEPTH_LIMIT = 16 };

struct json_scan {
    const char *at, *end;
};

// The next character that is not white space, or 0.
static inline char json_peek(struct json_scan *scan)
{
    for (; scan->at < scan->end; scan->at++)
        if (!is_blank(*scan->at) && *scan->at != '\n' && *scan->at != '\r')
            return *scan->at;
    return '\0';
}

static inline bool json_skip(struct json_scan *scan, char letter)
{
    bool found = json_peek(scan) == letter;
    scan->at += found;
    return found;
}

// Takes what stands up to the next separator or quote.
static inline struct span json_take_word(struct json_scan *scan)
{
    const char *start = scan->at;
    while (scan->at < scan->end && *scan->at != ',' && *scan->at > '"' && (*scan->at | ' ') != '}')
        scan->at++;
    return span_between(start, scan->at);
}

// Takes a string. Its text lies in the input, or in `zone` if it had escapes.
bool json_take_string(struct json_scan *scan, msgpack_zone *zone, struct span *text);
// Takes the number, true, false or null that comes next. Anything else is left where it is.
bool json_take_scalar(struct json_scan *scan, msgpack_object *value);
