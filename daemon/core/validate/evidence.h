// What a verdict is reached from, and what it holds.
#pragma once

#include "daemon/core/select/ensemble.h"
#include "daemon/core/validate/correlation.h"
#include "daemon/core/validate/figures.h"

enum verdict { VERDICT_UNDECIDED, VERDICT_ADEQUATE, VERDICT_INADEQUATE, VERDICT_COUNT };

enum { ADVICE_LIMIT = 4, ADVICE_SIZE = 400 };

// What a verdict is about.
struct evidence {
    const struct channel_names *channels;
    const struct ensemble *ensemble;
    const struct lags *lags; // the model's
    struct record window;
    const char *obstacle; // why no verdict can be given now, or NULL
    const bool *dead;     // by channel: it has had no value for the whole window
    const bool *stuck;    // by channel: it reads far outside its range
    struct period_conflict {
        const char *time; // the stamp's name, or NULL if it agrees with the setting
        double set, stamped;
    } periods;
    bool for_plots; // with the negative lags too
};

struct judgement {
    enum verdict verdict;
    struct figures figures;
    struct correlations correlations;
    struct forecast_figures forecasts; // over the response time
    double fault; // what the failed tests show of the response's error, as a share of the spread
    size_t advice_count; // the most pressing first
    char advice[ADVICE_LIMIT][ADVICE_SIZE];
    bool selected_lags; // it forecasts far worse than the blend
    bool lacks_lag;
    struct tap lacking; // the lag that the model most needs and lacks, if `lacks_lag`
};
