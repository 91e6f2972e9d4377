#include "daemon/core/session/excitation.h"

#include <math.h>

static const double MOTION_FADE = 1.0 / 16;
static const double MISFIT_FADE = 1.0 / 64;
// A quiet input moves less than this share of its range, and a quiet output less than this many
// standard deviations of its noise.
static const double QUIET_SHARE = 0.01;
static const double QUIET_DEVIATIONS = 4;
static const double MOST_MISFIT = 0.5;

enum { QUIET_SAMPLES = 64 };

void excitation_reset(struct excitation *excitation, const struct screen *screen)
{
    for (size_t c = 0; c < screen->inputs + screen->outputs; c++)
        excitation->channels[c] = (struct channel_motion){.mean = NAN};
    excitation->quiet = 0;
}

static inline double follow(struct channel_motion *motion, double value)
{
    double change = value - motion->mean;
    if (isnan(change)) {
        motion->mean = isnan(value) ? motion->mean : value;
        return motion->variance;
    }
    motion->mean += MOTION_FADE * change;
    motion->variance += MOTION_FADE * (change * change - motion->variance);
    // Arithmetic on denormal numbers is slow.
    return motion->variance = motion->variance > 1e-250 ? motion->variance : 0;
}

static inline bool moves_in_range(const struct channel_screen *channel, double variance)
{
    double quiet = QUIET_SHARE * (channel->high - channel->low);
    return variance > quiet * quiet;
}

void excitation_note_inputs(struct excitation *excitation, const struct screen *screen,
                            const double *row)
{
    excitation->quiet++;
    for (size_t c = 0; c < screen->inputs; c++)
        if (moves_in_range(&screen->channels[c], follow(&excitation->channels[c], row[c])))
            excitation->quiet = 0;
}

bool excitation_note_output(struct excitation *excitation, const struct screen *screen,
                            size_t output, double measured, double residual, double variance)
{
    size_t index = screen->inputs + output;
    struct channel_motion *motion = &excitation->channels[index];
    double movement = follow(motion, measured);
    if (movement > QUIET_DEVIATIONS * QUIET_DEVIATIONS * variance ||
        (!screen->inputs && moves_in_range(&screen->channels[index], movement)))
        excitation->quiet = 0;
    if (!excitation->quiet || !(variance > 0) || isnan(residual))
        return false;
    motion->misfit += MISFIT_FADE * (residual / sqrt(variance) - motion->misfit);
    return fabs(motion->misfit) > MOST_MISFIT;
}

bool excitation_is_idle(const struct excitation *excitation)
{
    return excitation->quiet >= QUIET_SAMPLES;
}
