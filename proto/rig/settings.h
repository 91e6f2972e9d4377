// How a rig lays out its records, as a port or the MQTT bridge is told in its configuration.
#pragma once

#include "proto/table/types.h"
#include "proto/value/schema.h"

enum rig_format { RIG_TEXT, RIG_PACKED, RIG_JSON, RIG_INFLUX };
enum rig_byte_order { RIG_LITTLE, RIG_BIG };
enum rig_prefix { PREFIX_NONE, PREFIX_BYTES, PREFIX_RECORDS, PREFIX_VALUES };
enum rig_precision { PRECISION_NS, PRECISION_US, PRECISION_MS, PRECISION_S };
enum rig_type {
    TYPE_F64,
    TYPE_F32,
    TYPE_U8,
    TYPE_U16,
    TYPE_U32,
    TYPE_U64,
    TYPE_I8,
    TYPE_I16,
    TYPE_I32,
    TYPE_I64
};

// As users write them. Each list ends in NULL.
extern const char *const rig_format_names[], *const rig_byte_order_names[];
extern const char *const rig_prefix_names[], *const rig_precision_names[];
extern const char *const rig_type_names[];

struct rig_settings {
    enum rig_format format;
    const msgpack_object *fields, *names;

    enum rig_byte_order byte_order;
    const msgpack_object *align;
    enum rig_prefix prefix;
    size_t prefix_size;

    enum table_decimal decimal;
    enum table_dates dates;
    const msgpack_object *missing;
    bool cut_start;

    char measurement[CHANNEL_NAME_SIZE];
    const msgpack_object *tags;
    enum rig_precision precision;
    double wait_s;
};

// Entries for the table of a struct whose member `record` is a struct rig_settings.
// clang-format off
#define RIG_FIELDS(owner)                                                                       \
    {"format", FIELD_CHOICE, FIELD_AT(owner, record.format), .choices = rig_format_names,          \
     .required = true, .help = "One of text, packed, json and influx"},                            \
    {"fields", FIELD_VALUE, FIELD_AT(owner, record.fields), .initial_text = "the session's",       \
     .help = "What a record holds, in order; for packed, each with its type"},                     \
    {"names", FIELD_VALUE, FIELD_AT(owner, record.names),                                          \
     .help = "A map from a field to the name that the rig gives it"},                              \
    {"byte_order", FIELD_CHOICE, FIELD_AT(owner, record.byte_order),                               \
     .choices = rig_byte_order_names, .help = "Of packed numbers"},                                \
    {"align", FIELD_VALUE, FIELD_AT(owner, record.align), .initial_text = "1",                     \
     .help = "Each packed field starts at a multiple of 1, 2, 4 or 8 bytes; natural is as in C"},  \
    {"prefix", FIELD_CHOICE, FIELD_AT(owner, record.prefix), .choices = rig_prefix_names,          \
     .help = "What the number before each packet counts"},                                         \
    {"prefix_size", FIELD_INTEGER, FIELD_AT(owner, record.prefix_size), .min = 1, .max = 8,        \
     .initial = 4, .unit = "bytes", .help = "Of that number"},                                     \
    {"decimal", FIELD_CHOICE, FIELD_AT(owner, record.decimal), .choices = table_decimal_names,     \
     .help = "The decimal mark of text"},                                                          \
    {"dates", FIELD_CHOICE, FIELD_AT(owner, record.dates), .choices = table_dates_names,           \
     .help = "How to read 01/02/2024 in text"},                                                    \
    {"missing", FIELD_VALUE, FIELD_AT(owner, record.missing),                                      \
     .help = "A number that the rig sends for a missing value, such as -9999"},                    \
    {"cut_start", FIELD_FLAG, FIELD_AT(owner, record.cut_start),                                   \
     .help = "Text may begin in the middle of a line, as from a serial gateway"},                  \
    {"measurement", FIELD_TEXT, FIELD_AT(owner, record.measurement),                               \
     .help = "Takes only influx lines of this measurement"},                                       \
    {"tags", FIELD_VALUE, FIELD_AT(owner, record.tags),                                            \
     .help = "Takes only influx lines with each tag in this map"},                                 \
    {"precision", FIELD_CHOICE, FIELD_AT(owner, record.precision),                                 \
     .choices = rig_precision_names, .help = "The unit of influx timestamps"},                     \
    {"wait_s", FIELD_NUMBER, FIELD_AT(owner, record.wait_s), .min = 0.1, .max = 3600,              \
     .initial = 15, .unit = "s", .help = "How long an influx sample waits for its other fields"}
// clang-format on

// Refuses keys of `map`, which filled `settings`, that belong to another format.
bool rig_settings_check(const struct rig_settings *settings, const msgpack_object *map,
                        struct error *error);

#define RIG_UNUSED SIZE_MAX

struct rig_field {
    char name[CHANNEL_NAME_SIZE + 8];
    size_t length; // of the name
    size_t column; // in a row, or RIG_UNUSED
    enum rig_type type;
    size_t offset; // in a packed record
    bool exact;    // the rig has sent the name in this letter case
};

struct rig_fields {
    struct rig_field *at; // for the owner to free, also after a failure
    size_t count;
};

// Reads a list of names, each alone or as `name: type`, or a map from name to type. Each gets its
// column among `columns`, a list of names.
bool rig_fields_read(const msgpack_object *list, const msgpack_object *columns,
                     struct rig_fields *fields, struct error *error);

// The fields of a record for a session with these `columns`, every one of which they must cover.
bool rig_fields_for_samples(const struct rig_settings *settings, const msgpack_object *columns,
                            struct rig_fields *fields, struct error *error);
