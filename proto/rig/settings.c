#include "proto/rig/settings.h"

#include <stdlib.h>
#include <string.h>

const char *const rig_format_names[] = {"text", "packed", "json", "influx", NULL};
const char *const rig_byte_order_names[] = {"little", "big", NULL};
const char *const rig_prefix_names[] = {"none", "bytes", "records", "values", NULL};
const char *const rig_precision_names[] = {"ns", "us", "ms", "s", NULL};
const char *const rig_type_names[] = {"f64", "f32", "u8",  "u16", "u32", "u64",
                                      "i8",  "i16", "i32", "i64", NULL};

bool rig_settings_check(const struct rig_settings *settings, const msgpack_object *map,
                        struct error *error)
{
    static const struct {
        const char *key;
        enum rig_format format;
    } owners[] = {{"byte_order", RIG_PACKED},  {"align", RIG_PACKED},       {"prefix", RIG_PACKED},
                  {"prefix_size", RIG_PACKED}, {"decimal", RIG_TEXT},       {"dates", RIG_TEXT},
                  {"cut_start", RIG_TEXT},     {"measurement", RIG_INFLUX}, {"tags", RIG_INFLUX},
                  {"precision", RIG_INFLUX},   {"wait_s", RIG_INFLUX}};
    for (size_t i = 0; i < sizeof owners / sizeof *owners; i++) {
        const msgpack_object *value = value_get(map, owners[i].key);
        if (value && settings->format != owners[i].format)
            return error_at(error, value, "%s is for the format %s, not %s", owners[i].key,
                            rig_format_names[owners[i].format], rig_format_names[settings->format]);
    }
    return !settings->missing || value_is_number(settings->missing) ||
           error_at(error, settings->missing, "missing must be a number, such as -9999");
}

static bool read_name(const msgpack_object *value, struct rig_field *field, struct error *error)
{
    static const struct field text = {.type = FIELD_TEXT, .size = sizeof field->name};
    if (!schema_read_value(&text, value, field->name, "a field's name", error))
        return false;
    field->length = strlen(field->name);
    return true;
}

static size_t find_column(const msgpack_object *columns, const char *name)
{
    for (size_t i = 0; i < value_count(columns); i++)
        if (value_is_text(value_at(columns, i), name))
            return i;
    return RIG_UNUSED;
}

static bool read_field(const msgpack_object *list, size_t index, struct rig_field *field,
                       struct error *error)
{
    static const struct field type = {.type = FIELD_CHOICE, .choices = rig_type_names};
    const msgpack_object *item = value_at(list, index);
    if (item && (item->type != MSGPACK_OBJECT_MAP || item->via.map.size != 1))
        return read_name(item, field, error);
    const msgpack_object_kv *entry = item ? item->via.map.ptr : &list->via.map.ptr[index];
    return read_name(&entry->key, field, error) &&
           schema_read_value(&type, &entry->val, &field->type, "a field's type", error);
}

bool rig_fields_read(const msgpack_object *list, const msgpack_object *columns,
                     struct rig_fields *fields, struct error *error)
{
    size_t count = value_is_type(list, MSGPACK_OBJECT_MAP) ? list->via.map.size : value_count(list);
    if (count == 0 || count > TABLE_COLUMN_LIMIT)
        return error_at(error, list, "expected a list of 1 to %d fields, as in [rack, speed: f32]",
                        TABLE_COLUMN_LIMIT);
    *fields = (struct rig_fields){calloc(count, sizeof *fields->at), count};
    if (!fields->at)
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        if (!read_field(list, i, &fields->at[i], error))
            return false;
        fields->at[i].column = find_column(columns, fields->at[i].name);
    }
    return true;
}

static bool apply_names(const msgpack_object *names, struct rig_fields *fields, struct error *error)
{
    if (names && names->type != MSGPACK_OBJECT_MAP)
        return error_at(error, names, "names must be a map, as in {speed: engine.rpm}");
    for (size_t i = 0; names && i < names->via.map.size; i++) {
        bool known = false;
        for (size_t f = 0; f < fields->count; f++)
            known = known || value_is_text(&names->via.map.ptr[i].key, fields->at[f].name);
        if (!known)
            return error_at(error, &names->via.map.ptr[i].key,
                            "each key of names must be one of the fields, such as %s",
                            fields->at[fields->count - 1].name);
    }
    for (size_t f = 0; f < fields->count; f++) {
        const msgpack_object *name = value_get(names, fields->at[f].name);
        if (name && !read_name(name, &fields->at[f], error))
            return false;
    }
    return true;
}

bool rig_fields_for_samples(const struct rig_settings *settings, const msgpack_object *columns,
                            struct rig_fields *fields, struct error *error)
{
    if (!rig_fields_read(settings->fields ? settings->fields : columns, columns, fields, error))
        return false;
    for (size_t column = 0; column < value_count(columns); column++) {
        size_t uses = 0;
        for (size_t i = 0; i < fields->count; i++)
            uses += fields->at[i].column == column;
        if (uses != 1)
            return error_at(error, settings->fields, "fields must name the session's \"%.*s\" %s",
                            VALUE_TEXT(value_at(columns, column)), uses ? "only once" : "too");
    }
    return apply_names(settings->names, fields, error);
}
