// Cutting a stream of bytes into lines that end in LF, CRLF or CR.
#pragma once

#include <msgpack.h>
#include <stdint.h>

#include "proto/base/error.h"
#include "proto/base/span.h"

struct line {
    struct span text; // with no line end or byte-order mark
    uint64_t number;  // from 1
    bool too_long;    // then `text` is only its start
};

// Zeroed but for `take` and `context`, it is ready.
struct lines {
    bool (*take)(void *context, const struct line *line, struct error *error);
    void *context;
    msgpack_sbuffer partial;
    uint64_t count;
    bool after_return, too_long;
};

bool lines_push(struct lines *lines, const char *bytes, size_t size, struct error *error);
// Passes on a last line that has no line end.
bool lines_finish(struct lines *lines, struct error *error);
void lines_free(struct lines *lines);
