// What every step of one fit shares.
#pragma once

#include "daemon/core/fit/robustness.h"
#include "daemon/core/fit/task.h"

// A fold is the share of the record that is held out, counting from its end.
enum { NO_FOLD = -1, FOLD_LIMIT = 4 };

struct fitter {
    const struct fit_task *task;
    struct fit_result *result;
    struct arena arena; // `failed` stands for any lack of memory
    struct budget budget;
    double share; // of the budget, that is for this fitter
    struct random random;
    struct record record, subsample; // the rows to fit, and fewer of them for tuning
    struct output_range ranges[CHANNEL_LIMIT];
    struct robustness_probe *probe; // or NULL
    double correlation_time;        // in rows
    double independent_rows;        // how many independent rows the record is worth
    bool is_short;                  // too few of those for held-out rows to pick one best model
    int folds;                      // that cross-validation uses
    int most_folds;                 // that the record has room for; 0 if nothing is held out
    struct lags delayed;            // each input's first lag is its delay in the models with state
    bool feeds_back[CHANNEL_LIMIT]; // by input: it follows an output of its own row
    size_t near_lag; // the furthest lag that is worth a search where no long delay is known
    size_t max_lag;  // the furthest lag that a model may use
    size_t segment;  // of the final objective
};

// Check the arena for failure.
void fitter_init(struct fitter *fitter, const struct fit_task *task, struct fit_result *result);
// Once the delays are known: chooses the longest lag, the folds and the probe.
void fitter_plan(struct fitter *fitter);

// Makes `own` a fitter of one output, with the same folds and its share of the work. `task` gets
// its task. Pass it to fitter_rejoin whatever the outcome.
void fitter_split(struct fitter *own, struct fit_task *task, const struct fitter *whole,
                  size_t output);
// Frees `own`, and counts its work and its failure as the whole's.
void fitter_rejoin(struct fitter *whole, struct fitter *own);

// At lag 0, a model would learn the controller.
static inline size_t fitter_least_delay(const struct fitter *fitter, size_t input)
{
    return fitter->feeds_back[input] && !fitter->task->limits.fixed[input].first;
}

// The folds in turn, round and round.
static inline int fitter_fold(const struct fitter *fitter, size_t turn)
{
    return fitter->most_folds ? (int)(turn % (size_t)fitter->most_folds) : NO_FOLD;
}

static inline bool fitter_halted(const struct fitter *fitter)
{
    return fitter->arena.failed || fitter->budget.cancelled;
}
