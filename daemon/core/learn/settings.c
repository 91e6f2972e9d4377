#include "daemon/core/learn/settings.h"

static const char *const method_names[] = {"rpe", "parallel-rpe", "backprop", NULL};

static const struct forgetting TEXTBOOK_FORGETTING = {.start = 0.95, .rate = 0.99};
static const struct backprop_constant AUTOMATIC = {.automatic = true};

static const struct field schedule_fields[] = {
    {"start", FIELD_NUMBER, FIELD_AT(struct forgetting, start), .min = 0.01, .max = 1,
     .initial = 0.95, .help = "The schedule's first forgetting factor"},
    {"rate", FIELD_NUMBER, FIELD_AT(struct forgetting, rate), .min = 0, .max = 1, .initial = 0.99,
     .help = "The share of the distance to 1 that is left after each sample"},
    {0},
};

static bool read_forgetting(const msgpack_object *value, void *member, const char *path,
                            struct error *error)
{
    struct forgetting *forgetting = member;
    *forgetting = TEXTBOOK_FORGETTING;
    forgetting->automatic = value_is_text(value, "auto");
    if (value->type == MSGPACK_OBJECT_MAP)
        return schema_read(schedule_fields, value, forgetting, path, error);
    forgetting->rate = 1;
    return forgetting->automatic ||
           schema_read_value(schedule_fields, value, &forgetting->start, path, error);
}

static void write_forgetting(const void *member, const char *key, struct writer *writer)
{
    const struct forgetting *forgetting = member;
    if (forgetting->automatic) {
        writer_text(writer, key, "auto");
    } else if (forgetting->rate == 1) {
        writer_number(writer, key, forgetting->start);
    } else {
        writer_map(writer, key);
        schema_write(schedule_fields, forgetting, writer);
        writer_end(writer);
    }
}

static bool read_p0(const msgpack_object *value, void *member, const char *path,
                    struct error *error)
{
    static const struct field p0 = {.type = FIELD_NUMBER, .min = 1e-12, .max = 1e12};
    *(double *)member = 0;
    return value_is_text(value, "auto") || schema_read_value(&p0, value, member, path, error);
}

static void write_p0(const void *member, const char *key, struct writer *writer)
{
    if (*(const double *)member > 0)
        writer_number(writer, key, *(const double *)member);
    else
        writer_text(writer, key, "auto");
}

static bool read_constant(const msgpack_object *value, struct backprop_constant *constant,
                          double most, const char *path, struct error *error)
{
    const struct field fields[] = {
        {"weights", FIELD_NUMBER, FIELD_AT(struct backprop_constant, weights), .max = most,
         .required = true},
        {"thresholds", FIELD_NUMBER, FIELD_AT(struct backprop_constant, thresholds), .max = most,
         .required = true},
        {0},
    };
    *constant = (struct backprop_constant){.automatic = value_is_text(value, "auto")};
    if (value->type == MSGPACK_OBJECT_MAP)
        return schema_read(fields, value, constant, path, error);
    return constant->automatic ||
           (schema_read_value(fields, value, &constant->weights, path, error) &&
            schema_read_value(fields, value, &constant->thresholds, path, error));
}

static bool read_rate(const msgpack_object *value, void *member, const char *path,
                      struct error *error)
{
    return read_constant(value, member, 100, path, error);
}

static bool read_momentum(const msgpack_object *value, void *member, const char *path,
                          struct error *error)
{
    return read_constant(value, member, 0.999, path, error);
}

static void write_constant(const void *member, const char *key, struct writer *writer)
{
    const struct backprop_constant *constant = member;
    if (constant->automatic) {
        writer_text(writer, key, "auto");
        return;
    }
    writer_map(writer, key);
    writer_number(writer, "weights", constant->weights);
    writer_number(writer, "thresholds", constant->thresholds);
    writer_end(writer);
}

#define AT(member) FIELD_AT(struct learner_settings, member)

const struct field learner_fields[] = {
    {"method", FIELD_CHOICE, AT(method), .choices = method_names,
     .help = "How the weights follow each sample"},
    {"forgetting", FIELD_CUSTOM, AT(forgetting), .read = read_forgetting, .write = write_forgetting,
     .fields = schedule_fields, .initial_text = "auto", .live = true,
     .help = "For the RPE: auto, a constant from 0.01 to 1, or a schedule {start, rate}"},
    {"p0", FIELD_CUSTOM, AT(p0), .read = read_p0, .write = write_p0, .initial_text = "auto",
     .live = true, .help = "For the RPE: auto, or the covariance's starting diagonal"},
    {"rate", FIELD_CUSTOM, AT(rate), .read = read_rate, .write = write_constant,
     .initial_text = "auto", .live = true,
     .help = "For backprop: auto, a learning rate, or {weights, thresholds}"},
    {"momentum", FIELD_CUSTOM, AT(momentum), .read = read_momentum, .write = write_constant,
     .initial_text = "auto", .live = true,
     .help = "For backprop: auto, a number from 0 to 0.999, or {weights, thresholds}"},
    {"guards", FIELD_FLAG, AT(guards), .initial = true,
     .help = "Scaling, the search for better models, a bounded covariance, and the rules for "
             "spikes and idle rigs"},
    {0},
};

struct learner_settings learner_settings_default(void)
{
    struct learner_settings settings = {
        .forgetting = {.automatic = true}, .rate = AUTOMATIC, .momentum = AUTOMATIC, .mobility = 1};
    schema_defaults(learner_fields, &settings);
    return settings;
}

struct learner_settings learner_settings_textbook(void)
{
    return (struct learner_settings){.forgetting = TEXTBOOK_FORGETTING,
                                     .p0 = 100,
                                     .rate = {0.1, 0.1},
                                     .momentum = {0.8, 0.8},
                                     .mobility = 1};
}
