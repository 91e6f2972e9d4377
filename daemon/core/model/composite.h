// A model of all of a session's outputs: one part that has them all, or a part for each.
#pragma once

#include "daemon/core/model/predictor.h"

enum { DECIMATION_LIMIT = 10000 };

// What is known of the samples that a model was learnt from.
struct fitted_record {
    double period;   // between the model's rows, in s; 0 if unknown
    size_t decimate; // the rig's samples in each of those rows; 0 if unknown
    // By channel. An unknown range runs from infinity down to minus infinity.
    double low[CHANNEL_LIMIT], high[CHANNEL_LIMIT];
    char units[CHANNEL_LIMIT][CHANNEL_UNIT_SIZE];
    double noise[CHANNEL_LIMIT]; // by output: the RMS error one step ahead, or NaN
};

// Part i gives output i. It has that output alone, or all of them and uses the rest only itself.
struct composite {
    size_t count;
    struct predictor *parts[CHANNEL_LIMIT];
    struct fitted_record *record; // or NULL
};

static inline struct predictor *composite_part(const struct composite *composite, size_t output)
{
    return composite->parts[composite->count > 1 ? output : 0];
}

// Copies only the parts. False if memory runs out. Call composite_free whatever the outcome.
bool composite_copy(struct composite *copy, const struct composite *source);
void composite_free(struct composite *composite);
// The lags that any part uses.
struct lags composite_lags(const struct composite *composite, size_t outputs);
// The furthest lag of any part.
size_t composite_span(const struct composite *composite);
// Whether this part is an earlier one again, as in a borrowed composite it can be.
bool composite_repeats(const struct composite *composite, size_t part);
size_t composite_parameters(const struct composite *composite);
