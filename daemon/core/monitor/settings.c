#include "daemon/core/monitor/settings.h"

#include <float.h>
#include <stdio.h>

#define AT(member) FIELD_AT(struct alarm_settings, member)

const struct field alarm_fields[] = {
    {"automatic", FIELD_FLAG, AT(automatic), .initial = true, .live = true,
     .help = "Takes a healthy reference as soon as the model is proven"},
    {"false_rate", FIELD_NUMBER, AT(false_rate), .min = 1e-15, .max = 1e-2, .initial = 1e-7,
     .live = true, .help = "The chance of a false alarm that is allowed, for each sample"},
    {"limits", FIELD_VALUE, AT(limits), .live = true,
     .help = "A map from channel to its low, high and tolerance, in its own units"},
    {0},
};

static const struct field limit_fields[] = {
    {"low", FIELD_NUMBER, FIELD_AT(struct alarm_limits, low), .min = -DBL_MAX, .max = DBL_MAX},
    {"high", FIELD_NUMBER, FIELD_AT(struct alarm_limits, high), .min = -DBL_MAX, .max = DBL_MAX},
    {"tolerance", FIELD_NUMBER, FIELD_AT(struct alarm_limits, tolerance), .max = DBL_MAX},
    {0},
};

bool alarm_limits_read(struct alarm_limits *limits, const msgpack_object *map,
                       const struct channel_names *channels, struct error *error)
{
    if (map && map->type != MSGPACK_OBJECT_MAP)
        return error_at(error, map, "alarms.limits must be a map, as in {speed: {high: 3000}}");
    for (size_t i = 0, channel = 0; map && i < map->via.map.size; i++) {
        const msgpack_object_kv *entry = &map->via.map.ptr[i];
        char path[CHANNEL_NAME_SIZE + sizeof "alarms.limits."];
        if (!channel_find(&entry->key, channels->names, channels->inputs + channels->outputs,
                          "alarms.limits", &channel, error))
            return false;
        struct alarm_limits *own = &limits[channel];
        *own = NO_ALARM_LIMITS;
        snprintf(path, sizeof path, "alarms.limits.%s", channels->names[channel]);
        if (!schema_read(limit_fields, &entry->val, own, path, error))
            return false;
        if (own->low >= own->high)
            return error_at(error, &entry->val, "%s: low must be under high", path);
        if (channel < channels->inputs && !isnan(own->tolerance))
            return error_at(error, &entry->val, "%s: only an output has a tolerance", path);
    }
    return true;
}

void alarm_limits_write(const struct alarm_limits *limits, const struct channel_names *channels,
                        struct writer *writer)
{
    writer_map(writer, NULL);
    for (size_t c = 0; c < channels->inputs + channels->outputs; c++) {
        if (isnan(limits[c].low) && isnan(limits[c].high) && isnan(limits[c].tolerance))
            continue;
        writer_map(writer, channels->names[c]);
        schema_write(limit_fields, &limits[c], writer);
        writer_end(writer);
    }
    writer_end(writer);
}
