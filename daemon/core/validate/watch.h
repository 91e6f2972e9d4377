// What one output's residuals show as they arrive: how wide an honest interval is, and whether the
// plant has changed.
#pragma once

#include <stdbool.h>

// Holds only doubles, so that it is stored as an array.
struct watch {
    double calibration; // turns the model's own variance into one with 95% coverage
    double level;       // the long-run mean of squared residuals
    double seen;        // residuals behind that level
    double excess;      // the cumulative sum that raises the alarm
};

// `variance` is the calibrated one that was published.
void watch_calibrate(struct watch *watch, double residual, double variance);
// True once when the residuals have clearly outgrown their level, which then starts afresh. While
// `holding`, the level stands still, so that a slow rise is caught too.
bool watch_for_change(struct watch *watch, double residual, bool holding);
void watch_forget_level(struct watch *watch);
