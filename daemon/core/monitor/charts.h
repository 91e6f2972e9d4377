// Control charts on a reference's errors: running means at several time scales, each with a limit.
//
// No real model leaves white, Gaussian errors. So a limit is the highest that its chart rose over
// healthy samples, extrapolated along an exponential tail to the false-alarm rate that is wanted.
#pragma once

#include <math.h>

#include "daemon/core/base/archive.h"

// The errors' mean shows a bias, and their power noise. A changed gain adds its signature to them.
enum chart_kind { CHART_MEAN, CHART_POWER, CHART_GAIN, CHART_KINDS };
enum { CHART_SCALES = 3, CHARTS = CHART_KINDS * CHART_SCALES };

// Errors are in units of their healthy root mean square, and are clipped here. A burst then counts
// by how long it lasts, which has a far shorter tail than its height.
static const double CHART_CLIP = 5;

struct charts {
    double sums[CHARTS], signature_power[CHART_SCALES];
    double trend; // of the signature, or NaN
    // What the healthy samples showed.
    double peaks[CHARTS], samples;
    double largest_error; // or 0 if unknown
    double colour; // how many rows tell as much of the mean as one would if the errors were white
    double response_time; // in rows
    double resolution;    // of the sensor
    // Not state.
    double squared_limits[CHARTS], jump_limit;
};

// `errors` has NaN for a row that is not judged. The charts follow all, and take their peaks from
// the first `healthy`.
void charts_calibrate(struct charts *charts, const double *errors, const double *signatures,
                      size_t healthy, size_t count);
// For this chance of a false alarm at each sample.
void charts_set_limits(struct charts *charts, double false_rate);
// How far past the largest of `draws` healthy values one in 1 / `chance` reaches.
double tail_factor(double draws, double chance);

void charts_clear(struct charts *charts);
// Returns a bit for each kind that has a chart beyond its limit.
unsigned charts_note(struct charts *charts, double error, double signature);
static inline bool charts_is_jump(const struct charts *charts, double error)
{
    return charts->jump_limit > 0 && fabs(error) > charts->jump_limit;
}

void charts_archive(struct charts *charts, const struct archive *archive);
