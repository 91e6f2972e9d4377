// What one output's residuals show as they arrive: how wide an honest interval is, how far the
// model can be believed on new ground, and whether the plant has changed.
#pragma once

#include <stdbool.h>

// Holds only doubles, so that it is stored as an array.
struct watch {
    double calibration;      // turns the model's own variance into one with 95% coverage
    double level;            // the long-run mean of squared residuals
    double seen;             // residuals behind that level
    double refuted, doubted; // recent doubtful parts of predictions: those proved wrong, and all
    double excess;           // the cumulative sum that raises the alarm
    double peak;             // of that sum since it was last zero
    double usual_peak;       // the highest earlier one, fading
};

struct watch watch_start(void);

// What to take off a prediction that has this doubtful part, going by how such parts have fared.
double watch_discount(const struct watch *watch, double doubt);

// `residual` is that of the prediction with nothing taken off.
void watch_doubt(struct watch *watch, double doubt, double residual);
// `variance` is the calibrated one that was published.
void watch_calibrate(struct watch *watch, double residual, double variance);
// True once when the residuals have clearly outgrown their level, which then starts afresh. While
// `holding`, the level stands still, so that a slow rise is caught too.
bool watch_for_change(struct watch *watch, double residual, bool holding);
void watch_forget_level(struct watch *watch);
