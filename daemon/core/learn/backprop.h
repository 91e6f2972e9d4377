// Backpropagation with momentum (equations 22 to 24).
#pragma once

#include "daemon/core/base/archive.h"
#include "daemon/core/learn/settings.h"
#include "daemon/core/model/model.h"

struct backprop {
    const struct learner_settings *settings;
    const struct model *model;
    double *rate, *momentum; // one for each parameter
    double *earlier;         // the weights before the last step, if `moving`
    bool moving;
    double usual_power; // of the gradient, for the automatic rate
};

// Keeps both pointers. False if the arena ran out of memory.
bool backprop_init(struct backprop *backprop, const struct learner_settings *settings,
                   const struct model *model, struct arena *arena);
// Takes up the settings' constants, with the rates cut to `share` of them.
void backprop_configure(struct backprop *backprop, double share);
void backprop_reset(struct backprop *backprop);

// `gradient` is that of the outputs, weighted by their residuals over `size`.
// The new weights are written over the earlier ones, which saves storing the step, and the two
// buffers change places.
void backprop_step(struct backprop *backprop, const double *gradient, double size,
                   double **weights);

void backprop_archive(struct backprop *backprop, const struct archive *archive);
