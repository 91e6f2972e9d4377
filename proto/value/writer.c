#include "proto/value/writer.h"

#include <arpa/inet.h>
#include <assert.h>
#include <math.h>
#include <string.h>

enum { ARRAY32 = 0xdd, MAP32 = 0xdf };

static int append(void *context, const char *bytes, size_t size)
{
    struct writer *writer = context;
    if (size && !writer->failed)
        writer->failed = msgpack_sbuffer_write(&writer->buffer, bytes, size) != 0;
    return 0;
}

// Counts one entry in the open container, writes its key, and returns the packer for its value.
static inline msgpack_packer entry(struct writer *writer, const char *key)
{
    msgpack_packer packer = {.data = writer, .callback = append};
    if (writer->depth)
        writer->open[writer->depth - 1].entries++;
    if (key)
        msgpack_pack_str_with_body(&packer, key, strlen(key));
    return packer;
}

void writer_free(struct writer *writer)
{
    msgpack_sbuffer_destroy(&writer->buffer);
    *writer = (struct writer){0};
}

void writer_clear(struct writer *writer)
{
    msgpack_sbuffer_clear(&writer->buffer);
    writer->failed = false;
    writer->depth = 0;
}

// The widest header leaves room for any count.
static void begin(struct writer *writer, const char *key, unsigned char marker)
{
    assert(writer->depth < WRITER_DEPTH);
    const unsigned char header[1 + sizeof(uint32_t)] = {marker};
    entry(writer, key);
    writer->open[writer->depth].header = writer->buffer.size;
    writer->open[writer->depth++].entries = 0;
    append(writer, (const char *)header, sizeof header);
}

void writer_map(struct writer *writer, const char *key)
{
    begin(writer, key, MAP32);
}

void writer_list(struct writer *writer, const char *key)
{
    begin(writer, key, ARRAY32);
}

void writer_end(struct writer *writer)
{
    assert(writer->depth > 0);
    uint32_t entries = htonl(writer->open[--writer->depth].entries);
    if (!writer->failed)
        memcpy(writer->buffer.data + writer->open[writer->depth].header + 1, &entries,
               sizeof entries);
}

void writer_nil(struct writer *writer, const char *key)
{
    msgpack_packer packer = entry(writer, key);
    msgpack_pack_nil(&packer);
}

void writer_flag(struct writer *writer, const char *key, bool flag)
{
    msgpack_packer packer = entry(writer, key);
    (flag ? msgpack_pack_true : msgpack_pack_false)(&packer);
}

void writer_integer(struct writer *writer, const char *key, int64_t integer)
{
    msgpack_packer packer = entry(writer, key);
    msgpack_pack_int64(&packer, integer);
}

void writer_number(struct writer *writer, const char *key, double number)
{
    msgpack_packer packer = entry(writer, key);
    if (isfinite(number))
        msgpack_pack_double(&packer, number);
    else
        msgpack_pack_nil(&packer);
}

void writer_numbers(struct writer *writer, const char *key, const double *numbers, size_t count)
{
    writer_list(writer, key);
    for (size_t i = 0; i < count; i++)
        writer_number(writer, NULL, numbers[i]);
    writer_end(writer);
}

void writer_text(struct writer *writer, const char *key, const char *text)
{
    writer_string(writer, key, text, strlen(text));
}

void writer_texts(struct writer *writer, const char *key, const char *const *texts, size_t count)
{
    writer_list(writer, key);
    for (size_t i = 0; i < count; i++)
        writer_text(writer, NULL, texts[i]);
    writer_end(writer);
}

void writer_string(struct writer *writer, const char *key, const char *text, size_t length)
{
    msgpack_packer packer = entry(writer, key);
    msgpack_pack_str_with_body(&packer, text, length);
}

void writer_bin(struct writer *writer, const char *key, const void *bytes, size_t size)
{
    msgpack_packer packer = entry(writer, key);
    msgpack_pack_bin_with_body(&packer, bytes, size);
}

void writer_value(struct writer *writer, const char *key, const msgpack_object *value)
{
    msgpack_packer packer = entry(writer, key);
    msgpack_pack_object(&packer, *value);
}

void writer_entries(struct writer *writer, const msgpack_object *map)
{
    for (size_t i = 0; i < map->via.map.size; i++) {
        msgpack_packer packer = entry(writer, NULL);
        msgpack_pack_object(&packer, map->via.map.ptr[i].key);
        msgpack_pack_object(&packer, map->via.map.ptr[i].val);
    }
}

void writer_encoded(struct writer *writer, const char *key, const void *bytes, size_t size)
{
    entry(writer, key);
    append(writer, bytes, size);
}

const msgpack_object *writer_decode(const struct writer *writer, msgpack_unpacked *tree)
{
    bool decoded = !writer->failed &&
                   msgpack_unpack_next(tree, writer->buffer.data, writer->buffer.size, NULL) > 0;
    return decoded ? &tree->data : NULL;
}
