// A session's settings, checked against each other and owning all that they refer to.
#pragma once

#include "daemon/core/model/composite.h"
#include "daemon/core/online/settings.h"

struct spec {
    struct arena arena;
    struct settings settings; // with no borrowed value left
    struct row_layout layout;
    const char **fields; // the names in a sample
    struct channel_names channels;
    char (*units)[CHANNEL_UNIT_SIZE];
    struct alarm_limits *alarm_limits; // by channel
    struct lag_limits limits;
    struct composite origin; // from `model.weights` or `from`, or empty
    bool origin_fitted;      // it came from `from`
};

// Call spec_free whatever the outcome.
bool spec_read(struct spec *spec, const msgpack_object *map, size_t most_parameters,
               const struct kernel *kernel, struct error *error);
void spec_free(struct spec *spec);

// As set, or else as the model that the session came from has it.
const char *spec_unit(const struct spec *spec, size_t channel);
size_t spec_decimation(const struct spec *spec);

void spec_write(const struct spec *spec, const char *key, struct writer *writer);
// Adds `fields` and `columns` to the open map.
void spec_write_layout(const struct spec *spec, struct writer *writer);
