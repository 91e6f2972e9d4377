// Tables of fields. One table checks a map, fills a struct, writes it back and documents it, for
// session settings, the configuration file and request parameters alike.
#pragma once

#include <stddef.h>

#include "proto/base/error.h"
#include "proto/value/value.h"
#include "proto/value/writer.h"

enum field_type {
    FIELD_FLAG,    // bool
    FIELD_INTEGER, // size_t, from `min` to `max`
    FIELD_NUMBER,  // double, from `min` to `max`
    FIELD_TEXT,    // char[size]
    FIELD_CHOICE,  // an enum, in the order of `choices`
    FIELD_GROUP,   // a nested struct, described by `fields`
    FIELD_VALUE,   // const msgpack_object *, borrowed from the map and left to the caller to check
    FIELD_CUSTOM,  // handled by `read` and `write`
};

// A table ends with an entry that has no name.
struct field {
    const char *name;
    enum field_type type;
    size_t offset, size;
    double min, max;
    double initial;           // the default of a flag, number or choice
    const char *initial_text; // the default of a text; for other types, the default in words
    const char *const *choices;
    const struct field *fields;
    // `path` is the field's dotted name, for messages.
    bool (*read)(const msgpack_object *value, void *member, const char *path, struct error *error);
    void (*write)(const void *member, const char *key, struct writer *writer);
    bool required;
    bool live; // may change while running
    const char *unit, *help;
};

#define FIELD_AT(owner, member)                                                                    \
    .offset = offsetof(owner, member), .size = sizeof((owner *)0)->member

// Sets each member to its default. Values become NULL; custom members are left alone.
void schema_defaults(const struct field *fields, void *target);

// Sets the members that `map` names, in the table's order, and leaves the rest. NULL or nil stands
// for an empty map, and a nil entry for an absent one. Unknown and repeated keys are errors. `path`
// prefixes names in messages and may be "". On failure the target is partly set.
bool schema_read(const struct field *fields, const msgpack_object *map, void *target,
                 const char *path, struct error *error);

// Checks one value against one field, and stores it in `member`.
bool schema_read_value(const struct field *field, const msgpack_object *value, void *member,
                       const char *path, struct error *error);

// Adds each member to the open map.
void schema_write(const struct field *fields, const void *source, struct writer *writer);

// Adds a map for each field to the open list: its dotted name, values, default, unit, help, and
// whether it is required or live.
void schema_describe(const struct field *fields, const char *path, struct writer *writer);
