// A frozen model of one output of the healthy plant, and what its errors were like on that plant.
#pragma once

#include "daemon/core/model/document.h"
#include "daemon/core/model/record.h"
#include "daemon/core/model/state.h"
#include "daemon/core/monitor/charts.h"

// A reference's way through some rows.
struct reference_track {
    struct state state;
    double by_gain[OBSERVER_ORDER_LIMIT + 1]; // how the state would move with the plant's gain
    double trust; // the weight of the errors, which is less after a visit to the edge of the range
    // Of the last row: the prediction, and how its error would move with that gain.
    double predicted, signature;
};

struct reference {
    struct arena arena;
    struct predictor *predictor;
    struct reference_track track;
    size_t output; // among the session's
    // The ranges that it was proven over: each input's, then its output's.
    double *low, *high;
    double unit;             // of its errors, as reference_follow scales them
    double noise;            // the same in the output's units
    double kurtosis;         // of those errors
    bool is_noisy;           // its errors are more than rounding's
    uint64_t longest_repeat; // of one reading
    struct charts charts;
};

// Takes over the predictor, also on failure. NULL if memory runs out. It judges nothing until it is
// calibrated.
struct reference *reference_create(struct predictor *predictor, size_t output);
void reference_free(struct reference *reference);

// Takes these rows, which end at the present, as healthy. Its noise comes from the last `fresh`
// of them, which it should not have learnt from. False if memory runs out.
bool reference_calibrate(struct reference *reference, const struct record *rows, size_t fresh,
                         uint64_t response_time);

static inline size_t reference_channel(const struct reference *reference)
{
    return reference->predictor->lags.inputs + reference->output;
}

static inline double reference_width(const struct reference *reference, size_t channel)
{
    size_t place =
        channel < reference->predictor->lags.inputs ? channel : reference->predictor->lags.inputs;
    return reference->high[place] - reference->low[place];
}

bool reference_covers_output(const struct reference *reference, double value);
void reference_restart(struct reference *reference);
// Moves `track` over a row that `earlier` rows precede. Returns the error in units of a healthy
// one, or NaN if there is none or the inputs are not `covered`.
double reference_follow(const struct reference *reference, struct reference_track *track,
                        const double *row, size_t earlier, size_t stride, bool covered);
// Whether the inputs that such a row's prediction rests on are in range.
bool reference_covers(const struct reference *reference, const double *row, size_t earlier,
                      size_t stride);
// Follows a row of a record, with a fresh start at its first. The ranges apply to `logged`, the
// same rows before any change was made to them.
double reference_replay(const struct reference *reference, struct reference_track *track,
                        const struct record *rows, const struct record *logged, size_t row);

// Saves one, or loads and returns it. NULL if that fails.
struct reference *reference_archive(struct reference *reference, size_t output,
                                    const struct document_context *context,
                                    const struct archive *archive);
