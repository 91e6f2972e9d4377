// What one output's residuals show as they arrive: how wide an honest interval is, and whether the
// plant has changed.
#pragma once

#include "daemon/core/base/archive.h"

struct watch {
    double calibration; // turns the model's own variance into one with 95% coverage
    double level;       // the long-run mean of squared residuals
    double seen;        // residuals behind that level
    double excess;      // the cumulative sum that raises the alarm
    double peak;        // of that sum since it was last zero
    double usual_peak;  // the highest earlier one, fading
};

struct watch watch_start(void);

// `variance` is the calibrated one that was published.
void watch_calibrate(struct watch *watch, double residual, double variance);
// True once when the residuals have clearly outgrown their level, which then starts afresh. While
// `holding`, the level stands still, so that a slow rise is caught too. Errors under `least` never
// count as a rise.
bool watch_for_change(struct watch *watch, double residual, double least, bool holding);

void watch_archive(struct watch *watch, const struct archive *archive);
