#include "proto/rpc/wire.h"

#include "proto/base/utf8.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LEAST_ROOM = 32 << 10, KEPT_CAPACITY = 1 << 20, ZONE_CHUNK = 4096 };
enum { FIXARRAY = 0x90, NIL = 0xc0, FIRST_TYPED = 0xc0 };

enum shape { SHAPE_NONE, SHAPE_BYTES, SHAPE_TEXT, SHAPE_LIST, SHAPE_MAP };

// What follows the markers from 0xc0 to 0xdf: a big-endian length, then bytes of a fixed size.
static const struct marker {
    uint8_t shape, length_bytes, fixed_bytes;
} markers[32] = {
    {SHAPE_BYTES},        {SHAPE_NONE},        {SHAPE_BYTES},       {SHAPE_BYTES},
    {SHAPE_BYTES, 1},     {SHAPE_BYTES, 2},    {SHAPE_BYTES, 4},    {SHAPE_BYTES, 1, 1},
    {SHAPE_BYTES, 2, 1},  {SHAPE_BYTES, 4, 1}, {SHAPE_BYTES, 0, 4}, {SHAPE_BYTES, 0, 8},
    {SHAPE_BYTES, 0, 1},  {SHAPE_BYTES, 0, 2}, {SHAPE_BYTES, 0, 4}, {SHAPE_BYTES, 0, 8},
    {SHAPE_BYTES, 0, 1},  {SHAPE_BYTES, 0, 2}, {SHAPE_BYTES, 0, 4}, {SHAPE_BYTES, 0, 8},
    {SHAPE_BYTES, 0, 2},  {SHAPE_BYTES, 0, 3}, {SHAPE_BYTES, 0, 5}, {SHAPE_BYTES, 0, 9},
    {SHAPE_BYTES, 0, 17}, {SHAPE_TEXT, 1},     {SHAPE_TEXT, 2},     {SHAPE_TEXT, 4},
    {SHAPE_LIST, 2},      {SHAPE_LIST, 4},     {SHAPE_MAP, 2},      {SHAPE_MAP, 4},
};

struct item {
    enum shape shape;
    uint64_t header, payload, children;
};

// False if the header is not all there yet.
static inline bool read_item(const uint8_t *at, size_t available, struct item *item)
{
    uint64_t length = 0;
    *item = (struct item){.shape = SHAPE_BYTES, .header = 1};
    if (*at >= 0xa0 && *at < FIRST_TYPED) {
        item->shape = SHAPE_TEXT;
        length = *at & 0x1f;
    } else if (*at >= 0x80 && *at < FIRST_TYPED) {
        item->shape = *at < FIXARRAY ? SHAPE_MAP : SHAPE_LIST;
        length = *at & 0x0f;
    } else if (*at >= FIRST_TYPED && *at < 0xe0) {
        const struct marker *marker = &markers[*at - FIRST_TYPED];
        if (available <= marker->length_bytes)
            return false;
        for (size_t i = 1; i <= marker->length_bytes; i++)
            length = length << 8 | at[i];
        item->shape = marker->shape;
        item->header += marker->length_bytes + marker->fixed_bytes;
    }
    if (item->shape >= SHAPE_LIST)
        item->children = length << (item->shape == SHAPE_MAP);
    else
        item->payload = length;
    return true;
}

static inline bool check_item(const struct wire_scan *scan, const struct item *item,
                              const struct wire_limits *limits, struct error *error)
{
    if (item->shape == SHAPE_NONE)
        return error_set(error, ERROR_MALFORMED, "byte %zu is not MessagePack", scan->position);
    if (scan->position + item->header + item->payload + item->children > limits->bytes)
        return error_set(error, ERROR_LIMIT, "a message may hold %zu bytes; send less at a time",
                         limits->bytes);
    if (scan->values + item->children > limits->values)
        return error_set(error, ERROR_LIMIT,
                         "a message may hold %zu values; send fewer at a time, or pack the samples",
                         limits->values);
    if (item->shape >= SHAPE_LIST && scan->depth == WIRE_DEPTH)
        return error_set(error, ERROR_LIMIT, "a message may nest %d deep", WIRE_DEPTH);
    return true;
}

static enum wire_status walk(struct wire_scan *scan, const uint8_t *bytes, size_t size,
                             const struct wire_limits *limits, struct error *error)
{
    do {
        struct item item;
        size_t available = size - scan->position;
        if (!available || !read_item(bytes + scan->position, available, &item))
            return WIRE_PARTIAL;
        if (!check_item(scan, &item, limits, error))
            return WIRE_REFUSED;
        if (item.header + item.payload > available)
            return WIRE_PARTIAL;
        if (item.shape == SHAPE_TEXT &&
            !is_utf8(bytes + scan->position + item.header, item.payload))
            scan->bad_text = true;
        scan->position += item.header + item.payload;
        scan->values += item.children;
        if (item.children)
            scan->remaining[scan->depth++] = item.children;
        else
            while (scan->depth && --scan->remaining[scan->depth - 1] == 0)
                scan->depth--;
    } while (scan->depth);
    return WIRE_WHOLE;
}

static bool unpack(const char *bytes, size_t size, msgpack_zone *zone, msgpack_object *value,
                   struct error *error)
{
    return (zone && value &&
            msgpack_unpack(bytes, size, NULL, zone, value) == MSGPACK_UNPACK_SUCCESS) ||
           error_no_memory(error);
}

void wire_input_free(struct wire_input *input)
{
    free(input->data);
    msgpack_zone_free(input->zone);
    *input = (struct wire_input){0};
}

