// A request's body in gzip.
#pragma once

#include <msgpack.h>

#include "proto/base/error.h"

// Replaces the body with what it holds. More than `most_bytes` of that is an ERROR_LIMIT, and
// damage an ERROR_INVALID.
bool gzip_unpack(msgpack_sbuffer *body, size_t most_bytes, struct error *error);
