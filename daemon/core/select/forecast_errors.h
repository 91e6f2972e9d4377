// How one output's forecasts have done, by horizon, and the interval that follows from it.
#pragma once

#include "daemon/core/select/candidate.h"

// Fading sums over the scored forecasts.
struct forecast_errors {
    // By band: how many values, and their squares for each of the rest.
    double counts[BANDS];
    double errors[BANDS], dissent[BANDS]; // of the blend, and within it
    double selected_errors[BANDS], last_value_errors[BANDS];
    double weight, mean, squares;     // of the measured output
    double origins[SCORED_FORECASTS]; // the last measurement when each forecast began
    double calibration;               // turns a mean square into a variance with 95% coverage
};

// One row of one forecast.
struct forecast_outcome {
    size_t slot;
    uint64_t steps;
    double measured, blend, dissent;
    double selected; // or NaN
};

// Root mean squares. They are NaN if nothing has been scored.
struct forecast_figures {
    size_t steps;
    double forecasts; // about how many they rest on
    double rmse, selected_rmse, last_value_rmse, spread;
};

struct forecast_errors forecast_errors_start(void);
void forecast_errors_begin(struct forecast_errors *past, size_t slot, double last, double fade);
void forecast_errors_note(struct forecast_errors *past, const struct forecast_outcome *outcome,
                          uint64_t length);

// The longest band with enough values to go by, or 0.
size_t forecast_errors_last_band(const struct forecast_errors *past);
// For a forecast of this many steps whose candidates disagree by `dissent`; NaN if unknown. Beyond
// the last band it is that band's.
double forecast_errors_variance(const struct forecast_errors *past, double steps, double dissent);
// At the band that holds this many steps, or the last one.
struct forecast_figures forecast_errors_figures(const struct forecast_errors *past, uint64_t steps);

void forecast_errors_archive(struct forecast_errors *past, const struct archive *archive);
