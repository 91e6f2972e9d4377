#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

#include "clients/cli/input/book/matlab.h"
#include "clients/cli/input/book/stored.h"
#include "clients/cli/input/gzip.h"
#include "clients/cli/input/scratch.h"
#include "proto/table/names.h"

enum { HEADER_4 = 20, HEADER_5 = 128, TAG = 8, PIECE = 64 << 10 };
enum { TYPE_MATRIX = 14, TYPE_COMPRESSED = 15, CLASS_OPAQUE = 17 };

// The size of the level 4 variable that starts so, or 0 if none does.
static uint64_t size_of_4(const char header[HEADER_4])
{
    static const uint64_t sizes[] = {8, 4, 4, 2, 2, 1};
    bool big_endian = stored_bits(header, 4, false) >= 1000;
    uint64_t fields[5];
    for (size_t i = 0; i < 5; i++)
        fields[i] = stored_bits(header + 4 * i, 4, big_endian);
    uint64_t type = fields[0] - (big_endian ? 1000 : 0), values = fields[1] * fields[2];
    uint64_t imaginary = fields[3], name = fields[4];
    if (type / 10 > 5 || type % 10 > 2 || values >> 48 || imaginary > 1 || name < 2 || name > 255)
        return 0;
    return HEADER_4 + name + values * sizes[type / 10] * (1 + imaginary);
}

enum matlab_version matlab_version(struct span start)
{
    const char *mark = start.length >= HEADER_5 ? start.text + HEADER_5 - 4 : "none";
    if (memcmp(mark, "\0\1IM", 4) == 0 || memcmp(mark, "\1\0MI", 4) == 0)
        return MATLAB_5;
    if (memcmp(mark, "\0\2IM", 4) == 0 || memcmp(mark, "\2\0MI", 4) == 0)
        return MATLAB_7_3;
    return start.length >= HEADER_4 && size_of_4(start.text) ? MATLAB_4 : MATLAB_NONE;
}

void matlab_leave_out(struct book *book, const char *name, const char *kind)
{
    if (!*book->left_out)
        snprintf(book->left_out, sizeof book->left_out,
                 "\"%s\" is a MATLAB %s, which is not read; save its columns as vectors",
                 name_clean((struct span){name, strlen(name)}, (char[NAME_QUOTE_SIZE]){0},
                            NAME_QUOTE_SIZE),
                 kind ? kind : "object, such as a table or a timeseries");
}

static bool damaged(const char *fault, struct error *error)
{
    return error_set(error, ERROR_INVALID, "the MAT-file is damaged: %s", fault);
}

static bool read_at(const struct book *book, uint64_t offset, void *bytes, size_t size,
                    struct error *error)
{
    ssize_t got = pread(book->descriptor, bytes, size, (off_t)offset);
    return got == (ssize_t)size ||
           error_set(error, ERROR_INVALID, got < 0 ? "%m" : "the MAT-file is cut off");
}

static bool check_4(const struct book *book, struct error *error)
{
    char header[HEADER_4];
    for (uint64_t at = 0, size = 0; at < book->size; at += size) {
        if (!read_at(book, at, header, sizeof header, error))
            return false;
        if (!(size = size_of_4(header)))
            return damaged("a variable has a malformed header", error);
        if (!read_at(book, at + size - 1, header, 1, error))
            return false;
    }
    return true;
}

struct unpacking {
    struct book *book;
    FILE *plain;
    bool big_endian;
    uint64_t written;
    uint64_t left; // of the variable that is being copied
    bool started, skipping;
    z_stream stream;
    uint8_t packed[PIECE], unpacked[PIECE];
};

// Takes an element of at most 255 bytes off the front, as text. One of up to 4 shares its tag.
static void take_text(const struct unpacking *unpacking, struct span *rest, char *text)
{
    *text = '\0';
    if (rest->length < TAG)
        return;
    uint64_t small = stored_bits(rest->text, 4, unpacking->big_endian) >> 16;
    uint64_t size = small ? small : stored_bits(rest->text + 4, 4, unpacking->big_endian);
    uint64_t whole = small ? TAG : TAG + roundup(size, TAG);
    if (small > 4 || whole > rest->length)
        return;
    name_clean((struct span){rest->text + (small ? 4 : TAG), size}, text, NAME_QUOTE_SIZE);
    *rest = span_between(rest->text + whole, span_end(*rest));
}

