#include "daemon/core/validate/watch.h"

#include <math.h>

#include "daemon/core/base/coverage.h"

static const double CALIBRATION_RATE = 0.05; // for each sample

// Page's test on squared residuals, in units of their level. The cap keeps a few outliers from
// raising the alarm.
static const double ALLOWANCE = 2.2;
static const double MOST_EXCESS = 10;
static const double ALARM = 70;
// On a plant whose errors come in bursts, the sum must also stand well above its earlier peaks.
static const double PEAK_MARGIN = 2;
static const double PEAK_FADE = 2e-5;
static const double LEVEL_MEMORY = 2000;
static const double FEWEST_FOR_LEVEL = 300;

struct watch watch_start(void)
{
    return (struct watch){.calibration = 1};
}

void watch_calibrate(struct watch *watch, double residual, double variance)
{
    coverage_calibrate(&watch->calibration, residual, variance, CALIBRATION_RATE);
}

bool watch_for_change(struct watch *watch, double residual, double least, bool holding)
{
    double square = residual * residual;
    bool armed = watch->seen >= FEWEST_FOR_LEVEL && watch->level > 0;
    if (armed) {
        double size = square * (1 / (watch->level + least * least));
        double excess = watch->excess + (size < MOST_EXCESS ? size : MOST_EXCESS) - ALLOWANCE;
        watch->excess = excess > 0 ? excess : 0;
    }
    if (!armed || !holding) {
        watch->seen += watch->seen < LEVEL_MEMORY;
        watch->level += (square - watch->level) * (1 / watch->seen);
    }
    watch->peak = watch->excess > watch->peak ? watch->excess : watch->peak;
    watch->usual_peak -= watch->usual_peak > 1 ? PEAK_FADE * watch->usual_peak : 0;
    bool alarm = watch->excess >= ALARM && watch->excess >= PEAK_MARGIN * watch->usual_peak;
    if (alarm || watch->excess == 0) {
        watch->usual_peak = watch->peak > watch->usual_peak ? watch->peak : watch->usual_peak;
        watch->peak = 0;
    }
    if (!alarm)
        return false;
    watch->seen = watch->excess = 0;
    return true;
}

void watch_archive(struct watch *watch, const struct archive *archive)
{
    ARCHIVE(archive, watch, calibration);
    ARCHIVE(archive, watch, level);
    ARCHIVE(archive, watch, seen);
    ARCHIVE(archive, watch, excess);
    ARCHIVE(archive, watch, peak);
    ARCHIVE(archive, watch, usual_peak);
}
