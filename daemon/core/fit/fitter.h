// What every step of one fit shares.
#pragma once

#include "daemon/core/fit/fit.h"
#include "daemon/core/fit/fragility.h"

// A fold is the share of the record that is held out, counting from its end.
enum { NO_FOLD = -1, FOLD_LIMIT = 4 };

struct fitter {
    const struct fit_task *task;
    struct fit_result *result;
    struct arena arena; // `failed` stands for any lack of memory
    struct meter meter;
    struct random random;
    struct record record, sample; // the rows to fit, and fewer of them for quick trials
    struct output_range ranges[CHANNEL_LIMIT];
    struct fragility_probe *probe; // or NULL
    double memory;                 // see record_memory
    double independent_rows;       // how many rows without memory the record is worth
    bool is_short;                 // too few of those for held-out rows to pick one best model
    int folds;                     // that a trial is repeated on
    int most_folds;                // that the record has room for; 0 if nothing is held out
    size_t reach;                  // the furthest lag that a model may use
    size_t segment;                // of the final objective
};

// Check the arena for failure.
void fitter_init(struct fitter *fitter, const struct fit_task *task, struct fit_result *result);

// The folds in turn, round and round.
static inline int fitter_fold(const struct fitter *fitter, size_t turn)
{
    return fitter->most_folds ? (int)(turn % (size_t)fitter->most_folds) : NO_FOLD;
}

static inline bool fitter_halted(const struct fitter *fitter)
{
    return fitter->arena.failed || fitter->meter.cancelled;
}