// An object has its flags, its name, the name of its class system and that of its class.
static bool start_variable(struct unpacking *unpacking, const uint8_t *bytes, size_t size,
                           struct error *error)
{
    if (size < TAG || stored_bits(bytes, 4, unpacking->big_endian) != TYPE_MATRIX)
        return damaged("it holds something that is no variable", error);
    unpacking->started = true;
    unpacking->left = TAG + stored_bits(bytes + 4, 4, unpacking->big_endian);
    unpacking->skipping =
        size >= 3 * TAG &&
        (uint8_t)stored_bits(bytes + 2 * TAG, 4, unpacking->big_endian) == CLASS_OPAQUE;
    if (unpacking->skipping) {
        struct span rest = {(const char *)bytes + 3 * TAG, size - 3 * TAG};
        char texts[3][NAME_QUOTE_SIZE];
        for (size_t i = 0; i < 3; i++)
            take_text(unpacking, &rest, texts[i]);
        matlab_leave_out(unpacking->book, texts[0], *texts[2] ? texts[2] : NULL);
    }
    return true;
}

static bool put(struct unpacking *unpacking, const uint8_t *bytes, size_t size, struct error *error)
{
    if (!unpacking->started && !start_variable(unpacking, bytes, size, error))
        return false;
    if (size > unpacking->left)
        return damaged("a variable is longer than it claims", error);
    unpacking->left -= size;
    unpacking->written += size;
    return check_expansion(unpacking->book->size, unpacking->written + unpacking->left, error) &&
           (unpacking->skipping || fwrite(bytes, 1, size, unpacking->plain) == size ||
            scratch_fail(error));
}

static bool copy(struct unpacking *unpacking, uint64_t at, uint64_t end, struct error *error)
{
    for (size_t size = 0; at < end; at += size) {
        size = MIN(end - at, PIECE);
        if (!read_at(unpacking->book, at, unpacking->packed, size, error) ||
            !put(unpacking, unpacking->packed, size, error))
            return false;
    }
    return true;
}

// zlib checks the checksum at the end.
static bool unpack(struct unpacking *unpacking, uint64_t at, uint64_t end, struct error *error)
{
    z_stream *stream = &unpacking->stream;
    inflateReset(stream);
    stream->avail_in = 0;
    for (int status = Z_OK; status != Z_STREAM_END;) {
        if (!stream->avail_in && at < end) {
            stream->next_in = unpacking->packed;
            stream->avail_in = MIN(end - at, PIECE);
            if (!read_at(unpacking->book, at, unpacking->packed, stream->avail_in, error))
                return false;
            at += stream->avail_in;
        }
        stream->next_out = unpacking->unpacked;
        stream->avail_out = PIECE;
        if ((status = inflate(stream, Z_NO_FLUSH)) != Z_OK && status != Z_STREAM_END)
            return damaged(stream->msg ? stream->msg : "a variable ends early", error);
        if (!put(unpacking, unpacking->unpacked, PIECE - stream->avail_out, error))
            return false;
    }
    return true;
}

static bool unpack_5(struct unpacking *unpacking, struct error *error)
{
    const struct book *book = unpacking->book;
    char header[HEADER_5];
    if (!read_at(book, 0, header, HEADER_5, error))
        return false;
    fwrite(header, 1, HEADER_5, unpacking->plain);
    unpacking->big_endian = header[HEADER_5 - 1] == 'I';
    for (uint64_t at = HEADER_5, end = 0; at < book->size; at = end) {
        if (!read_at(book, at, header, TAG, error))
            return false;
        end = at + TAG + stored_bits(header + 4, 4, unpacking->big_endian);
        unpacking->started = false;
        if (!read_at(book, end - 1, header + TAG, 1, error) ||
            !(stored_bits(header, 4, unpacking->big_endian) == TYPE_COMPRESSED
                  ? unpack(unpacking, at + TAG, end, error)
                  : copy(unpacking, at, end, error)))
            return false;
        if (unpacking->left)
            return damaged("a variable ends early", error);
    }
    return scratch_rewind(unpacking->plain, error);
}

bool matlab_unpack(struct book *book, enum matlab_version version, FILE *plain, struct error *error)
{
    if (version != MATLAB_5)
        return version != MATLAB_4 || check_4(book, error);
    struct unpacking unpacking = {book, plain};
    bool done = inflateInit(&unpacking.stream) == Z_OK ? unpack_5(&unpacking, error)
                                                       : error_no_memory(error);
    inflateEnd(&unpacking.stream);
    return done;
}
