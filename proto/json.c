#include "proto/json.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "proto/number.h"
#include "proto/wire.h"

enum { DEPTH_LIMIT = 16, FIRST_BYTES = 512 };

struct builder {
    msgpack_zone *zone;
    struct error *error;
};

static void *allocate(struct builder *builder, size_t size)
{
    void *memory = msgpack_zone_malloc(builder->zone, size);
    if (!memory)
        error_record(builder->error, ERROR_MEMORY, NULL, "out of memory");
    return memory;
}

static bool build_text(struct builder *builder, const char *text, size_t length,
                       msgpack_object *value)
{
    char *copy = allocate(builder, length);
    *value = (msgpack_object){.type = MSGPACK_OBJECT_STR, .via.str = {length, copy}};
    return copy && memcpy(copy, text, length);
}

static bool build(struct builder *builder, json_t *json, msgpack_object *value, size_t depth);

static bool build_list(struct builder *builder, json_t *json, msgpack_object *value, size_t depth)
{
    size_t count = json_array_size(json);
    msgpack_object *items = allocate(builder, count * sizeof *items);
    *value = (msgpack_object){.type = MSGPACK_OBJECT_ARRAY, .via.array = {count, items}};
    for (size_t i = 0; items && i < count; i++)
        if (!build(builder, json_array_get(json, i), &items[i], depth + 1))
            return false;
    return items;
}

static bool build_map(struct builder *builder, json_t *json, msgpack_object *value, size_t depth)
{
    size_t count = json_object_size(json);
    msgpack_object_kv *entry = allocate(builder, count * sizeof *entry);
    if (!entry)
        return false;
    *value = (msgpack_object){.type = MSGPACK_OBJECT_MAP, .via.map = {count, entry}};
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at), entry++) {
        const char *key = json_object_iter_key(at);
        if (!build_text(builder, key, strlen(key), &entry->key) ||
            !build(builder, json_object_iter_value(at), &entry->val, depth + 1))
            return false;
    }
    return true;
}

static bool build(struct builder *builder, json_t *json, msgpack_object *value, size_t depth)
{
    if (depth > DEPTH_LIMIT)
        return error_set(builder->error, ERROR_LIMIT, "JSON nested more than %d deep", DEPTH_LIMIT);
    if (json_is_object(json))
        return build_map(builder, json, value, depth);
    if (json_is_array(json))
        return build_list(builder, json, value, depth);
    if (json_is_string(json))
        return build_text(builder, json_string_value(json), json_string_length(json), value);
    if (json_is_real(json))
        *value = (msgpack_object){MSGPACK_OBJECT_FLOAT64, .via.f64 = json_real_value(json)};
    else if (json_is_integer(json))
        *value = (msgpack_object){json_integer_value(json) < 0 ? MSGPACK_OBJECT_NEGATIVE_INTEGER
                                                               : MSGPACK_OBJECT_POSITIVE_INTEGER,
                                  .via.i64 = json_integer_value(json)};
    else if (json_is_boolean(json))
        *value = (msgpack_object){MSGPACK_OBJECT_BOOLEAN, .via.boolean = json_is_true(json)};
    else
        *value = (msgpack_object){MSGPACK_OBJECT_NIL};
    return true;
}

const msgpack_object *json_to_value(const char *text, size_t length, msgpack_zone *zone,
                                    struct error *error)
{
    json_error_t problem;
    json_t *json = json_loadb(text, length, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &problem);
    if (!json) {
        error_record(error, ERROR_MALFORMED, NULL, "not JSON at line %d, column %d: %s",
                     problem.line, problem.column, problem.text);
        return NULL;
    }
    struct builder builder = {zone, error};
    msgpack_object *value = allocate(&builder, sizeof *value);
    bool built = value && build(&builder, json, value, 0);
    json_decref(json);
    return built ? value : NULL;
}

// Text is written straight from the value: a tree of the library's, and its printf for each number,
// would cost ten times as much.
struct printer {
    msgpack_sbuffer text;
    bool indents, failed;
    size_t depth;
};

static void put(struct printer *printer, const char *bytes, size_t size)
{
    printer->failed |= msgpack_sbuffer_write(&printer->text, bytes, size) != 0;
}

static void put_text(struct printer *printer, const char *text)
{
    put(printer, text, strlen(text));
}

