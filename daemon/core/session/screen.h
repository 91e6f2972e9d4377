// Telling sensor faults from true changes, by each channel's range and by what happens next.
//
// A value far outside the range seen is a suspect: the history gets a stand-in, and nothing is
// learnt from it. It is put back if it lasts, or if the plant answers it. An output that is merely
// surprising stays, unless the next sample is better explained without it. Once that has happened a
// few times, it is the other way round.
#pragma once

#include "daemon/core/model/predictor.h"
#include "daemon/core/session/history.h"

enum { SCREEN_PATIENCE = 3 }; // suspects in a row before the next is believed

// A value is outside the range learnt if it is beyond it by this share of its width.
static const double SCREEN_MARGIN = 0.05;

// Holds only doubles, so that it is stored as an array.
struct channel_screen {
    double low, high;               // of the values believed
    double learnt_low, learnt_high; // of the values learnt from
    double last;                    // believed, or NaN
    double run;                     // suspects in a row, up to the latest
    double age;                     // rows since the latest suspect
    double suspects[SCREEN_PATIENCE];
    // After a surprising output, the history holds either it or its prediction. This is the other.
    double alternative; // or NaN
    double hindsight;   // this row's prediction from the alternative
    double replaced;    // 1 if the history holds the prediction
    double spiky;       // how many surprises in a row have proved to be spikes
};

struct screen {
    size_t inputs, outputs;
    struct channel_screen *channels;
    uint64_t seen;    // rows
    uint64_t tainted; // rows to come whose regressors hold a stand-in
    uint64_t outside; // rows to come whose regressors hold an input outside the range learnt
    uint64_t spikes;
    bool has_surprise;
};

enum screening {
    SCREENED_SOUND,
    SCREENED_MISLED, // the value is sound, but its prediction rested on a wrong regressor
    SCREENED_SUSPECT,
};

void screen_init(struct screen *screen, size_t inputs, size_t outputs, struct arena *arena);
void screen_reset(struct screen *screen);
// Nothing before a gap is mended after it.
void screen_interrupt(struct screen *screen);

// A row is screen_inputs, the prediction, screen_output for each output, then screen_finish. Each
// works on the newest row. `predictor` may be NULL. True if an input is a suspect.
bool screen_inputs(struct screen *screen, struct history *history, struct predictor *predictor);
enum screening screen_output(struct screen *screen, struct history *history, size_t output,
                             double predicted, double variance, size_t span);
// Without guards, this is the only call. True if the row was outside the range learnt.
bool screen_finish(struct screen *screen, const double *row, bool learnt, size_t span);

// The channel whose latest `rows` values have all been suspects, or -1.
int screen_find_suspect(const struct screen *screen, size_t rows);

// The first samples came before any range was known. This removes lone wild ones in hindsight.
void screen_scrub(struct screen *screen, struct history *history);

bool screen_is_outside(const struct channel_screen *channel, double value, double margin);

void screen_archive(struct screen *screen, const struct archive *archive);
