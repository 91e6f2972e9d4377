#include "daemon/net/http/gzip.h"

#include <zlib.h>

enum { GZIP_ONLY = 16 + MAX_WBITS, PIECE_BYTES = 32 << 10 };

static bool inflate_all(z_stream *stream, msgpack_sbuffer *plain, size_t most_bytes,
                        struct error *error)
{
    for (int status = Z_STREAM_END; stream->avail_in || status != Z_STREAM_END;) {
        char piece[PIECE_BYTES];
        // One member may follow another.
        if (status == Z_STREAM_END)
            inflateReset(stream);
        stream->next_out = (Bytef *)piece;
        stream->avail_out = sizeof piece;
        status = inflate(stream, Z_NO_FLUSH);
        size_t size = sizeof piece - stream->avail_out;
        if (status == Z_MEM_ERROR || (size && msgpack_sbuffer_write(plain, piece, size)))
            return error_no_memory(error);
        if (status != Z_OK && status != Z_STREAM_END)
            return error_set(error, ERROR_INVALID, "the body is not whole gzip: %s",
                             stream->msg ? stream->msg : "it is cut short");
        if (plain->size > most_bytes)
            return error_set(error, ERROR_LIMIT,
                             "a body may unpack to %zu bytes; send less, or raise web.body_bytes",
                             most_bytes);
    }
    return true;
}

bool gzip_unpack(msgpack_sbuffer *body, size_t most_bytes, struct error *error)
{
    z_stream stream = {(Bytef *)body->data, (uInt)body->size};
    msgpack_sbuffer plain = {0};
    if (inflateInit2(&stream, GZIP_ONLY) != Z_OK)
        return error_no_memory(error);
    bool unpacked = inflate_all(&stream, &plain, most_bytes, error);
    inflateEnd(&stream);
    msgpack_sbuffer_destroy(body);
    *body = plain;
    return unpacked;
}
