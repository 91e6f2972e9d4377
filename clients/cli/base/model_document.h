// Reading a model as fit and export write it in JSON.
#pragma once

#include "proto/base/error.h"
#include "proto/value/value.h"

// `path` is for the error.
bool model_check(const msgpack_object *document, const char *path, struct error *error);
// A document that lists no parts is its own only part.
size_t model_part_count(const msgpack_object *document);
// The part that gives this output.
const msgpack_object *model_part(const msgpack_object *document, size_t output);
// The furthest lag of any part.
size_t model_span(const msgpack_object *document);
