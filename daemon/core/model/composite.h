// A model of all of a session's outputs: one part that has them all, or a part for each.
#pragma once

#include "daemon/core/model/predictor.h"

// Part i gives output i. It has that output alone, or all of them and uses the rest only itself.
struct composite {
    size_t count;
    struct predictor *parts[CHANNEL_LIMIT];
};

static inline struct predictor *composite_part(const struct composite *composite, size_t output)
{
    return composite->parts[composite->count > 1 ? output : 0];
}

// False if memory runs out. Call composite_free whatever the outcome.
bool composite_copy(struct composite *copy, const struct composite *source);
void composite_free(struct composite *composite);
// The lags that any part uses.
struct lags composite_lags(const struct composite *composite, size_t outputs);
size_t composite_parameters(const struct composite *composite);
