// Which past values a model looks at.
//
// Channels are numbered as in a row of history: inputs, outputs, then each output's residual.
// Regressors come in that order too, each channel's nearest lag first.
#pragma once

#include <stdint.h>

#include "daemon/core/base/archive.h"
#include "proto/rpc/result.h"
#include "proto/value/schema.h"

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
    size_t filters; // first-order filters of each input and output that has lags; they come last
};

// The parts of a session's lags that its user set. A search chooses the rest.
struct lag_limits {
    struct lags lags; // with the defaults where nothing is set
    struct {
        bool first, count;
    } fixed[2 * CHANNEL_LIMIT];
};

static inline size_t lags_channels(const struct lags *lags)
{
    return lags->inputs + 2 * lags->outputs;
}

struct lags lags_uniform(size_t inputs, size_t outputs, size_t na, size_t nb, size_t nk);
size_t lags_regressors(const struct lags *lags);
// The regressors that are past residuals.
size_t lags_noise_regressors(const struct lags *lags);
size_t lags_filter_regressors(const struct lags *lags);
// The furthest lag in use.
size_t lags_span(const struct lags *lags);
bool lags_include(const struct lags *lags, size_t channel, size_t lag);
// Widens a channel's window to hold a lag.
void lags_widen(struct lag_range *range, size_t lag);
bool lags_equal(const struct lags *a, const struct lags *b);

// Fixes all of them.
struct lag_limits lag_limits_exactly(const struct lags *lags);
// Whether anything is left to choose, and whether everything is.
bool lag_limits_are_open(const struct lag_limits *limits);
bool lag_limits_leave_choice(const struct lag_limits *limits);
// For a model of one output from the inputs and its own past.
struct lag_limits lag_limits_of_output(const struct lag_limits *limits, size_t output);
void lag_limits_impose(const struct lag_limits *limits, struct lags *lags);

// The keys of a `lags` map, for the reference page.
extern const struct field lags_fields[];

// Reads {na, nb, nk, nc}, each a number or a map by channel, or the list [na, nb, nk].
bool lags_read(const msgpack_object *value, const struct channel_names *channels, struct lags *lags,
               struct error *error);
// The same, noting which were given. `value` may be NULL.
bool lag_limits_read(const msgpack_object *value, const struct channel_names *channels,
                     struct lag_limits *limits, struct error *error);
void lag_limits_write(const struct lag_limits *limits, const struct channel_names *channels,
                      const char *key, struct writer *writer);
void lags_write(const struct lags *lags, const struct channel_names *channels, const char *key,
                struct writer *writer);

// For lags whose numbers of channels are known.
void lags_archive(struct lags *lags, const char *key, const struct archive *archive);

// Finds the channel that a map's key names among `count` names, or explains that there is none.
bool channel_find(const msgpack_object *key, const char *const *names, size_t count,
                  const char *path, size_t *channel, struct error *error);