char *wire_input_room(struct wire_input *input, size_t *size)
{
    size_t held = input->end - input->start, capacity = input->capacity;
    if (input->start) {
        memmove(input->data, input->data + input->start, held);
        input->start = 0;
        input->end = held;
    }
    if (capacity - held < LEAST_ROOM)
        capacity += MAX(capacity / 2, 2 * (size_t)LEAST_ROOM);
    else if (capacity > KEPT_CAPACITY && held < LEAST_ROOM)
        capacity = KEPT_CAPACITY;
    if (capacity != input->capacity) {
        char *data = realloc(input->data, capacity);
        if (!data)
            return NULL;
        input->data = data;
        input->capacity = capacity;
    }
    *size = capacity - held;
    return input->data + held;
}

void wire_input_skip(struct wire_input *input, size_t size)
{
    input->start += size;
    input->scan.position = input->scan.values = input->scan.depth = 0;
    input->scan.bad_text = false;
}

enum wire_status wire_input_next(struct wire_input *input, const struct wire_limits *limits,
                                 struct wire_message *message, struct error *error)
{
    struct wire_scan *scan = &input->scan;
    if (input->zone)
        msgpack_zone_clear(input->zone);
    else
        input->zone = msgpack_zone_new(ZONE_CHUNK);
    if (input->start == input->end)
        return WIRE_PARTIAL;
    message->bytes = input->data + input->start;
    enum wire_status status =
        walk(scan, (const uint8_t *)message->bytes, input->end - input->start, limits, error);
    if (status != WIRE_WHOLE)
        return status;
    message->size = scan->position;
    message->bad_text = scan->bad_text;
    wire_input_skip(input, message->size);
    return unpack(message->bytes, message->size, input->zone, &message->value, error)
               ? WIRE_WHOLE
               : WIRE_REFUSED;
}

const msgpack_object *wire_decode(const void *bytes, size_t size, size_t most_values,
                                  msgpack_zone *zone, struct error *error)
{
    struct wire_scan scan = {0};
    struct wire_limits limits = {SIZE_MAX, most_values};
    enum wire_status status = walk(&scan, bytes, size, &limits, error);
    if (status == WIRE_REFUSED)
        return NULL;
    if (status == WIRE_PARTIAL || scan.position != size || scan.bad_text) {
        error_record(error, ERROR_MALFORMED, NULL, "it is cut short, or is not MessagePack");
        return NULL;
    }
    msgpack_object *value = zone ? msgpack_zone_malloc(zone, sizeof *value) : NULL;
    return unpack(bytes, size, zone, value, error) ? value : NULL;
}

// Messages follow one another in one buffer, so their envelopes are written as plain bytes.
static void put_marker(struct writer *writer, uint8_t marker)
{
    writer_encoded(writer, NULL, &marker, 1);
}

// `then` is the marker after the id, or 0 for none.
static void put_id(struct writer *writer, enum wire_type type, uint32_t id, uint8_t then)
{
    const uint8_t bytes[] = {FIXARRAY | 4, type, 0xce, id >> 24, id >> 16, id >> 8, id, then};
    writer_encoded(writer, NULL, bytes, sizeof bytes - !then);
}

void wire_begin_request(struct writer *writer, uint32_t id, const char *method)
{
    put_id(writer, WIRE_REQUEST, id, 0);
    writer_text(writer, NULL, method);
    put_marker(writer, FIXARRAY | 1);
}

void wire_begin_notification(struct writer *writer, const char *method)
{
    put_marker(writer, FIXARRAY | 3);
    put_marker(writer, WIRE_NOTIFICATION);
    writer_text(writer, NULL, method);
    put_marker(writer, FIXARRAY | 1);
}

void wire_begin_reply(struct writer *writer, uint32_t id, const struct error *error)
{
    put_id(writer, WIRE_REPLY, id, error ? 0 : NIL);
    if (error) {
        wire_write_error(writer, NULL, error);
        put_marker(writer, NIL);
    }
}

void wire_write_error(struct writer *writer, const char *key, const struct error *error)
{
    writer_map(writer, key);
    writer_text(writer, "code", error_code_names[error->code]);
    writer_text(writer, "message", error->text);
    writer_end(writer);
}

bool wire_read_error(const msgpack_object *map, struct error *error)
{
    const msgpack_object *message = value_get(map, "message");
    int code = value_choice(value_get(map, "code"), error_code_names);
    if (!value_is_type(message, MSGPACK_OBJECT_STR))
        return error_set(error, ERROR_MALFORMED, "the reply is not one of narxd's");
    return error_set(error, code > 0 ? code : ERROR_INVALID, "%.*s", VALUE_TEXT(message));
}

void wire_write_rows(struct writer *writer, const char *key, const double *rows, size_t count,
                     size_t width, bool packed)
{
    if (packed) {
        writer_bin(writer, key, rows, count * width * sizeof *rows);
        return;
    }
    writer_list(writer, key);
    for (size_t i = 0; i < count; i++)
        writer_numbers(writer, NULL, rows + i * width, width);
    writer_end(writer);
}

static int count_bytes(void *total, const char *bytes, size_t size)
{
    (void)bytes;
    *(size_t *)total += size;
    return 0;
}

size_t wire_size(const msgpack_object *value)
{
    size_t total = 0;
    msgpack_pack_object(&(msgpack_packer){&total, count_bytes}, *value);
    return total;
}

void wire_merge(struct writer *writer, const struct writer *source)
{
    msgpack_unpacked tree = {0};
    const msgpack_object *map = writer_decode(source, &tree);
    if (map)
        writer_entries(writer, map);
    else
        writer->failed = true;
    msgpack_unpacked_destroy(&tree);
}
