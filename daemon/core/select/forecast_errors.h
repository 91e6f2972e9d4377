// How one output's forecasts have done, by horizon, and the interval that follows from it.
#pragma once

#include "daemon/core/select/candidate.h"

// Fading sums over the scored forecasts.
struct experience {
    // By band: how many values, and their squares for each of the rest.
    double counts[BANDS];
    double errors[BANDS], dissent[BANDS]; // of the blend, and within it
    double leader_errors[BANDS], last_value_errors[BANDS];
    double weight, mean, squares;     // of the measured output
    double origins[SCORED_FORECASTS]; // the last measurement when each forecast began
    double calibration;               // turns a mean square into a variance with 95% coverage
};

// One row of one forecast.
struct forecast_outcome {
    size_t slot;
    uint64_t steps;
    double measured, blend, dissent;
    double leader; // or NaN
};

// Root mean squares. They are NaN if nothing has been scored.
struct forecast_figures {
    size_t steps;
    double forecasts; // about how many they rest on
    double rmse, leader_rmse, last_value_rmse, spread;
};

struct experience experience_start(void);
void experience_begin(struct experience *past, size_t slot, double last, double fade);
void experience_note(struct experience *past, const struct forecast_outcome *outcome,
                     uint64_t length);

// The longest band with enough values to go by, or 0.
size_t experience_last_band(const struct experience *past);
// For a forecast of this many steps whose candidates disagree by `dissent`; NaN if unknown. Beyond
// the last band it is that band's.
double experience_variance(const struct experience *past, double steps, double dissent);
// At the band that holds this many steps, or the last one.
struct forecast_figures experience_figures(const struct experience *past, uint64_t steps);

void experience_archive(struct experience *past, const struct archive *archive);
