#include "proto/value/schema.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "proto/base/suggest.h"

enum { PATH_SIZE = 192, EXPECTED_SIZE = 192 };

static const char *join(const char *path, const char *name, char joined[PATH_SIZE])
{
    if (!*path)
        return name;
    snprintf(joined, PATH_SIZE, "%s.%s", path, name);
    return joined;
}

static void store_number(const struct field *field, void *member, double number)
{
    if (field->type == FIELD_FLAG)
        *(bool *)member = number != 0;
    else if (field->type == FIELD_INTEGER)
        *(size_t *)member = (size_t)number;
    else if (field->type == FIELD_NUMBER)
        *(double *)member = number;
    else if (field->type == FIELD_CHOICE)
        *(int *)member = (int)number;
}

void schema_defaults(const struct field *fields, void *target)
{
    for (const struct field *field = fields; field->name; field++) {
        void *member = (char *)target + field->offset;
        if (field->type == FIELD_GROUP)
            schema_defaults(field->fields, member);
        else if (field->type == FIELD_TEXT)
            *(char *)mempcpy(member, field->initial_text ? field->initial_text : "",
                             field->initial_text ? strlen(field->initial_text) : 0) = '\0';
        else if (field->type == FIELD_VALUE)
            *(const msgpack_object **)member = NULL;
        else
            store_number(field, member, field->initial);
    }
}

static const char *expected(const struct field *field, char text[EXPECTED_SIZE])
{
    *text = '\0';
    switch (field->type) {
    case FIELD_FLAG:
        return "true or false";
    case FIELD_INTEGER:
    case FIELD_NUMBER:
        snprintf(text, EXPECTED_SIZE, "a %snumber from %.16g to %.16g",
                 field->type == FIELD_INTEGER ? "whole " : "", field->min, field->max);
        break;
    case FIELD_TEXT:
        snprintf(text, EXPECTED_SIZE, "text of up to %zu bytes", field->size - 1);
        break;
    case FIELD_CHOICE:
        for (size_t i = 0; field->choices[i]; i++) {
            const char *separator = field->choices[i + 1] ? ", " : " or ";
            size_t used = strlen(text);
            snprintf(text + used, EXPECTED_SIZE - used, "%s%s", i ? separator : "",
                     field->choices[i]);
        }
        break;
    default:
        break;
    }
    return text;
}

static bool store_text(const struct field *field, const msgpack_object *value, char *member)
{
    if (value->type != MSGPACK_OBJECT_STR || value->via.str.size >= field->size)
        return false;
    size_t length = value->via.str.size;
    if (length)
        memcpy(member, value->via.str.ptr, length);
    member[length] = '\0';
    return strlen(member) == length;
}

static bool store_scalar(const struct field *field, const msgpack_object *value, void *member)
{
    double number = value_number(value);
    bool valid = number >= field->min && number <= field->max;
    if (field->type == FIELD_INTEGER) {
        valid = valid && number == floor(number);
    } else if (field->type == FIELD_FLAG) {
        valid = value->type == MSGPACK_OBJECT_BOOLEAN;
        number = value_is_true(value);
    } else if (field->type == FIELD_CHOICE) {
        number = value_choice(value, field->choices);
        valid = number >= 0;
    }
    if (valid)
        store_number(field, member, number);
    return valid;
}

bool schema_read_value(const struct field *field, const msgpack_object *value, void *member,
                       const char *path, struct error *error)
{
    if (field->type == FIELD_GROUP)
        return schema_read(field->fields, value, member, path, error);
    if (field->type == FIELD_CUSTOM)
        return field->read(value, member, path, error);
    if (field->type == FIELD_VALUE) {
        *(const msgpack_object **)member = value;
        return true;
    }
    if (field->type == FIELD_TEXT ? store_text(field, value, member)
                                  : store_scalar(field, value, member))
        return true;
    char wanted[EXPECTED_SIZE], found[VALUE_DESCRIPTION_SIZE];
    return error_at(error, value, "%s must be %s, not %s", path, expected(field, wanted),
                    value_describe(value, found));
}

static bool refuse_key(const struct field *fields, const msgpack_object *key, const char *path,
                       struct error *error)
{
    char found[VALUE_DESCRIPTION_SIZE];
    const char *in = *path ? " in " : "";
    if (key->type != MSGPACK_OBJECT_STR || key->via.str.size > PATH_SIZE)
        return error_at(error, key, "a key%s%s must be a name, not %s", in, path,
                        value_describe(key, found));
    struct suggestion suggestion = {.typed = key->via.str.ptr, .length = key->via.str.size};
    for (const struct field *field = fields; field->name; field++)
        suggest_offer(&suggestion, field->name);
    return error_at(error, key, "unknown key \"%.*s\"%s%s; %s", VALUE_TEXT(key), in, path,
                    suggest_advice(&suggestion));
}

