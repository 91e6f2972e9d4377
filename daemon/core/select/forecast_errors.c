#include "daemon/core/select/forecast_errors.h"

#include <sys/param.h>

#include "daemon/core/base/coverage.h"

static const double FEW_FORECASTS = 8;
static const double LARGEST_ERROR = 4;      // times the squared errors of trivial guesses
static const double LARGEST_STEP = 50;      // times the mean square so far
static const double CALIBRATION_RATE = 0.3; // for each forecast

struct forecast_errors forecast_errors_start(void)
{
    return (struct forecast_errors){.calibration = 1};
}

void forecast_errors_begin(struct forecast_errors *past, size_t slot, double last, double fade)
{
    double *sums[] = {past->counts, past->errors, past->dissent, past->selected_errors,
                      past->last_value_errors};
    for (size_t i = 0; i < sizeof sums / sizeof *sums; i++)
        for (size_t band = 0; band < BANDS; band++)
            sums[i][band] = past->counts[band] > 1e-6 ? sums[i][band] * fade : 0;
    past->weight *= fade;
    past->squares *= fade;
    past->origins[slot] = last;
}

// The dissent is the part of the error that is known beforehand, so it sets part of the variance.
static double band_variance(const struct forecast_errors *past, size_t band, double dissent)
{
    double errors = past->errors[band], usual = past->dissent[band];
    return errors > 0 ? (errors / past->counts[band] + dissent) * errors / (errors + usual)
                      : dissent;
}

void forecast_errors_note(struct forecast_errors *past, const struct forecast_outcome *outcome,
                          uint64_t length)
{
    size_t band = band_of(outcome->steps);
    double measured = outcome->measured, error = measured - outcome->blend;
    double change = measured - past->origins[outcome->slot], offset = measured - past->mean;
    double selected = isfinite(outcome->selected) ? measured - outcome->selected : error;
    if (isnan(change))
        return;
    if (past->counts[band] >= 4)
        coverage_calibrate(&past->calibration, error,
                           past->calibration * band_variance(past, band, outcome->dissent),
                           CALIBRATION_RATE / (double)length);
    // One forecast that runs away must not widen the intervals for the rest of the session.
    double largest = LARGEST_ERROR * (change * change + (past->weight > 0 ? offset * offset : 0) +
                                      past->squares / (past->weight + 1));
    double count = past->counts[band]++;
    double most = count >= 4 && past->errors[band] > 0
                      ? fmin(largest, LARGEST_STEP * past->errors[band] / count)
                      : largest;
    past->errors[band] += fmin(error * error, most);
    past->dissent[band] += fmin(outcome->dissent, most);
    past->selected_errors[band] += fmin(selected * selected, largest);
    past->last_value_errors[band] += change * change;
    past->mean += offset / ++past->weight;
    past->squares += offset * (measured - past->mean);
}

size_t forecast_errors_last_band(const struct forecast_errors *past)
{
    size_t band = BANDS - 1;
    while (band > 0 && !(past->counts[band] > 0.5 * past->counts[band - 1] + 1))
        band--;
    return band;
}

// Errors grow with the horizon, so a band with few values is held between its neighbours.
static double smooth_variance(const struct forecast_errors *past, size_t band, size_t last,
                              double dissent)
{
    double own = band_variance(past, band, dissent), count = past->counts[band];
    if (band == last)
        return own;
    double next = smooth_variance(past, band + 1, last, dissent);
    return count > 0 ? (count * own + 4 * next) / (count + 4) : next;
}

double forecast_errors_variance(const struct forecast_errors *past, double steps, double dissent)
{
    size_t last = forecast_errors_last_band(past);
    if (last == 0)
        return NAN;
    double place = band_place(steps, last);
    size_t band = (size_t)place;
    double below = smooth_variance(past, band, last, dissent);
    double above = smooth_variance(past, MIN(band + 1, last), last, dissent);
    return past->calibration * (below + (place - (double)band) * (above - below));
}

struct forecast_figures forecast_errors_figures(const struct forecast_errors *past, uint64_t steps)
{
    size_t band = MIN(band_of(MAX(steps, 1)), forecast_errors_last_band(past));
    // The longest band fills slowly after the forecasts have grown longer.
    band -= band > 1 && past->counts[band] < FEW_FORECASTS * (double)(1U << band);
    double count = past->counts[band];
    return (struct forecast_figures){.steps = (3U << band) / 2,
                                     .forecasts = count / (double)(1U << band),
                                     .rmse = sqrt(past->errors[band] / count),
                                     .selected_rmse = sqrt(past->selected_errors[band] / count),
                                     .last_value_rmse = sqrt(past->last_value_errors[band] / count),
                                     .spread = sqrt(past->squares / past->weight)};
}

void forecast_errors_archive(struct forecast_errors *past, const struct archive *archive)
{
    ARCHIVE_ARRAY(archive, past, counts, BANDS);
    ARCHIVE_ARRAY(archive, past, errors, BANDS);
    ARCHIVE_ARRAY(archive, past, dissent, BANDS);
    archive_doubles(archive, "leader_errors", past->selected_errors, BANDS);
    ARCHIVE_ARRAY(archive, past, last_value_errors, BANDS);
    ARCHIVE_ARRAY(archive, past, origins, SCORED_FORECASTS);
    ARCHIVE(archive, past, weight);
    ARCHIVE(archive, past, mean);
    ARCHIVE(archive, past, squares);
    ARCHIVE(archive, past, calibration);
}
