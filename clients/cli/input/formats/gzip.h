// Unpacking gzip, by zlib.
#pragma once

#include <stdint.h>
#include <zlib.h>

#include "proto/base/error.h"
#include "proto/base/span.h"

// Zero it to start.
struct gzip {
    z_stream stream;
    bool inside; // a member has begun and not ended
    bool filled; // the last piece took all its room, so more may be waiting
    uint64_t packed, unpacked;
    char text[128 << 10];
};

void gzip_free(struct gzip *gzip);
void gzip_restart(struct gzip *gzip);
// Whether gzip_take has more to give of the bytes that it has.
bool gzip_has_more(const struct gzip *gzip);
// The bytes must stay until it has no more.
void gzip_give(struct gzip *gzip, struct span packed);
// Gives a piece, which may be empty.
bool gzip_take(struct gzip *gzip, struct span *piece, struct error *error);
// Fails if the bytes stopped short.
bool gzip_finish(const struct gzip *gzip, struct error *error);

// Refuses a decompression bomb, in any format.
bool check_expansion(uint64_t packed, uint64_t unpacked, struct error *error);
