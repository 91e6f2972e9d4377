#include "proto/rpc/push.h"

#include <endian.h>
#include <string.h>

enum marker {
    FIXMAP = 0x80,
    FIXSTR = 0xa0,
    FALSE = 0xc2,
    BIN8 = 0xc4,
    UINT8 = 0xcc,
    UINT32 = 0xce,
    UINT64 = 0xcf,
    STR8 = 0xd9,
};

enum key { KEY_SESSION = 1, KEY_SAMPLES = 2, KEY_OFFSET = 4, KEY_RESULTS = 8 };

struct cursor {
    const uint8_t *at, *end;
};

static inline bool has(const struct cursor *cursor, uint64_t size)
{
    return (uint64_t)(cursor->end - cursor->at) >= size;
}

static inline bool skip_bytes(struct cursor *cursor, const char *bytes, size_t size)
{
    if (!has(cursor, size) || memcmp(cursor->at, bytes, size) != 0)
        return false;
    cursor->at += size;
    return true;
}

#define skip(cursor, literal) skip_bytes(cursor, literal, sizeof(literal) - 1)

// One of the markers from `first` to `last`, whose numbers take 1, 2, 4 and 8 bytes in turn.
static inline bool read_sized(struct cursor *cursor, uint8_t first, uint8_t last, uint64_t *number)
{
    if (!has(cursor, 1) || *cursor->at < first || *cursor->at > last)
        return false;
    size_t size = (size_t)1 << (*cursor->at - first);
    if (!has(cursor, 1 + size))
        return false;
    *number = 0;
    for (size_t i = 1; i <= size; i++)
        *number = *number << 8 | cursor->at[i];
    cursor->at += 1 + size;
    return true;
}

// A marker that holds its own number, below `count`.
static inline bool read_fixed(struct cursor *cursor, uint8_t first, uint8_t count, uint64_t *number)
{
    if (!has(cursor, 1) || (uint8_t)(*cursor->at - first) >= count)
        return false;
    *number = *cursor->at++ - first;
    return true;
}

static inline bool read_integer(struct cursor *cursor, uint64_t most, uint64_t *number)
{
    return (read_fixed(cursor, 0, FIXMAP, number) || read_sized(cursor, UINT8, UINT64, number)) &&
           *number <= most;
}

// Only ASCII, which needs no further check.
static inline bool read_name(struct cursor *cursor, char name[WIRE_NAME_SIZE])
{
    uint64_t length;
    if (!(read_fixed(cursor, FIXSTR, 32, &length) || read_sized(cursor, STR8, STR8, &length)) ||
        length >= WIRE_NAME_SIZE || !has(cursor, length))
        return false;
    for (size_t i = 0; i < length; i++) {
        if (*cursor->at == 0 || *cursor->at > 0x7f)
            return false;
        name[i] = (char)*cursor->at++;
    }
    name[length] = '\0';
    return true;
}

// Returns the entry's key, or 0.
static inline unsigned read_entry(struct cursor *cursor, struct push_message *message)
{
    uint64_t number;
    if (skip(cursor, "\xa7session"))
        return read_name(cursor, message->parameters.session) ? KEY_SESSION : 0;
    if (skip(cursor, "\xa7samples")) {
        if (!read_sized(cursor, BIN8, BIN8 + 2, &number) || !has(cursor, number))
            return 0;
        message->samples =
            (msgpack_object){MSGPACK_OBJECT_BIN, .via.bin = {number, (const char *)cursor->at}};
        cursor->at += number;
        return KEY_SAMPLES;
    }
    if (skip(cursor, "\xa6offset"))
        return read_integer(cursor, 1ULL << 53, &message->parameters.offset) ? KEY_OFFSET : 0;
    if (!skip(cursor, "\xa7results") || !read_fixed(cursor, FALSE, 2, &number))
        return 0;
    message->parameters.results = number;
    return KEY_RESULTS;
}

size_t push_read(const char *bytes, size_t size, struct push_message *message)
{
    struct cursor cursor = {(const uint8_t *)bytes, (const uint8_t *)bytes + size};
    uint64_t id = 0, entries;
    message->wants_reply = skip(&cursor, "\x94\x00");
    if (!(message->wants_reply ? read_integer(&cursor, UINT32_MAX, &id)
                               : skip(&cursor, "\x93\x02")) ||
        !skip(&cursor, "\xa4push\x91") ||
        !(read_fixed(&cursor, FIXMAP, 16, &entries) ||
          (skip(&cursor, "\xdf\0\0\0") && read_fixed(&cursor, 0, 16, &entries))))
        return 0;
    message->id = (uint32_t)id;
    message->parameters.samples = &message->samples;
    message->parameters.offset = PUSH_NO_OFFSET;
    message->parameters.results = false;
    unsigned keys = 0;
    for (unsigned key; entries; entries--, keys |= key)
        if (!(key = read_entry(&cursor, message)) || keys & key)
            return 0;
    return keys & KEY_SESSION && keys & KEY_SAMPLES ? (size_t)((const char *)cursor.at - bytes) : 0;
}

// Some libraries turn a 64-bit integer into a type of its own, so it is used only when needed.
static inline uint8_t *put_entry(uint8_t *at, const char *key, uint64_t number)
{
    *at++ = FIXSTR | strlen(key);
    at = mempcpy(at, key, strlen(key));
    *at++ = number > UINT32_MAX ? UINT64 : UINT32;
    if (number > UINT32_MAX)
        return mempcpy(at, &(uint64_t){htobe64(number)}, sizeof(uint64_t));
    return mempcpy(at, &(uint32_t){htobe32(number)}, sizeof(uint32_t));
}

size_t push_encode_reply(uint8_t bytes[PUSH_REPLY_SIZE], const struct push_progress *progress)
{
    *bytes = FIXMAP | 3;
    uint8_t *at = put_entry(bytes + 1, "seq", progress->seq);
    at = put_entry(at, "offset", progress->offset);
    return (size_t)(put_entry(at, "durable", progress->durable) - bytes);
}

// The writer counts one entry for each call, so a key and its value go in together.
static inline void write_entry(struct writer *map, const char *key, uint64_t number)
{
    uint8_t bytes[PUSH_REPLY_SIZE];
    writer_encoded(map, NULL, bytes, (size_t)(put_entry(bytes, key, number) - bytes));
}

void push_write_progress(struct writer *reply, const struct push_progress *progress)
{
    write_entry(reply, "seq", progress->seq);
    write_entry(reply, "offset", progress->offset);
    write_entry(reply, "durable", progress->durable);
}
