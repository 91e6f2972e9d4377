// Whether one output's model can be trusted, and what to do if not.
#pragma once

#include "daemon/core/validate/correlation.h"
#include "daemon/core/validate/figures.h"

enum verdict { VERDICT_UNDECIDED, VERDICT_ADEQUATE, VERDICT_INADEQUATE, VERDICT_COUNT };

extern const char *const verdict_names[];

enum { ADVICE_LIMIT = 4, ADVICE_SIZE = 320, AHEAD_STARTS = 200 };

// What a verdict is about.
struct evidence {
    const struct channel_names *channels;
    const struct lags *lags;
    const struct kernel *kernel;
    struct predictor *predictor; // NULL only with an excuse
    struct record window;
    size_t horizon;
    const char *excuse; // why no verdict can be given now, or NULL
    bool for_plots;     // with the negative lags too
};

struct judgement {
    enum verdict verdict;
    struct figures figures;
    struct correlations correlations;
    size_t advice_count; // the most pressing first
    char advice[ADVICE_LIMIT][ADVICE_SIZE];
    // The lag that the model most needs and lacks, if `lacks_lag`.
    bool lacks_lag;
    struct tap lacking;
};

// The correlations live in the arena. False if it ran out of memory.
bool verdict_judge(struct judgement *judgement, const struct evidence *evidence, size_t output,
                   struct arena *arena);
