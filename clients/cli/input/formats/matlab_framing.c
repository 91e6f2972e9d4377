#include "clients/cli/input/formats/matlab_framing.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

#include "clients/cli/base/scratch.h"
#include "clients/cli/input/formats/gzip.h"
#include "clients/cli/input/formats/stored.h"
#include "proto/table/names.h"

enum { HEADER_4 = 20, HEADER_5 = 128, TAG = 8, PIECE = 64 << 10 };
enum { TYPE_MATRIX = 14, TYPE_COMPRESSED = 15 };
enum { CLASS_CELL = 1, CLASS_STRUCT = 2, CLASS_DOUBLE = 6, CLASS_UINT64 = 15, CLASS_OPAQUE = 17 };
enum { NESTING_LIMIT = 64, RANK_LIMIT = 32 };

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

void matlab_leave_out(struct binary_file *binary, const char *name, const char *kind)
{
    char names[2][NAME_QUOTE_SIZE];
    kind = kind ? kind : "object, such as a table or a timeseries";
    if (!*binary->left_out)
        snprintf(binary->left_out, sizeof binary->left_out,
                 "\"%s\" is a MATLAB %s, which is not read; save its columns as vectors",
                 name_clean((struct span){name, strlen(name)}, names[0], sizeof names[0]),
                 name_clean((struct span){kind, strlen(kind)}, names[1], sizeof names[1]));
}

static bool damaged(const char *fault, struct error *error)
{
    return error_set(error, ERROR_INVALID, "the MAT-file is damaged: %s", fault);
}

static bool read_at(const struct binary_file *binary, uint64_t offset, void *bytes, size_t size,
                    struct error *error)
{
    ssize_t got = pread(binary->descriptor, bytes, size, (off_t)offset);
    return got == (ssize_t)size ||
           error_set(error, ERROR_INVALID, got < 0 ? "%m" : "the MAT-file is cut off");
}

static bool check_4(const struct binary_file *binary, struct error *error)
{
    char header[HEADER_4];
    for (uint64_t at = 0, size = 0; at < binary->size; at += size) {
        if (!read_at(binary, at, header, sizeof header, error))
            return false;
        if (!(size = size_of_4(header)))
            return damaged("a variable has a malformed header", error);
        if (!read_at(binary, at + size - 1, header, 1, error))
            return false;
    }
    return true;
}

struct unpacking {
    struct binary_file *binary;
    FILE *plain;
    bool big_endian;
    uint64_t written, left_out;
    z_stream stream;
    uint8_t packed[PIECE], unpacked[PIECE];
};

struct element {
    uint64_t type, at, size;
    char start[4 * RANK_LIMIT];
};

static uint64_t word(const struct unpacking *unpacking, const char *bytes)
{
    return stored_bits(bytes, 4, unpacking->big_endian);
}

// Takes the next element of `plain` from `at`. One of up to 4 bytes shares its tag's 8.
static bool take(const struct unpacking *unpacking, uint64_t *at, uint64_t end,
                 struct element *element)
{
    char bytes[TAG + sizeof element->start] = {0};
    if (*at + TAG > end || pread(fileno(unpacking->plain), bytes, sizeof bytes, (off_t)*at) < TAG)
        return false;
    uint64_t small = word(unpacking, bytes) >> 16, tag = small ? 4 : TAG;
    *element = (struct element){word(unpacking, bytes) & 0xffff, *at + tag,
                                small ? small : word(unpacking, bytes + 4)};
    memcpy(element->start, bytes + tag, MIN(element->size, sizeof element->start - 1));
    *at += roundup(tag + element->size, TAG);
    return element->at + element->size <= end;
}

