// The `alarms` settings.
#pragma once

#include <math.h>

#include "daemon/core/model/lags.h"
#include "proto/value/schema.h"

struct alarm_settings {
    bool automatic;
    double false_rate;
    const msgpack_object *limits; // borrowed
};

// One channel's, in its own units. NaN where there is none.
struct alarm_limits {
    double low, high, tolerance;
};

extern const struct field alarm_fields[];

static const struct alarm_limits NO_ALARM_LIMITS = {NAN, NAN, NAN};

// Replaces the limits of each channel that `map` names. On failure they are partly changed.
bool alarm_limits_read(struct alarm_limits *limits, const msgpack_object *map,
                       const struct channel_names *channels, struct error *error);
void alarm_limits_write(const struct alarm_limits *limits, const struct channel_names *channels,
                        struct writer *writer);