static bool check_keys(const struct field *fields, const msgpack_object *map, const char *path,
                       struct error *error)
{
    for (size_t i = 0; i < map->via.map.size; i++) {
        const msgpack_object_kv *entry = &map->via.map.ptr[i];
        const struct field *field = fields;
        while (field->name && !value_is_text(&entry->key, field->name))
            field++;
        if (!field->name)
            return refuse_key(fields, &entry->key, path, error);
        char joined[PATH_SIZE];
        if (i > 0 && value_get(map, field->name) != &entry->val)
            return error_at(error, &entry->key, "%s is given twice; remove one",
                            join(path, field->name, joined));
    }
    return true;
}

bool schema_read(const struct field *fields, const msgpack_object *map, void *target,
                 const char *path, struct error *error)
{
    char found[VALUE_DESCRIPTION_SIZE], joined[PATH_SIZE];
    if (map && map->type != MSGPACK_OBJECT_NIL) {
        if (map->type != MSGPACK_OBJECT_MAP)
            return error_at(error, map, "%s must be a map of keys and values, not %s",
                            *path ? path : "this", value_describe(map, found));
        if (!check_keys(fields, map, path, error))
            return false;
    }
    for (const struct field *field = fields; field->name; field++) {
        const msgpack_object *value = value_get(map, field->name);
        if (value && value->type != MSGPACK_OBJECT_NIL) {
            if (!schema_read_value(field, value, (char *)target + field->offset,
                                   join(path, field->name, joined), error))
                return false;
        } else if (field->required) {
            return error_at(error, map, "%s is missing: %s", join(path, field->name, joined),
                            field->help ? field->help : "add it");
        }
    }
    return true;
}

static void write_member(const struct field *field, const void *member, const char *key,
                         struct writer *writer)
{
    switch (field->type) {
    case FIELD_FLAG:
        writer_flag(writer, key, *(const bool *)member);
        break;
    case FIELD_INTEGER:
        writer_integer(writer, key, (int64_t)(*(const size_t *)member));
        break;
    case FIELD_NUMBER:
        writer_number(writer, key, *(const double *)member);
        break;
    case FIELD_TEXT:
        writer_text(writer, key, member);
        break;
    case FIELD_CHOICE:
        writer_text(writer, key, field->choices[*(const int *)member]);
        break;
    case FIELD_GROUP:
        writer_map(writer, key);
        schema_write(field->fields, member, writer);
        writer_end(writer);
        break;
    case FIELD_VALUE:
        if (*(const msgpack_object *const *)member)
            writer_value(writer, key, *(const msgpack_object *const *)member);
        break;
    case FIELD_CUSTOM:
        if (field->write)
            field->write(member, key, writer);
        break;
    }
}

void schema_write(const struct field *fields, const void *source, struct writer *writer)
{
    for (const struct field *field = fields; field->name; field++)
        write_member(field, (const char *)source + field->offset, field->name, writer);
}

static void describe_default(const struct field *field, struct writer *writer)
{
    union {
        bool flag;
        size_t integer;
        double number;
        int choice;
    } initial = {0};
    if (field->required)
        return;
    if (field->initial_text) {
        writer_text(writer, "default", field->initial_text);
    } else if (field->type != FIELD_TEXT && field->type <= FIELD_CHOICE) {
        store_number(field, &initial, field->initial);
        write_member(field, &initial, "default", writer);
    }
}

void schema_describe(const struct field *fields, const char *path, struct writer *writer)
{
    for (const struct field *field = fields; field->name; field++) {
        char joined[PATH_SIZE], values[EXPECTED_SIZE];
        const char *name = join(path, field->name, joined);
        if (field->type != FIELD_GROUP) {
            writer_map(writer, NULL);
            writer_text(writer, "name", name);
            writer_text(writer, "values", expected(field, values));
            describe_default(field, writer);
            writer_text(writer, "unit", field->unit ? field->unit : "");
            writer_text(writer, "help", field->help ? field->help : "");
            writer_flag(writer, "required", field->required);
            writer_flag(writer, "live", field->live);
            writer_end(writer);
        }
        if (field->fields)
            schema_describe(field->fields, name, writer);
    }
}
