#include "daemon/core/fit/hyperparameters.h"

#include <sys/param.h>

enum { FIRST_NODES = 4, FIRST_TERMS = 32, MOST_CHOSEN_NODES = 32 };

struct tunable hyperparameters_tunable(const struct fit_task *task, enum family family)
{
    struct model_shape shape = task->shape;
    shape.family = family;
    bool nodes = shape_has_nodes(&shape);
    return (struct tunable){.size = nodes ? shape.hidden.automatic
                                          : family == FAMILY_POLYNOMIAL && shape.terms.automatic,
                            .regularization = task->settings.regularization == FIT_AUTO &&
                                              family != FAMILY_LINEAR &&
                                              !is_sparse_polynomial(&shape),
                            .nodes = nodes};
}

// Errors that last many rows pull on the weights many times over, and the penalty must match them.
// Outer weights are penalised little: large ones on gentle nodes give smooth curves.
struct hyperparameters hyperparameters_default(const struct fitter *fitter, enum family family)
{
    const struct fit_task *task = fitter->task;
    const struct fit_settings *settings = &task->settings;
    struct tunable tunable = hyperparameters_tunable(task, family);
    struct hyperparameters hyper = {task->limits.lags, family, .ridge = 1, .spread = 1,
                                    .outer_penalty = 1};
    if (tunable.nodes)
        hyper.outer_penalty = fitter->is_short ? 0.02 : 0.001;
    if (tunable.size)
        hyper.size = tunable.nodes ? FIRST_NODES : FIRST_TERMS;
    if (settings->regularization != FIT_AUTO)
        hyper.regularization = settings->regularization;
    else if (tunable.regularization && !task->start)
        hyper.regularization = fmin(fmax(0.3 * fitter->correlation_time, 1), 40);
    if (settings->spread != FIT_AUTO)
        hyper.spread = settings->spread;
    return hyper;
}

static bool one_in(struct random *random, uint64_t count)
{
    return random_bits(random) % count == 0;
}

// One more or less; for a large count, about a third.
static size_t nudge(size_t count, bool up)
{
    return up ? count + MAX(1, count / 2) : count - MIN(count, MAX(1, count / 3));
}

// Changes all the inputs or outputs alike, or one of them.
static void change_lags(struct lags *lags, struct random *random)
{
    enum { OUTPUT_LAGS, INPUT_LAGS, NEAREST_LAG, DELAY, KINDS };
    uint64_t kind = lags->inputs ? random_bits(random) % KINDS : OUTPUT_LAGS;
    struct lag_range *range = lags->of + (kind == OUTPUT_LAGS ? lags->inputs : 0);
    size_t count = kind == OUTPUT_LAGS ? lags->outputs : lags->inputs;
    bool up = one_in(random, 2);
    if (one_in(random, 2)) {
        range += random_bits(random) % count;
        count = 1;
    }
    for (; count > 0; count--, range++) {
        if (kind == OUTPUT_LAGS || kind == INPUT_LAGS) {
            range->count = (uint16_t)nudge(range->count, up);
        } else if (up ? range->count > 1 || kind == DELAY : range->first > 0) {
            range->first = (uint16_t)(range->first + (up ? 1 : -1));
            if (kind == NEAREST_LAG)
                range->count = (uint16_t)(range->count + (up ? -1 : 1));
        }
    }
}

static double scale_within(double value, double factor, bool up, double low, double high)
{
    return fmin(fmax(up ? value * factor : value / factor, low), high);
}

void hyperparameters_perturb(const struct fit_task *task, struct hyperparameters *hyper,
                             struct random *random)
{
    struct tunable tunable = hyperparameters_tunable(task, hyper->family);
    bool up = one_in(random, 2);
    uint64_t pick = random_bits(random) % 12;
    if (pick < 5 && lag_limits_leave_choice(&task->limits))
        change_lags(&hyper->lags, random);
    else if ((pick == 5 || pick == 6) && tunable.size)
        hyper->size = MAX(1, nudge(hyper->size, up));
    else if ((pick == 7 || pick == 8) && tunable.regularization)
        hyper->regularization = scale_within(hyper->regularization, 8, up, 1e-6, 1e6);
    else if (pick == 9 && tunable.nodes && tunable.regularization)
        hyper->outer_penalty = scale_within(hyper->outer_penalty, 20, up, 1e-4, 1);
    else if (pick == 10 && tunable.nodes && task->scaled)
        hyper->ridge = scale_within(hyper->ridge, 100, up, 1e-8, 1);
    else if (pick == 11 && tunable.nodes && task->settings.spread == FIT_AUTO)
        hyper->spread = scale_within(hyper->spread, 2.5, up, 0.4, 6.25);
    lag_limits_impose(&task->limits, &hyper->lags);
}

bool hyperparameters_equal(const struct hyperparameters *a, const struct hyperparameters *b)
{
    return lags_equal(&a->lags, &b->lags) && a->family == b->family && a->size == b->size &&
           a->ridge == b->ridge && a->regularization == b->regularization &&
           a->spread == b->spread && a->outer_penalty == b->outer_penalty;
}

struct model_shape hyperparameters_shape(const struct fitter *fitter,
                                         const struct hyperparameters *hyper)
{
    struct model_shape shape = fitter->task->shape;
    shape.family = hyper->family;
    if (hyper->size && shape_has_nodes(&shape))
        shape.hidden.nodes[0] = hyper->size;
    return shape;
}

size_t hyperparameters_count_weights(const struct fitter *fitter,
                                     const struct hyperparameters *hyper)
{
    struct model_shape shape = hyperparameters_shape(fitter, hyper);
    return model_count_parameters(&shape, lags_regressors(&hyper->lags), hyper->lags.outputs);
}

bool hyperparameters_are_allowed(const struct fitter *fitter, const struct hyperparameters *hyper)
{
    size_t regressors = lags_regressors(&hyper->lags);
    for (size_t i = 0; i < hyper->lags.inputs; i++)
        if (hyper->lags.of[i].first < fitter_least_delay(fitter, i))
            return false;
    return regressors > 0 && regressors <= REGRESSOR_LIMIT &&
           lags_span(&hyper->lags) <= fitter->max_lag &&
           hyper->size <=
               (hyper->family == FAMILY_POLYNOMIAL ? SHAPE_TERM_LIMIT : MOST_CHOSEN_NODES) &&
           hyperparameters_count_weights(fitter, hyper) <= fitter->task->most_parameters;
}
