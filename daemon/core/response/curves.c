#include "daemon/core/response/curves.h"

#include <sys/param.h>

#include "daemon/core/base/sort.h"

enum { STEP_POINTS = 400, FREQUENCIES = 120, POINTS_BY_RESONANCE = 9, STEADY_POINTS = 21 };

// With `only_ends`, the points between them get no sigma.
static void write_band(const struct confidence_band *band, size_t length, size_t every,
                       bool only_ends, const char *key, struct writer *reply)
{
    writer_list(reply, key);
    for (size_t i = 0; i < length; i += every)
        writer_number(reply, NULL, band->values[i]);
    writer_end(reply);
    writer_list(reply, "sigma");
    for (size_t i = 0; i < length; i += every) {
        bool unknown = isnan(band->values[i]) || (only_ends && i > 0 && i + 1 < length);
        writer_number(reply, NULL, unknown ? NAN : band_sigma(band, i));
    }
    writer_end(reply);
}

static void write_step(const struct curves *curves, struct writer *reply)
{
    size_t length = curves->effect->length, every = (length - 1) / STEP_POINTS + 1;
    writer_map(reply, "step");
    writer_list(reply, "time");
    for (size_t t = 0; t < length; t += every)
        writer_number(reply, NULL, ((double)t + curves->later) * curves->period);
    writer_end(reply);
    write_band(&curves->effect->step, length, every, false, "values", reply);
    writer_end(reply);
}

// From well below the slowest corner up to Nyquist's, and closer about each sharp resonance.
static size_t choose_frequencies(const struct effect *effect, double *omegas)
{
    double lowest = 0.5 / (double)effect->length;
    size_t count = 0;
    for (; count < FREQUENCIES; count++)
        omegas[count] = lowest * pow(M_PI / lowest, (double)count / FREQUENCIES);
    for (size_t i = 0; i < effect->resonance_count; i++) {
        const struct resonance *own = &effect->resonances[i];
        for (int k = -POINTS_BY_RESONANCE / 2; k <= POINTS_BY_RESONANCE / 2; k++) {
            omegas[count] = own->omega.value * (1 + 0.5 * k * own->damping.value);
            count += fabs(own->damping.value) < 0.1 && omegas[count] < M_PI;
        }
    }
    sort_ascending(omegas, count);
    return count;
}

static void write_frequency(const struct curves *curves, struct arena *arena, struct writer *reply)
{
    enum { MOST = FREQUENCIES + POINTS_BY_RESONANCE * PROCESS_ORDER_LIMIT / 2 };
    static const char *const keys[] = {"frequency", "magnitude", "magnitude_sigma", "phase",
                                       "phase_sigma"};
    double omegas[MOST], lists[sizeof keys / sizeof *keys][MOST];
    size_t count = choose_frequencies(curves->effect, omegas);
    double delay = curves->effect->dead_time.value;
    struct confidence_band log_magnitude, phase;
    local_frequency(curves->local, curves->input, omegas, count,
                    isnan(delay) ? curves->local->estimate->model->lags.of[curves->input].first
                                 : delay,
                    &log_magnitude, &phase, arena);
    if (arena->failed)
        return;
    for (size_t k = 0; k < count; k++) {
        lists[0][k] = omegas[k] / (2 * M_PI * curves->period);
        lists[1][k] = exp(log_magnitude.values[k]);
        lists[2][k] = lists[1][k] * band_sigma(&log_magnitude, k);
        lists[3][k] = phase.values[k] * 180 / M_PI;
        lists[4][k] = band_sigma(&phase, k) * 180 / M_PI;
    }
    writer_map(reply, "frequency");
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        writer_numbers(reply, keys[i], lists[i], count);
    writer_end(reply);
}

static void write_steady(const struct curves *curves, struct arena *arena, struct writer *reply)
{
    double levels[STEADY_POINTS];
    for (size_t k = 0; k < STEADY_POINTS; k++)
        levels[k] = curves->low + (curves->high - curves->low) * (double)k / (STEADY_POINTS - 1);
    struct confidence_band steady =
        local_steady(curves->curved, curves->input, levels, STEADY_POINTS, arena);
    if (arena->failed)
        return;
    writer_map(reply, "steady");
    writer_numbers(reply, "input", levels, STEADY_POINTS);
    write_band(&steady, STEADY_POINTS, 1, curves->two_levels, "output", reply);
    writer_end(reply);
}

void curves_write(const struct curves *curves, struct arena *arena, struct writer *reply)
{
    enum finding finding = curves->effect->finding;
    if (!curves->effect->length)
        return;
    write_step(curves, reply);
    write_frequency(curves, arena, reply);
    if (curves->high > curves->low && finding != FINDING_INTEGRATES && finding != FINDING_UNSTABLE)
        write_steady(curves, arena, reply);
}
