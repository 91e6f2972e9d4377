#include "daemon/core/select/forecast_errors.h"

#include <sys/param.h>

#include "daemon/core/base/coverage.h"

static const double FEW_FORECASTS = 8;
static const double ABSURD = 4;             // times the squared errors of trivial guesses
static const double LARGEST_STEP = 50;      // times the mean square so far
static const double CALIBRATION_RATE = 0.3; // for each forecast

struct experience experience_start(void)
{
    return (struct experience){.calibration = 1};
}

void experience_begin(struct experience *experience, size_t slot, double last, double fade)
{
    double *sums[] = {experience->counts, experience->errors, experience->dissent,
                      experience->leader_errors, experience->last_value_errors};
    for (size_t i = 0; i < sizeof sums / sizeof *sums; i++)
        for (size_t band = 0; band < BANDS; band++)
            sums[i][band] = experience->counts[band] > 1e-6 ? sums[i][band] * fade : 0;
    experience->weight *= fade;
    experience->squares *= fade;
    experience->origins[slot] = last;
}

// The dissent is the part of the error that is known beforehand, so it sets part of the variance.
static double band_variance(const struct experience *experience, size_t band, double dissent)
{
    double errors = experience->errors[band], usual = experience->dissent[band];
    return errors > 0 ? (errors / experience->counts[band] + dissent) * errors / (errors + usual)
                      : dissent;
}

void experience_note(struct experience *experience, const struct forecast_outcome *outcome,
                     uint64_t length)
{
    size_t band = band_of(outcome->steps);
    double measured = outcome->measured, error = measured - outcome->blend;
    double change = measured - experience->origins[outcome->slot],
           offset = measured - experience->mean;
    double leader = isfinite(outcome->leader) ? measured - outcome->leader : error;
    if (isnan(change))
        return;
    if (experience->counts[band] >= 4)
        coverage_calibrate(&experience->calibration, error,
                           experience->calibration *
                               band_variance(experience, band, outcome->dissent),
                           CALIBRATION_RATE / (double)length);
    // One forecast that runs away must not widen the intervals for the rest of the session.
    double absurd = ABSURD * (change * change + (experience->weight > 0 ? offset * offset : 0) +
                              experience->squares / (experience->weight + 1));
    double count = experience->counts[band]++;
    double most = count >= 4 && experience->errors[band] > 0
                      ? fmin(absurd, LARGEST_STEP * experience->errors[band] / count)
                      : absurd;
    experience->errors[band] += fmin(error * error, most);
    experience->dissent[band] += fmin(outcome->dissent, most);
    experience->leader_errors[band] += fmin(leader * leader, absurd);
    experience->last_value_errors[band] += change * change;
    experience->mean += offset / ++experience->weight;
    experience->squares += offset * (measured - experience->mean);
}

size_t experience_last_band(const struct experience *experience)
{
    size_t band = BANDS - 1;
    while (band > 0 && !(experience->counts[band] > 0.5 * experience->counts[band - 1] + 1))
        band--;
    return band;
}

// Errors grow with the horizon, so a band with few values is held between its neighbours.
static double smooth_variance(const struct experience *experience, size_t band, size_t last,
                              double dissent)
{
    double own = band_variance(experience, band, dissent), count = experience->counts[band];
    if (band == last)
        return own;
    double next = smooth_variance(experience, band + 1, last, dissent);
    return count > 0 ? (count * own + 4 * next) / (count + 4) : next;
}

double experience_variance(const struct experience *experience, double steps, double dissent)
{
    size_t last = experience_last_band(experience);
    if (last == 0)
        return NAN;
    double place = band_place(steps, last);
    size_t band = (size_t)place;
    double below = smooth_variance(experience, band, last, dissent);
    double above = smooth_variance(experience, MIN(band + 1, last), last, dissent);
    return experience->calibration * (below + (place - (double)band) * (above - below));
}

struct forecast_figures experience_figures(const struct experience *experience, uint64_t steps)
{
    size_t band = MIN(band_of(MAX(steps, 1)), experience_last_band(experience));
    // The longest band fills slowly after the forecasts have grown longer.
    band -= band > 1 && experience->counts[band] < FEW_FORECASTS * (double)(1U << band);
    double count = experience->counts[band];
    return (struct forecast_figures){.steps = (3U << band) / 2,
                                     .forecasts = count / (double)(1U << band),
                                     .rmse = sqrt(experience->errors[band] / count),
                                     .leader_rmse = sqrt(experience->leader_errors[band] / count),
                                     .last_value_rmse =
                                         sqrt(experience->last_value_errors[band] / count),
                                     .spread = sqrt(experience->squares / experience->weight)};
}

void experience_archive(struct experience *experience, const struct archive *archive)
{
    ARCHIVE_ARRAY(archive, experience, counts, BANDS);
    ARCHIVE_ARRAY(archive, experience, errors, BANDS);
    ARCHIVE_ARRAY(archive, experience, dissent, BANDS);
    ARCHIVE_ARRAY(archive, experience, leader_errors, BANDS);
    ARCHIVE_ARRAY(archive, experience, last_value_errors, BANDS);
    ARCHIVE_ARRAY(archive, experience, origins, SCORED_FORECASTS);
    ARCHIVE(archive, experience, weight);
    ARCHIVE(archive, experience, mean);
    ARCHIVE(archive, experience, squares);
    ARCHIVE(archive, experience, calibration);
}
