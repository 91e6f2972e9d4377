// The parts of a model document. One that lists none is its own only part.
#pragma once

#include "proto/value/value.h"

size_t model_part_count(const msgpack_object *document);
// The part that gives this output.
const msgpack_object *model_part(const msgpack_object *document, size_t output);
// The furthest lag of any part.
size_t model_span(const msgpack_object *document);
