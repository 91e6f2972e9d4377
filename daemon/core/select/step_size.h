// A model's response to a step in each input: how long it takes, how large it is, and how well the
// samples so far pin it down.
#pragma once

#include "daemon/core/learn/estimator.h"
#include "daemon/core/structure/experiment.h"

// For a step from the input's `low` to its `high`, in the output's units. NaN if unknown.
struct step_size {
    double peak;
    double sigma; // from the weights' covariance
};

// Fills one size for each input, and returns the samples that the largest response takes to come
// within 37% of its end, or 0 if it cannot tell. With no inputs it follows a disturbance of the
// output. It looks at most `longest` samples ahead, and leaves no trace in the estimator.
size_t response_measure(struct step_size *sizes, const struct estimator *estimator, size_t output,
                        const struct input_findings *inputs, size_t longest, double output_width);
