// Building a better model beside the one in use.
//
// Now and then a challenger is scaled to the recent history and learns it, a few rows for each live
// sample so that no reply stalls. It then runs beside the model in use, and replaces it if it does
// better on those fresh samples. This one path makes the first model, follows a range that widens,
// recovers from divergence, and changes the lags.
#pragma once

#include "daemon/core/learn/estimator.h"
#include "daemon/core/session/screen.h"
#include "daemon/core/session/spec.h"

struct relearn {
    const struct spec *spec;
    const struct kernel *kernel;
    struct estimator *challenger; // or NULL
    uint64_t age;                 // instructive rows since the last fresh start
    uint64_t due;                 // the age for the next challenger
    uint64_t attempts;
    uint64_t first, cursor; // numbers of rows in the history
    uint64_t pass;
    uint64_t trial;    // fresh rows still to compare on
    double *losses;    // of the model in use, then of the challenger, for each output
    double *widths;    // of each channel's range when it was last scaled
    double novelty;    // the recent mean square of the scaled regressors
    double rate_share; // of backprop's rates; halved by each divergence
    bool knows_more;   // the model in use has learnt from rows that are no longer held
};

void relearn_init(struct relearn *relearn, const struct spec *spec, const struct kernel *kernel,
                  struct arena *arena);
// Drops any challenger and starts the schedule again.
void relearn_restart(struct relearn *relearn);
// The same, for a model that needs no early help.
void relearn_rest(struct relearn *relearn);

// After a change in the plant, brings the next challengers forward.
void relearn_hasten(struct relearn *relearn);

// Counts the newest row. True if a challenger should start. Here and below, `in_use` may be NULL.
bool relearn_is_due(struct relearn *relearn, const struct history *history,
                    const struct screen *screen, const struct estimator *in_use);
// The rows that a challenger learns from.
struct record relearn_lesson(const struct history *history);
// If memory runs out there is no challenger this time.
void relearn_start(struct relearn *relearn, const struct lags *lags,
                   const struct model_shape *shape, const struct history *history,
                   const struct screen *screen);
// Works on after the newest row. Returns the challenger, for the caller to own, once it has won.
struct estimator *relearn_advance(struct relearn *relearn, const struct history *history,
                                  const struct estimator *in_use);

// What a challenger adds to a sample that costs `step_ns` to learn.
double relearn_step_ns(const struct relearn *relearn, double step_ns);

// All but the challenger.
void relearn_archive(struct relearn *relearn, const struct archive *archive);
