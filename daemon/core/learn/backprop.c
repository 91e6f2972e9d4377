#include "daemon/core/learn/backprop.h"

#include <string.h>

// The automatic rate removes about this share of each residual, whatever the gradient's size.
static const double CORRECTED_SHARE = 0.2;
static const double AUTOMATIC_MOMENTUM = 0.5;
static const double POWER_FADE_RATE = 0.01;

bool backprop_init(struct backprop *backprop, const struct learner_settings *settings,
                   const struct model *model, struct arena *arena)
{
    *backprop = (struct backprop){.settings = settings, .model = model};
    backprop->rate = arena_doubles(arena, model->parameters);
    backprop->momentum = arena_doubles(arena, model->parameters);
    backprop->earlier = arena_doubles(arena, model->parameters);
    return !arena->failed;
}

static double constant_for(const struct backprop_constant *constant, bool threshold,
                           double automatic)
{
    if (constant->automatic)
        return automatic;
    return threshold ? constant->thresholds : constant->weights;
}

void backprop_configure(struct backprop *backprop, double share)
{
    const struct learner_settings *settings = backprop->settings;
    for (size_t i = 0; i < backprop->model->parameters; i++) {
        bool threshold = backprop->model->about[i].threshold;
        double momentum = constant_for(&settings->momentum, threshold, AUTOMATIC_MOMENTUM);
        backprop->momentum[i] = momentum;
        backprop->rate[i] =
            share * constant_for(&settings->rate, threshold, CORRECTED_SHARE * (1 - momentum));
    }
}

void backprop_reset(struct backprop *backprop)
{
    backprop->moving = false;
}

void backprop_step(struct backprop *backprop, const double *gradient, double size, double **weights)
{
    const struct model *model = backprop->model;
    if (backprop->settings->rate.automatic) {
        double power = model->kernel->dot(gradient, gradient, model->parameters);
        backprop->usual_power += (power - backprop->usual_power) * POWER_FADE_RATE;
        size = power > 0 ? 2 * size / (power + backprop->usual_power) : 0;
    }
    double *now = *weights, *next = backprop->earlier;
    if (!backprop->moving)
        memcpy(next, now, model->parameters * sizeof *next);
    model->kernel->momentum_step(next, now, size, gradient, backprop->rate, backprop->momentum,
                                 model->parameters);
    *weights = next;
    backprop->earlier = now;
    backprop->moving = true;
}

void backprop_archive(struct backprop *backprop, const struct archive *archive)
{
    ARCHIVE_ARRAY(archive, backprop, earlier, backprop->model->parameters);
    ARCHIVE(archive, backprop, moving);
    ARCHIVE(archive, backprop, usual_power);
}
