// Choosing a predictor's scaling from a record, so that any units and offsets look alike.
#pragma once

#include "daemon/core/model/predictor.h"
#include "daemon/core/model/record.h"

// Means and covariances of a predictor's regressors, followed by the outputs.
struct moments {
    size_t regressors, width, rows;
    double *mean;
    double *covariance; // width by width
};

// Uses each complete row for which `use` is NULL or true. False if the arena ran out of memory.
bool moments_measure(struct moments *moments, struct predictor *predictor,
                     const struct record *record, bool (*use)(const double *row, size_t stride),
                     struct arena *arena);

static const double LEAST_RIDGE = 1e-11;

// Sets the scaling so that the base is the least-squares linear model, the gain is that model's
// error, and x is centred with about unit variance. A `ridge` near 0 decorrelates x fully; a large
// one only standardises it. A constant regressor is ignored. False if the arena ran out of memory.
bool scaling_choose(struct predictor *predictor, const struct moments *moments, double ridge,
                    struct arena *arena);
