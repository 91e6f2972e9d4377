#include "clients/cli/input/formats/gzip.h"

// Records shrink up to some tens of times, and deflate's best is 1,032.
enum { EXPANSION_LIMIT = 250, ALWAYS_UNPACKED = 64 << 20 };
enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS };

bool check_expansion(uint64_t packed, uint64_t unpacked, struct error *error)
{
    return unpacked <= ALWAYS_UNPACKED || unpacked / EXPANSION_LIMIT <= packed ||
           error_set(error, ERROR_LIMIT,
                     "it unpacks to over %d times its size, as a decompression bomb does",
                     EXPANSION_LIMIT);
}

void gzip_free(struct gzip *gzip)
{
    inflateEnd(&gzip->stream);
}

void gzip_restart(struct gzip *gzip)
{
    gzip->stream.avail_in = 0;
    gzip->inside = gzip->filled = false;
    gzip->packed = gzip->unpacked = 0;
}

bool gzip_has_more(const struct gzip *gzip)
{
    return gzip->stream.avail_in || gzip->filled;
}

void gzip_give(struct gzip *gzip, struct span packed)
{
    gzip->stream.next_in = (Bytef *)packed.text;
    gzip->stream.avail_in = (uInt)packed.length;
    gzip->packed += packed.length;
}

bool gzip_take(struct gzip *gzip, struct span *piece, struct error *error)
{
    z_stream *stream = &gzip->stream;
    *piece = (struct span){gzip->text, 0};
    if (!gzip->inside) {
        // Members follow one another, as after `cat a.gz b.gz`, and zeros may pad the last.
        for (; stream->avail_in && !*stream->next_in; stream->avail_in--)
            stream->next_in++;
        if (!stream->avail_in)
            return true;
        if ((stream->state ? inflateReset(stream) : inflateInit2(stream, GZIP_WINDOW_BITS)) != Z_OK)
            return error_no_memory(error);
    }
    stream->next_out = (Bytef *)gzip->text;
    stream->avail_out = sizeof gzip->text;
    int status = inflate(stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        return error_set(error, ERROR_INVALID, "the gzip file is damaged: %s",
                         stream->msg ? stream->msg : zError(status));
    gzip->inside = status != Z_STREAM_END;
    gzip->filled = gzip->inside && !stream->avail_out;
    piece->length = sizeof gzip->text - stream->avail_out;
    gzip->unpacked += piece->length;
    return check_expansion(gzip->packed - stream->avail_in, gzip->unpacked, error);
}

bool gzip_finish(const struct gzip *gzip, struct error *error)
{
    return !gzip->inside || error_set(error, ERROR_INVALID, "the gzip file is cut off");
}
