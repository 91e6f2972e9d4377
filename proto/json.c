#include "proto/json.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

enum { DEPTH_LIMIT = 16 };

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

static json_t *convert_number(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

static json_t *convert(const msgpack_object *value);

static json_t *convert_item(const msgpack_object *list, size_t index)
{
    if (list->type == MSGPACK_OBJECT_ARRAY)
        return convert(value_at(list, index));
    double number;
    memcpy(&number, list->via.bin.ptr + index * sizeof number, sizeof number);
    return convert_number(number);
}

static json_t *convert_list(const msgpack_object *list)
{
    json_t *json = json_array();
    for (size_t i = 0; i < value_doubles_count(list); i++) {
        if (json_array_append_new(json, convert_item(list, i))) {
            json_decref(json);
            return NULL;
        }
    }
    return json;
}

static json_t *convert_map(const msgpack_object_map *map)
{
    json_t *json = json_object();
    for (size_t i = 0; i < map->size; i++) {
        const msgpack_object *key = &map->ptr[i].key;
        if (key->type == MSGPACK_OBJECT_STR &&
            json_object_setn_new(json, key->via.str.size ? key->via.str.ptr : "", key->via.str.size,
                                 convert(&map->ptr[i].val))) {
            json_decref(json);
            return NULL;
        }
    }
    return json;
}

static json_t *convert(const msgpack_object *value)
{
    switch (value ? value->type : MSGPACK_OBJECT_NIL) {
    case MSGPACK_OBJECT_MAP:
        return convert_map(&value->via.map);
    case MSGPACK_OBJECT_ARRAY:
    case MSGPACK_OBJECT_BIN:
        return convert_list(value);
    case MSGPACK_OBJECT_STR:
        return json_stringn(value->via.str.size ? value->via.str.ptr : "", value->via.str.size);
    case MSGPACK_OBJECT_BOOLEAN:
        return json_boolean(value->via.boolean);
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return json_integer(value->via.i64);
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        return value->via.u64 <= INT64_MAX ? json_integer(value->via.i64)
                                           : json_real(value_number(value));
    default:
        return convert_number(value_number(value));
    }
}

char *json_from_value(const msgpack_object *value, enum json_style style)
{
    json_t *json = convert(value);
    char *text = json_dumps(json, JSON_ENCODE_ANY |
                                      (style == JSON_INDENTED ? JSON_INDENT(2) : JSON_COMPACT));
    json_decref(json);
    return text;
}
