// Reading a decoded value. MessagePack's object is the one tree type: YAML and JSON become it too.
// Every function takes NULL as "absent", so look-ups can be chained.
#pragma once

#include <msgpack.h>
#include <stdbool.h>

// For printing a string value: printf("%.*s", VALUE_TEXT(value)).
#define VALUE_TEXT(value) (int)(value)->via.str.size, (value)->via.str.ptr

const msgpack_object *value_get(const msgpack_object *map, const char *key);
// The length of an array, or 0 for anything else.
size_t value_count(const msgpack_object *array);
const msgpack_object *value_at(const msgpack_object *array, size_t index);

static inline bool value_is_type(const msgpack_object *value, msgpack_object_type type)
{
    return value && value->type == type;
}

bool value_is_text(const msgpack_object *value, const char *text);
bool value_is_number(const msgpack_object *value);
bool value_is_true(const msgpack_object *value);
// Any integer or float as a double; NaN for anything else.
double value_number(const msgpack_object *value);
// The position of a string among `names`, which end in NULL, or -1.
int value_choice(const msgpack_object *value, const char *const *names);

// An order of strings, for qsort. Each argument points at a value.
int value_compare_texts(const void *left, const void *right);

// How many doubles an array, or a bin of little-endian doubles, holds.
size_t value_doubles_count(const msgpack_object *value);
// Copies exactly `count` doubles from such a value, with nil as NaN. False if it holds anything
// else.
bool value_doubles(const msgpack_object *value, double *numbers, size_t count);

enum { VALUE_DESCRIPTION_SIZE = 80 };
// Names a value for an error message, as in `the text "five"` or `a list`. Returns `text`.
const char *value_describe(const msgpack_object *value, char text[VALUE_DESCRIPTION_SIZE]);
