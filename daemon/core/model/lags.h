// Which past values a model looks at.
//
// Channels are numbered as in a row of history: inputs, outputs, then each output's residual.
// Regressors come in that order too, each channel's nearest lag first.
#pragma once

#include <stdint.h>

#include "proto/result.h"
#include "proto/schema.h"

enum { LAG_LIMIT = 1000, REGRESSOR_LIMIT = 512 };

struct channel_names {
    size_t inputs, outputs;
    const char *const *names; // inputs, then outputs
};

// A plain value that owns no memory.
struct lags {
    size_t inputs, outputs;
    struct lag_range {
        uint16_t first, count; // nk and nb for an input; 1 and na or nc for the rest
    } of[2 * CHANNEL_LIMIT];
};

static inline size_t lags_channels(const struct lags *lags)
{
    return lags->inputs + 2 * lags->outputs;
}

struct lags lags_uniform(size_t inputs, size_t outputs, size_t na, size_t nb, size_t nk);
size_t lags_regressors(const struct lags *lags);
// The regressors that are past residuals. They come last.
size_t lags_noise_regressors(const struct lags *lags);
// The furthest lag in use.
size_t lags_span(const struct lags *lags);
bool lags_include(const struct lags *lags, size_t channel, size_t lag);
bool lags_equal(const struct lags *a, const struct lags *b);

// The keys of a `lags` map, for the reference page.
extern const struct field lags_fields[];

// Reads {na, nb, nk, nc}, each a number or a map by channel, or the list [na, nb, nk].
bool lags_read(const msgpack_object *value, const struct channel_names *channels, struct lags *lags,
               struct error *error);
void lags_write(const struct lags *lags, const struct channel_names *channels, const char *key,
                struct writer *writer);

// Finds the channel that a map's key names among `count` names, or explains that there is none.
bool channel_find(const msgpack_object *key, const char *const *names, size_t count,
                  const char *path, size_t *channel, struct error *error);