static void put_number(struct printer *printer, double number)
{
    char text[NUMBER_TEXT_SIZE];
    if (!isfinite(number))
        put_text(printer, "null");
    else if (number == 0 && signbit(number))
        put_text(printer, "-0.0"); // as an integer it would lose its sign
    else
        put(printer, text, number_format(text, number) - text);
}

static void put_integer(struct printer *printer, const msgpack_object *value)
{
    char text[NUMBER_TEXT_SIZE];
    if (fabs(value_number(value)) < 0x1p53)
        put_number(printer, value_number(value));
    else if (value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        put(printer, text, snprintf(text, sizeof text, "%" PRId64, value->via.i64));
    else
        put(printer, text, snprintf(text, sizeof text, "%" PRIu64, value->via.u64));
}

static void put_string(struct printer *printer, const msgpack_object_str *string)
{
    size_t size = string->size;
    // A file's name, for one, may be in any encoding.
    bool is_text = !size || wire_is_text(string->ptr, size);
    put_text(printer, "\"");
    for (size_t i = 0; i < size; i++) {
        unsigned char letter = string->ptr[i];
        char escape[8];
        if (letter == '"' || letter == '\\')
            put_text(printer, "\\");
        if (letter < ' ' || (letter > '~' && !is_text))
            put(printer, escape, snprintf(escape, sizeof escape, "\\u%04x", letter));
        else
            put(printer, &string->ptr[i], 1);
    }
    put_text(printer, "\"");
}

static void break_line(struct printer *printer)
{
    for (size_t i = 0; printer->indents && i <= printer->depth; i++)
        put_text(printer, i ? "  " : "\n");
}

static void put_value(struct printer *printer, const msgpack_object *value);

static void put_entry(struct printer *printer, const msgpack_object *owner, size_t index)
{
    if (owner->type == MSGPACK_OBJECT_ARRAY) {
        put_value(printer, &owner->via.array.ptr[index]);
    } else if (owner->type == MSGPACK_OBJECT_BIN) {
        double number;
        memcpy(&number, owner->via.bin.ptr + index * sizeof number, sizeof number);
        put_number(printer, number);
    } else {
        put_string(printer, &owner->via.map.ptr[index].key.via.str);
        put_text(printer, printer->indents ? ": " : ":");
        put_value(printer, &owner->via.map.ptr[index].val);
    }
}

static void put_entries(struct printer *printer, const msgpack_object *owner)
{
    bool is_map = owner->type == MSGPACK_OBJECT_MAP, has_any = false;
    size_t count = is_map ? owner->via.map.size : value_doubles_count(owner);
    put(printer, is_map ? "{" : "[", 1);
    printer->depth++;
    for (size_t i = 0; i < count; i++) {
        if (is_map && owner->via.map.ptr[i].key.type != MSGPACK_OBJECT_STR)
            continue;
        if (has_any)
            put_text(printer, ",");
        has_any = true;
        break_line(printer);
        put_entry(printer, owner, i);
    }
    printer->depth--;
    if (has_any)
        break_line(printer);
    put(printer, is_map ? "}" : "]", 1);
}

static void put_value(struct printer *printer, const msgpack_object *value)
{
    switch (value ? value->type : MSGPACK_OBJECT_NIL) {
    case MSGPACK_OBJECT_MAP:
    case MSGPACK_OBJECT_ARRAY:
    case MSGPACK_OBJECT_BIN:
        put_entries(printer, value);
        break;
    case MSGPACK_OBJECT_STR:
        put_string(printer, &value->via.str);
        break;
    case MSGPACK_OBJECT_BOOLEAN:
        put_text(printer, value->via.boolean ? "true" : "false");
        break;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        put_integer(printer, value);
        break;
    default:
        put_number(printer, value_number(value));
    }
}

char *json_from_value(const msgpack_object *value, enum json_style style)
{
    struct printer printer = {{.data = malloc(FIRST_BYTES), .alloc = FIRST_BYTES},
                              .indents = style == JSON_INDENTED};
    if (!printer.text.data)
        return NULL;
    put_value(&printer, value);
    put(&printer, "", 1);
    if (!printer.failed)
        return printer.text.data;
    msgpack_sbuffer_destroy(&printer.text);
    return NULL;
}
