#include "daemon/core/intake/decimator.h"

#include <math.h>
#include <sys/param.h>

// A Blackman-windowed sinc this many output periods long, with its edge at this share of the output
// rate, is flat to a quarter of that rate and 70 dB down from 0.57 of it.
enum { PERIODS = 2 * DECIMATOR_DELAY };
static const double CUTOFF = 0.4;

// The filter would smear a spike beyond recognition, so a lone value this many ranges out goes
// first.
static const double SPIKE_RANGES = 2;

static size_t filter_length(size_t factor)
{
    return PERIODS * factor + 1;
}

size_t decimator_bytes(size_t channels, size_t factor)
{
    return factor > 1 ? (2 * channels + 1) * filter_length(factor) * sizeof(double) : 0;
}

static void design(double *taps, size_t length, size_t factor)
{
    double sum = 0;
    for (size_t i = 1; i + 1 < length; i++) {
        double offset = (double)i - (double)(length - 1) / 2;
        double angle = 2 * M_PI * CUTOFF * offset / (double)factor;
        double turn = 2 * M_PI * offset / (double)(length - 1);
        taps[i] = (offset == 0 ? 1 : sin(angle) / angle) *
                  (0.42 + 0.5 * cos(turn) + 0.08 * cos(2 * turn));
        sum += taps[i];
    }
    for (size_t i = 0; i < length; i++)
        taps[i] /= sum;
}

void decimator_init(struct decimator *decimator, size_t channels, size_t factor,
                    const struct kernel *kernel, struct arena *arena)
{
    *decimator = (struct decimator){kernel, channels, factor, filter_length(factor)};
    decimator->taps = arena_doubles(arena, decimator->length);
    decimator->rings = arena_doubles(arena, 2 * channels * decimator->length);
    decimator->states = arena_take(arena, channels, sizeof *decimator->states);
    decimator->output = arena_doubles(arena, channels);
    if (arena->failed)
        return;
    design(decimator->taps, decimator->length, factor);
    for (size_t c = 0; c < channels; c++)
        decimator->states[c].low = decimator->states[c].high = NAN;
    decimator_restart(decimator);
}

void decimator_restart(struct decimator *decimator)
{
    decimator->due = decimator->length;
    for (size_t c = 0; c < decimator->channels; c++)
        decimator->states[c].missing = INFINITY; // there is no last value to fill in with
}

static void put(const struct decimator *decimator, double *ring, size_t place, double value)
{
    ring[place] = ring[place + decimator->length] = value;
}

static bool is_far(const struct decimated_channel *state, double value)
{
    double margin = SPIKE_RANGES * (state->high - state->low);
    return margin > 0 && (value < state->low - margin || value > state->high + margin);
}

// The newest value has no weight yet, so the one before it can still be mended.
static void take_value(struct decimator *decimator, size_t channel, double value)
{
    struct decimated_channel *state = &decimator->states[channel];
    double *ring = decimator->rings + 2 * channel * decimator->length;
    size_t before = (decimator->place ? decimator->place : decimator->length) - 1;
    if (is_far(state, ring[before]) && isfinite(value) && !is_far(state, value))
        put(decimator, ring, before, value);
    if (state->missing == 0) {
        state->low = fmin(state->low, ring[before]);
        state->high = fmax(state->high, ring[before]);
    }
    state->missing = isfinite(value) ? 0 : state->missing + 1;
    state->spoilt = state->missing > (double)decimator->factor ? (double)decimator->length
                                                               : fmax(0, state->spoilt - 1);
    put(decimator, ring, decimator->place, isfinite(value) ? value : ring[before]);
}

const double *decimator_take(struct decimator *decimator, const double *values)
{
    for (size_t c = 0; c < decimator->channels; c++)
        take_value(decimator, c, values ? values[c] : NAN);
    decimator->place = decimator->place + 1 < decimator->length ? decimator->place + 1 : 0;
    if (decimator->due-- > 1)
        return NULL;
    decimator->due = decimator->factor;
    for (size_t c = 0; c < decimator->channels; c++) {
        const double *oldest = decimator->rings + 2 * c * decimator->length + decimator->place;
        decimator->output[c] =
            decimator->states[c].spoilt > 0
                ? NAN
                : decimator->kernel->dot(decimator->taps, oldest, decimator->length);
    }
    return decimator->output;
}

double decimator_pending(const struct decimator *decimator, size_t channel, size_t index)
{
    const double *oldest = decimator->rings + 2 * channel * decimator->length + decimator->place;
    size_t factor = decimator->factor,
           first = (DECIMATOR_DELAY + index) * factor + MIN(decimator->due, factor) - factor / 2;
    size_t count = MIN(factor, decimator->length - first);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += oldest[first + i];
    return decimator->states[channel].spoilt > 0 ? NAN : sum / (double)count;
}

static void archive_channel(struct decimated_channel *channel, const struct archive *archive)
{
    ARCHIVE(archive, channel, low);
    ARCHIVE(archive, channel, high);
    ARCHIVE(archive, channel, missing);
    ARCHIVE(archive, channel, spoilt);
}

void decimator_archive(struct decimator *decimator, const struct archive *archive)
{
    ARCHIVE_ARRAY(archive, decimator, rings, 2 * decimator->channels * decimator->length);
    ARCHIVE_STRUCTS(archive, decimator, states, decimator->channels, archive_channel);
    archive_bounded(archive, "place", &decimator->place, decimator->length - 1);
    archive_bounded(archive, "due", &decimator->due, decimator->length);
}
