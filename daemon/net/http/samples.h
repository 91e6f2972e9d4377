// Reading a JSON body whose bulk may be samples. The JSON library allocates for each number, which
// costs more than learning from it, so rows of plain numbers are lifted out before it sees the
// rest.
#pragma once

#include "proto/error.h"
#include "proto/value.h"

// As json_to_value, but it refuses more values than a request needs.
const msgpack_object *samples_read_json(const char *text, size_t length, msgpack_zone *zone,
                                        struct error *error);
