// JSON to and from values.
#pragma once

#include "proto/base/error.h"
#include "proto/value/value.h"

// Two bytes of JSON can take 72 of memory once read.
enum { JSON_VALUE_LIMIT = 1 << 20 };

// Builds the tree in `zone`. A repeated key is an error, and deep nesting or too many values an
// ERROR_LIMIT. Returns NULL on failure.
const msgpack_object *json_to_value(const char *text, size_t length, msgpack_zone *zone,
                                    struct error *error);

enum json_style { JSON_ONE_LINE, JSON_INDENTED };

// Returns text for the caller to free, or NULL if memory ran out. Numbers round-trip exactly, and
// one that is not finite becomes null. A bin becomes a list of the doubles that it holds.
char *json_from_value(const msgpack_object *value, enum json_style style);
