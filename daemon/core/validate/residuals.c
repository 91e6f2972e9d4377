#include "daemon/core/validate/residuals.h"

#include <math.h>

#include "daemon/core/base/coverage.h"

static const double CALIBRATION_RATE = 0.05; // for each sample

// Page's test on squared residuals, in units of their level. The cap keeps a few outliers from
// passing the threshold.
static const double ALLOWANCE = 2.2;
static const double MOST_EXCESS = 10;
static const double THRESHOLD = 70;
// On a plant whose errors come in bursts, the sum must also stand well above its earlier peaks.
static const double PEAK_MARGIN = 2;
static const double PEAK_FADE = 2e-5;
static const double LEVEL_MEMORY = 2000;
static const double FEWEST_FOR_LEVEL = 300;

struct residual_statistics residuals_start(void)
{
    return (struct residual_statistics){.calibration = 1};
}

void residuals_calibrate(struct residual_statistics *residuals, double residual, double variance)
{
    coverage_calibrate(&residuals->calibration, residual, variance, CALIBRATION_RATE);
}

bool residuals_detect_change(struct residual_statistics *residuals, double residual, double least,
                             bool holding)
{
    double square = residual * residual;
    bool armed = residuals->seen >= FEWEST_FOR_LEVEL && residuals->level > 0;
    if (armed) {
        double size = square * (1 / (residuals->level + least * least));
        double excess = residuals->excess + (size < MOST_EXCESS ? size : MOST_EXCESS) - ALLOWANCE;
        residuals->excess = excess > 0 ? excess : 0;
    }
    if (!armed || !holding) {
        residuals->seen += residuals->seen < LEVEL_MEMORY;
        residuals->level += (square - residuals->level) * (1 / residuals->seen);
    }
    residuals->peak = residuals->excess > residuals->peak ? residuals->excess : residuals->peak;
    residuals->usual_peak -= residuals->usual_peak > 1 ? PEAK_FADE * residuals->usual_peak : 0;
    bool changed =
        residuals->excess >= THRESHOLD && residuals->excess >= PEAK_MARGIN * residuals->usual_peak;
    if (changed || residuals->excess == 0) {
        residuals->usual_peak =
            residuals->peak > residuals->usual_peak ? residuals->peak : residuals->usual_peak;
        residuals->peak = 0;
    }
    if (!changed)
        return false;
    residuals->seen = residuals->excess = 0;
    return true;
}

void residuals_archive(struct residual_statistics *residuals, const struct archive *archive)
{
    ARCHIVE(archive, residuals, calibration);
    ARCHIVE(archive, residuals, level);
    ARCHIVE(archive, residuals, seen);
    ARCHIVE(archive, residuals, excess);
    ARCHIVE(archive, residuals, peak);
    ARCHIVE(archive, residuals, usual_peak);
}
