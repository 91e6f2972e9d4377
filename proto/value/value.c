#include "proto/value/value.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a bin of doubles is copied as it is");

bool value_is_text(const msgpack_object *value, const char *text)
{
    return value_is_type(value, MSGPACK_OBJECT_STR) && value->via.str.size == strlen(text) &&
           (!*text || memcmp(value->via.str.ptr, text, value->via.str.size) == 0);
}

bool value_is_number(const msgpack_object *value)
{
    return value_is_type(value, MSGPACK_OBJECT_FLOAT64) ||
           value_is_type(value, MSGPACK_OBJECT_FLOAT32) ||
           value_is_type(value, MSGPACK_OBJECT_POSITIVE_INTEGER) ||
           value_is_type(value, MSGPACK_OBJECT_NEGATIVE_INTEGER);
}

bool value_is_true(const msgpack_object *value)
{
    return value_is_type(value, MSGPACK_OBJECT_BOOLEAN) && value->via.boolean;
}

const msgpack_object *value_get(const msgpack_object *map, const char *key)
{
    if (!value_is_type(map, MSGPACK_OBJECT_MAP))
        return NULL;
    for (size_t i = 0; i < map->via.map.size; i++)
        if (value_is_text(&map->via.map.ptr[i].key, key))
            return &map->via.map.ptr[i].val;
    return NULL;
}

size_t value_count(const msgpack_object *array)
{
    return value_is_type(array, MSGPACK_OBJECT_ARRAY) ? array->via.array.size : 0;
}

const msgpack_object *value_at(const msgpack_object *array, size_t index)
{
    return index < value_count(array) ? &array->via.array.ptr[index] : NULL;
}

double value_number(const msgpack_object *value)
{
    if (!value_is_number(value))
        return NAN;
    if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        return (double)value->via.u64;
    return value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER ? (double)value->via.i64 : value->via.f64;
}

int value_choice(const msgpack_object *value, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (value_is_text(value, names[i]))
            return i;
    return -1;
}

int value_compare_texts(const void *left, const void *right)
{
    const msgpack_object_str *a = &((const msgpack_object *)left)->via.str;
    const msgpack_object_str *b = &((const msgpack_object *)right)->via.str;
    return a->size != b->size ? (a->size < b->size ? -1 : 1) : memcmp(a->ptr, b->ptr, a->size);
}

size_t value_doubles_count(const msgpack_object *value)
{
    return value_is_type(value, MSGPACK_OBJECT_BIN) ? value->via.bin.size / sizeof(double)
                                                    : value_count(value);
}

bool value_doubles(const msgpack_object *value, double *numbers, size_t count)
{
    if (value_is_type(value, MSGPACK_OBJECT_BIN) && value->via.bin.size == count * sizeof(double)) {
        if (count)
            memcpy(numbers, value->via.bin.ptr, value->via.bin.size);
        return true;
    }
    if (!value_is_type(value, MSGPACK_OBJECT_ARRAY) || value->via.array.size != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        const msgpack_object *item = &value->via.array.ptr[i];
        if (!value_is_number(item) && item->type != MSGPACK_OBJECT_NIL)
            return false;
        numbers[i] = value_number(item);
    }
    return true;
}

static const char *kind(const msgpack_object *value)
{
    switch (value ? value->type : MSGPACK_OBJECT_NIL) {
    case MSGPACK_OBJECT_NIL:
        return "nothing";
    case MSGPACK_OBJECT_BOOLEAN:
        return value->via.boolean ? "true" : "false";
    case MSGPACK_OBJECT_STR:
        return "a long text";
    case MSGPACK_OBJECT_ARRAY:
        return "a list";
    case MSGPACK_OBJECT_MAP:
        return "a map";
    default:
        return "binary data";
    }
}

const char *value_describe(const msgpack_object *value, char text[VALUE_DESCRIPTION_SIZE])
{
    if (value_is_number(value))
        snprintf(text, VALUE_DESCRIPTION_SIZE, "%.15g", value_number(value));
    else if (value_is_type(value, MSGPACK_OBJECT_STR) && value->via.str.size <= 64)
        snprintf(text, VALUE_DESCRIPTION_SIZE, "the text \"%.*s\"", VALUE_TEXT(value));
    else
        snprintf(text, VALUE_DESCRIPTION_SIZE, "%s", kind(value));
    return text;
}
