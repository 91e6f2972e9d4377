// Values by channel among a query's parameters, such as an operating point.
#pragma once

#include "daemon/core/model/lags.h"

// Sets the value of each channel that the map names, and marks it as given. `key` is the map's own
// name, for messages.
bool point_read(const msgpack_object *map, const char *key, const struct channel_names *channels,
                double *values, bool *given, struct error *error);
