// The textbook steps as a careful user would write them on other libraries.
#pragma once

#include <stddef.h>

// Rows of `regressors` values, then the target.
struct workload {
    size_t regressors, nodes, rows;
    const double *data;
    const double *weights; // to start from, in the documented order
};

// Each makes one pass from the starting weights, and leaves its predictions.
void peer_openblas_rpe(const struct workload *work, double *predictions);
void peer_fann_backprop(const struct workload *work, double *predictions);

// Does nothing but multiply-adds, for the core's peak rate, and gives their count.
void peer_multiply_adds(size_t rounds, double *count);
