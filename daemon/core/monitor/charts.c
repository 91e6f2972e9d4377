#include "daemon/core/monitor/charts.h"

#include <math.h>
#include <string.h>

// Each chart's step toward a new value, which is one over its time scale.
static const double FADES[CHART_KINDS][CHART_SCALES] = {{1.0 / 16, 1.0 / 64, 1.0 / 256},
                                                        {1.0 / 16, 1.0 / 64, 1.0 / 256},
                                                        {1.0 / 64, 1.0 / 256, 1.0 / 1024}};
// An error that was healthy for a moment may last while the rig rests, so no mean's limit is under
// this many times the quickest one's peak.
static const double LASTING = 1.5;
// Nor is any power's under this, or any gain's.
static const double LEAST_POWER = 1, LEAST_GAIN = 0.15;
// The tails of a running mean lie between a Gaussian's, at 0.5, and an exponential's.
static const double TAIL = 0.65;

double tail_factor(double draws, double chance)
{
    return fmax(1, -log(chance) / log(1 + draws));
}

void charts_clear(struct charts *charts)
{
    memset(charts->sums, 0, sizeof charts->sums);
    memset(charts->signature_power, 0, sizeof charts->signature_power);
    charts->trend = NAN;
}

static inline void follow(struct charts *charts, double error, double signature)
{
    double *mean = charts->sums, *power = mean + CHART_SCALES, *gain = power + CHART_SCALES;
    error = error > CHART_CLIP ? CHART_CLIP : error < -CHART_CLIP ? -CHART_CLIP : error;
    charts->trend = isnan(charts->trend) ? signature : charts->trend;
    double movement = signature - charts->trend, noise = error - mean[0];
    charts->trend += movement / charts->response_time;
    for (size_t s = 0; s < CHART_SCALES; s++) {
        mean[s] += FADES[CHART_MEAN][s] * (error + 1e-100 - mean[s]);
        power[s] += FADES[CHART_POWER][s] * (noise * noise - 1 - power[s]);
        gain[s] += FADES[CHART_GAIN][s] * (error * movement + 1e-100 - gain[s]);
        charts->signature_power[s] +=
            FADES[CHART_GAIN][s] * (movement * movement + 1e-100 - charts->signature_power[s]);
    }
}

// A gain chart shows the part of the errors that the signature explains. Less noise is no fault.
static inline double squared_value(const struct charts *charts, size_t chart)
{
    double sum = charts->sums[chart];
    if (chart / CHART_SCALES == CHART_GAIN)
        return sum * sum / (charts->signature_power[chart % CHART_SCALES] + 1e-100);
    return chart / CHART_SCALES == CHART_POWER && sum < 0 ? 0 : sum * sum;
}

void charts_calibrate(struct charts *charts, const double *errors, const double *signatures,
                      size_t healthy, size_t count)
{
    charts_clear(charts);
    memset(charts->peaks, 0, sizeof charts->peaks);
    charts->samples = charts->largest_error = 0;
    double squares = 0;
    for (size_t t = 0; t < count; t++) {
        if (isnan(errors[t]))
            continue;
        follow(charts, errors[t], signatures[t]);
        if (t >= healthy)
            continue;
        charts->samples++;
        charts->largest_error = fmax(charts->largest_error, fabs(errors[t]));
        squares += squared_value(charts, 0);
        for (size_t c = 0; c < CHARTS; c++)
            charts->peaks[c] = fmax(charts->peaks[c], squared_value(charts, c));
    }
    for (size_t c = 0; c < CHARTS; c++)
        charts->peaks[c] = sqrt(charts->peaks[c]);
    charts->colour = fmax(1, (2 / FADES[CHART_MEAN][0] - 1) * squares / charts->samples);
}

void charts_set_limits(struct charts *charts, double false_rate)
{
    for (size_t c = 0; c < CHARTS; c++) {
        enum chart_kind kind = c / CHART_SCALES;
        // A model's own errors persist as its plant's response does.
        double span =
            1 / FADES[kind][c % CHART_SCALES] + (1 - 1 / charts->colour) * charts->response_time;
        double limit =
            charts->peaks[c] * pow(tail_factor(charts->samples / span, false_rate * span),
                                   kind == CHART_POWER ? 1 : TAIL);
        limit = kind == CHART_MEAN
                    ? fmax(limit, LASTING * charts->peaks[0]) + charts->resolution / 2
                    : fmax(limit, kind == CHART_POWER ? LEAST_POWER : LEAST_GAIN);
        charts->squared_limits[c] = limit * limit;
    }
    charts->jump_limit =
        charts->largest_error * pow(tail_factor(charts->samples, false_rate), TAIL);
}

unsigned charts_note(struct charts *charts, double error, double signature)
{
    unsigned beyond = 0;
    follow(charts, error, signature);
#pragma GCC unroll 9
    for (size_t c = 0; c < CHARTS; c++)
        beyond |= (unsigned)(squared_value(charts, c) > charts->squared_limits[c])
                  << c / CHART_SCALES;
    // Each excursion is then fresh evidence.
    for (size_t c = 0; beyond && c < CHARTS; c++)
        if (beyond != 1U << CHART_GAIN || c / CHART_SCALES == CHART_GAIN)
            charts->sums[c] = 0;
    return beyond;
}

void charts_archive(struct charts *charts, const struct archive *archive)
{
    ARCHIVE_ARRAY(archive, charts, sums, CHARTS);
    ARCHIVE_ARRAY(archive, charts, signature_power, CHART_SCALES);
    ARCHIVE(archive, charts, trend);
    ARCHIVE_ARRAY(archive, charts, peaks, CHARTS);
    ARCHIVE(archive, charts, samples);
    ARCHIVE(archive, charts, colour);
    ARCHIVE(archive, charts, response_time);
    ARCHIVE(archive, charts, resolution);
    if (archive_has(archive, "largest_error", charts->largest_error > 0))
        ARCHIVE(archive, charts, largest_error);
}
