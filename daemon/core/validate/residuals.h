// What one output's residuals show as they arrive: how wide an honest interval is, and whether the
// plant has changed.
#pragma once

#include "daemon/core/base/archive.h"

struct residual_statistics {
    double calibration; // turns the model's own variance into one with 95% coverage
    double level;       // the long-run mean of squared residuals
    double seen;        // residuals behind that level
    double excess;      // the cumulative sum of Page's test
    double peak;        // of that sum since it was last zero
    double usual_peak;  // the highest earlier one, fading
};

struct residual_statistics residuals_start(void);

// `variance` is the calibrated one that was published.
void residuals_calibrate(struct residual_statistics *residuals, double residual, double variance);
// True once when the residuals have clearly outgrown their level, which then starts afresh. While
// `holding`, the level stands still, so that a slow rise is caught too. Errors under `least` never
// count as a rise.
bool residuals_detect_change(struct residual_statistics *residuals, double residual, double least,
                             bool holding);

void residuals_archive(struct residual_statistics *residuals, const struct archive *archive);
