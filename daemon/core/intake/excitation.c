#include "daemon/core/intake/excitation.h"

#include <math.h>
#include <sys/param.h>

static const double MOTION_FADE = 1.0 / 16;
static const double ERROR_FADE = 1.0 / 64;
// A quiet input moves less than this share of its range, and a quiet output less than this many
// standard deviations of its noise.
static const double QUIET_SHARE = 0.01;
static const double QUIET_DEVIATIONS = 4;
static const double CREEP_DEVIATIONS = 2;

enum { QUIET_SAMPLES = 64, QUIET_RESPONSES = 4 };

void excitation_reset(struct excitation *excitation, const struct screen *screen)
{
    for (size_t c = 0; c < screen->inputs + screen->outputs; c++)
        excitation->channels[c] = (struct channel_motion){.mean = NAN, .anchor = NAN};
    excitation->quiet = excitation->still = 0;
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
    excitation->still++;
    for (size_t c = 0; c < screen->inputs; c++)
        if (moves_in_range(&screen->channels[c], follow(&excitation->channels[c], row[c])))
            excitation->quiet = excitation->still = 0;
}

void excitation_note_output(struct excitation *excitation, const struct screen *screen,
                            size_t output, double measured, double residual, double variance,
                            double wander)
{
    size_t index = screen->inputs + output;
    struct channel_motion *motion = &excitation->channels[index];
    double movement = follow(motion, measured);
    // When a rig's signals shrink, its errors do so long before the model's own variance.
    if (!isnan(residual))
        motion->error += ERROR_FADE * (residual * residual + 1e-250 - motion->error);
    variance = variance > 2 * motion->error ? 2 * motion->error : variance;
    if (movement > QUIET_DEVIATIONS * QUIET_DEVIATIONS * variance ||
        (!screen->inputs && moves_in_range(&screen->channels[index], movement)))
        excitation->quiet = excitation->still = 0;
    // The mean has a sixth of the noise, so it shows a slow transient that the variance hides.
    double crept = motion->mean - motion->anchor;
    if (!excitation->still || isnan(crept) ||
        crept * crept > CREEP_DEVIATIONS * CREEP_DEVIATIONS * (variance + wander)) {
        motion->anchor = motion->mean;
        excitation->still = 0;
    }
}

void excitation_set_response_time(struct excitation *excitation, uint64_t samples)
{
    excitation->idle_after = MAX(QUIET_SAMPLES, QUIET_RESPONSES * samples);
}

static void archive_motion(struct channel_motion *motion, const struct archive *archive)
{
    ARCHIVE(archive, motion, mean);
    ARCHIVE(archive, motion, variance);
    ARCHIVE(archive, motion, anchor);
    ARCHIVE(archive, motion, error);
}

void excitation_archive(struct excitation *excitation, size_t count, const struct archive *archive)
{
    ARCHIVE_ITEMS(archive, excitation, channels, count, archive_motion);
    ARCHIVE(archive, excitation, quiet);
    ARCHIVE(archive, excitation, still);
}
