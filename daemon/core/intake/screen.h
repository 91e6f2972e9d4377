// Telling sensor faults from true changes, by each channel's range and by what happens next.
//
// An outlier is a suspect, and counts as missing. It is put back if it lasts,
// or if the plant answers it. The further out it is, the longer it must last.
//
// A missing input keeps its last value, which is what a slow or dead sensor needs. Only an input
// that jumps about from row to row is left unknown, and only for a few rows. A long absence of one
// that came steadily is an outage, and what the plant does meanwhile is not the held value's doing.
#pragma once

#include "daemon/core/model/history.h"

enum { SCREEN_SUSPECTS = 512, ROWS_FOR_RANGE = 16, LONGEST_HOLD = 32 };

// A value is outside the range learnt if it is beyond it by this share of its width.
static const double SCREEN_MARGIN = 0.05;

struct channel_screen {
    double low, high;               // of the values accepted
    double learnt_low, learnt_high; // of the values learnt from
    double last;                    // accepted, or NaN
    uint64_t absent;                // rows since then
    uint64_t streak;                // values since the last long absence
    double step_power;              // an input's mean squared change between neighbouring rows
    // An output's error on the last row if it was a surprise (far outside its interval), or 0; its
    // value before that; and how many surprises in a row have proved to be spikes.
    double surprise, before_surprise;
    uint64_t spikes_in_range;
    uint64_t calm;                    // rows since the last surprise
    double earlier_low, earlier_high; // an output's range when an input last became a suspect
    // The latest run of suspects: its length, the rows since it ended, and a ring of its values.
    uint64_t run, since_run;
    double *suspects;
};

struct screen {
    size_t inputs, outputs;
    struct channel_screen *channels;
    uint64_t seen;     // rows
    uint64_t outside;  // rows to come whose regressors hold an input outside the range learnt
    uint64_t upheaval; // rows to come in which an output may answer an input far beyond its range
    uint64_t spikes;
    bool proven; // an output has moved far beyond its noise, so the ranges are the rig's real ones
    // Not state, but of the newest row.
    bool outage; // an input is away, and may yet come back
    bool misled; // it has come back, and the value that was held for it was wrong
};

void screen_init(struct screen *screen, size_t inputs, size_t outputs, struct arena *arena);
void screen_reset(struct screen *screen);
// Nothing before a gap is mended or held after it.
void screen_interrupt(struct screen *screen);

// A row is screen_inputs, screen_output for each output, then screen_finish. Each works on the
// newest row. The first two return whether they found a suspect.
bool screen_inputs(struct screen *screen, struct history *history, size_t span);
bool screen_output(struct screen *screen, struct history *history, size_t output, double predicted,
                   double variance);
// Without guards, this comes in place of those two.
void screen_accept(struct screen *screen, const double *row);
// True if the row was outside the range learnt.
bool screen_finish(struct screen *screen, const double *row, bool learnt, size_t span);

static inline double screen_width(const struct channel_screen *channel)
{
    return channel->high > channel->low ? channel->high - channel->low : 0;
}

// Whether a channel that came steadily has had no acceptable value for a while.
static inline bool screen_is_away(const struct channel_screen *channel)
{
    return channel->absent > LONGEST_HOLD && channel->streak >= ROWS_FOR_RANGE;
}

// The latest suspect, if the channel's latest `rows` values have all been suspects; else NaN.
double screen_suspect(const struct channel_screen *channel, size_t rows);

// The first samples came before any range was known. This removes lone wild ones in hindsight, and
// is true if it found any.
bool screen_scrub(struct screen *screen, struct history *history);

bool screen_is_outside(const struct channel_screen *channel, double value, double margin);

void screen_archive(struct screen *screen, const struct archive *archive);