// An array has its flags, its dimensions and its name, and then as much as those call for.
static bool is_sound(const struct unpacking *unpacking, const struct element *array, size_t depth)
{
    static const uint8_t sizes[] = {0, 1, 1, 2, 2, 4, 4, 4, 0, 8, 0, 0, 8, 8};
    uint64_t at = array->at, end = at + array->size, count = 1;
    struct element flags, shape, part, names;
    if (array->type != TYPE_MATRIX || depth > NESTING_LIMIT)
        return false;
    if (!take(unpacking, &at, end, &flags) || !take(unpacking, &at, end, &shape) ||
        !take(unpacking, &at, end, &part))
        return depth && !array->size;
    for (size_t i = 0; i < MIN(shape.size, sizeof shape.start); i += 4)
        count = MIN(count * word(unpacking, shape.start + i), UINT32_MAX);
    uint8_t class = (uint8_t)word(unpacking, flags.start);
    if (class >= CLASS_DOUBLE && class <= CLASS_UINT64)
        return !count || (take(unpacking, &at, end, &part) && part.type < sizeof sizes &&
                          part.size && part.size == count * sizes[part.type]);
    if (class == CLASS_STRUCT) {
        if (!take(unpacking, &at, end, &part) || !take(unpacking, &at, end, &names))
            return false;
        count *= names.size / MAX(word(unpacking, part.start), 1);
    } else if (class != CLASS_CELL) {
        return true;
    }
    for (; count; count--)
        if (!take(unpacking, &at, end, &part) || !is_sound(unpacking, &part, depth + 1))
            return false;
    return at >= end;
}

// Checks the variable that was copied last, from `at`. An object, which has its flags, its name,
// the name of its class system and that of its class, is taken back.
static bool check_variable(struct unpacking *unpacking, uint64_t at, struct error *error)
{
    struct element variable, parts[4];
    uint64_t start = at, end = unpacking->written;
    if (fflush(unpacking->plain) != 0)
        return scratch_fail(error);
    if (!take(unpacking, &at, end, &variable) || at < end || !is_sound(unpacking, &variable, 0))
        return damaged("a variable does not hold what it claims", error);
    at = variable.at;
    for (size_t i = 0; i < 4; i++)
        if (!take(unpacking, &at, end, &parts[i]) ||
            (uint8_t)word(unpacking, parts[0].start) != CLASS_OPAQUE)
            return true;
    matlab_leave_out(unpacking->binary, parts[1].start, parts[3].start);
    unpacking->left_out += end - start;
    unpacking->written = start;
    return (ftruncate(fileno(unpacking->plain), (off_t)start) == 0 &&
            fseeko(unpacking->plain, (off_t)start, SEEK_SET) == 0) ||
           scratch_fail(error);
}

static bool put(struct unpacking *unpacking, const void *bytes, size_t size, struct error *error)
{
    unpacking->written += size;
    return check_expansion(unpacking->binary->size, unpacking->written + unpacking->left_out,
                           error) &&
           (fwrite(bytes, 1, size, unpacking->plain) == size || scratch_fail(error));
}

static bool copy(struct unpacking *unpacking, uint64_t at, uint64_t end, struct error *error)
{
    for (size_t size = 0; at < end; at += size) {
        size = MIN(end - at, PIECE);
        if (!read_at(unpacking->binary, at, unpacking->packed, size, error) ||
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
            if (!read_at(unpacking->binary, at, unpacking->packed, stream->avail_in, error))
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
    const struct binary_file *binary = unpacking->binary;
    char header[HEADER_5];
    if (!read_at(binary, 0, header, HEADER_5, error) || !put(unpacking, header, HEADER_5, error))
        return false;
    unpacking->big_endian = header[HEADER_5 - 1] == 'I';
    for (uint64_t at = HEADER_5, end = 0; at < binary->size; at = end) {
        if (!read_at(binary, at, header, TAG, error))
            return false;
        end = at + TAG + word(unpacking, header + 4);
        uint64_t start = unpacking->written;
        if (!read_at(binary, end - 1, header + TAG, 1, error) ||
            !(word(unpacking, header) == TYPE_COMPRESSED ? unpack(unpacking, at + TAG, end, error)
                                                         : copy(unpacking, at, end, error)))
            return false;
        if (!check_variable(unpacking, start, error))
            return false;
    }
    return scratch_rewind(unpacking->plain, error);
}

bool matlab_unpack(struct binary_file *binary, enum matlab_version version, FILE *plain,
                   struct error *error)
{
    if (version != MATLAB_5)
        return version != MATLAB_4 || check_4(binary, error);
    struct unpacking unpacking = {binary, plain};
    bool done = inflateInit(&unpacking.stream) == Z_OK ? unpack_5(&unpacking, error)
                                                       : error_no_memory(error);
    inflateEnd(&unpacking.stream);
    return done;
}
