#include "daemon/core/query/point.h"

#include <stdio.h>

bool point_read(const msgpack_object *map, const char *key, const struct channel_names *channels,
                double *values, bool *given, struct error *error)
{
    static const struct field number = {.type = FIELD_NUMBER, .min = -1e60, .max = 1e60};
    char name[CHANNEL_NAME_SIZE];
    snprintf(name, sizeof name, "a value in %s", key);
    if (map->type != MSGPACK_OBJECT_MAP)
        return error_at(error, map, "%s must be a map from channel to value, as in {rack: 4.5}",
                        key);
    for (size_t i = 0, channel = 0; i < map->via.map.size; i++) {
        if (!channel_find(&map->via.map.ptr[i].key, channels->names,
                          channels->inputs + channels->outputs, key, &channel, error) ||
            !schema_read_value(&number, &map->via.map.ptr[i].val, &values[channel], name, error))
            return false;
        given[channel] = true;
    }
    return true;
}
