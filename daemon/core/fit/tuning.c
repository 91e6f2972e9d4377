#include "daemon/core/fit/tuning.h"

#include <sys/param.h>

#include "daemon/core/fit/delay.h"

enum {
    FOLD_ITERATIONS = 30,
    EVALUATIONS_IN_WORK = 18,
    LARGEST_CHOSEN_MODEL = 700,
    ROWS_PER_PARAMETER = 3
};
// Changes to try. On few rows they mostly find what suits the noise, and make the kept models
// alike, so there they only serve to tell several inputs apart.
enum { CHANGES = 150, CHANGES_FOR_EACH_MORE_INPUT = 8 };

// Hyperparameters this many times worse than the best on their first folds get no more.
static const double CUTOFF = 4;

// A short record's held-out rows are too few to go by alone, so a model's score there blends its
// error on all rows with its own held-out error and the mean over the folds.
static const double OWN_HELD_OUT_SHARE = 0.15, MEAN_HELD_OUT_SHARE = 0.2;

// Points with no nodes are for a polynomial, where the family is open.
static const struct grid_point {
    size_t na, nb, nodes;
    enum { ESTIMATED, SOONER, NEXT_ROW } delay;
} grid[] = {
    {2, 2, 4, ESTIMATED}, {4, 4, 2, SOONER},     {2, 1, 3, NEXT_ROW}, {3, 3, 4, NEXT_ROW},
    {2, 3, 0, ESTIMATED}, {4, 5, 0, SOONER},     {6, 7, 6, SOONER},   {3, 12, 4, ESTIMATED},
    {1, 1, 3, ESTIMATED}, {0, 16, 3, ESTIMATED}, {6, 24, 6, SOONER},  {1, 3, 2, ESTIMATED},
    {10, 10, 3, SOONER},  {5, 5, 4, NEXT_ROW},   {3, 8, 4, NEXT_ROW},
};

// A short record goes through the grid once with each of these factors on the penalties.
static const struct penalty_factor {
    double inner, outer;
} penalty_factors[] = {{1, 1}, {3, 0.15}, {1, 15}, {0.3, 5}, {0.1, 15}};

enum {
    GRID_POINTS = sizeof grid / sizeof *grid,
    PENALTY_FACTORS = sizeof penalty_factors / sizeof *penalty_factors
};

bool tuning_is_needed(const struct fit_task *task)
{
    struct tunable tunable = hyperparameters_tunable(task, task->shape.family);
    return !task->start &&
           (lag_limits_leave_choice(&task->limits) || tunable.size || tunable.regularization);
}

static struct hyperparameters hyperparameters_at(const struct fitter *fitter,
                                                 const struct lags *delayed, size_t step)
{
    const struct fit_task *task = fitter->task;
    const struct grid_point *point = &grid[step % GRID_POINTS];
    bool polynomial = !point->nodes && task->shape.any_family && task->shape.hidden.automatic;
    struct hyperparameters hyper =
        hyperparameters_default(fitter, polynomial ? FAMILY_POLYNOMIAL : task->shape.family);
    struct tunable tunable = hyperparameters_tunable(task, hyper.family);
    struct lags *lags = &hyper.lags;
    if (tunable.size && tunable.nodes && point->nodes)
        hyper.size = point->nodes;
    if (tunable.regularization) {
        hyper.regularization *= penalty_factors[step / GRID_POINTS % PENALTY_FACTORS].inner;
        hyper.outer_penalty *= penalty_factors[step / GRID_POINTS % PENALTY_FACTORS].outer;
    }
    if (!lag_limits_leave_choice(&task->limits))
        return hyper;
    *lags = lags_uniform(lags->inputs, lags->outputs, MIN(point->na, fitter->max_lag), 0, 0);
    for (size_t i = 0; i < lags->inputs; i++) {
        size_t delay = point->delay == NEXT_ROW ? 1 : MIN(delayed->of[i].first, fitter->max_lag);
        delay -= point->delay == SOONER ? MIN(delay, point->nb / 2) : 0;
        delay = MAX(delay, fitter_least_delay(fitter, i));
        lags->of[i] = (struct lag_range){delay, MIN(point->nb, fitter->max_lag + 1 - delay)};
    }
    lag_limits_impose(&task->limits, lags);
    return hyper;
}

static void free_models(struct cross_validation *tried)
{
    for (size_t fold = 0; fold < FOLD_LIMIT; fold++)
        trained_free(&tried->models[fold]);
}

// Sorts in the result that follows the kept ones.
static void keep(struct tuning *tuning)
{
    // Different lags often lead to the same terms, and one such polynomial is enough.
    struct cross_validation *tried = &tuning->best[tuning->count];
    for (size_t i = 0; i < tuning->count && tried->models[0].hyper.family == FAMILY_POLYNOMIAL; i++)
        if (fabs(tried->score / tuning->best[i].score - 1) < 1e-4)
            tried->score = INFINITY;
    for (size_t at = tuning->count++; at > 0 && tuning->best[at].score < tuning->best[at - 1].score;
         at--) {
        struct cross_validation better = tuning->best[at];
        tuning->best[at] = tuning->best[at - 1];
        tuning->best[at - 1] = better;
    }
    if (tuning->count > TUNING_KEPT || isinf(tuning->best[tuning->count - 1].score))
        free_models(&tuning->best[--tuning->count]);
}

// Folds differ in how hard they are, which is no merit or fault of their models.
static void blend_scores(struct tuning *tuning, struct fitter *fitter,
                         struct cross_validation *tried, double work)
{
    double mean = log(tried->score), sum = 0;
    tuning->evaluated++;
    for (int fold = 0; fold < fitter->folds; fold++) {
        struct trained_model *trained = &tried->models[fold];
        tuning->fold_bias[fold] +=
            (tried->held_out[fold] - mean - tuning->fold_bias[fold]) / tuning->evaluated;
        trained_polish(fitter, trained, FIT_LM, work);
        trained->score =
            exp((1 - OWN_HELD_OUT_SHARE - MEAN_HELD_OUT_SHARE) * log(trained->score) +
                MEAN_HELD_OUT_SHARE * mean +
                OWN_HELD_OUT_SHARE * (tried->held_out[fold] - tuning->fold_bias[fold]));
        sum += 1 / trained->score;
    }
    tried->score = fitter->folds / sum;
}

static void cross_validate(struct tuning *tuning, struct fitter *fitter,
                           const struct hyperparameters *hyper, double work)
{
    struct cross_validation *tried = &tuning->best[tuning->count];
    *tried = (struct cross_validation){0};
    double sum = 0, best_sum = 0;
    work /= fitter->folds * (fitter->is_short ? 1.5 : 1);
    fitter->result->structures++;
    for (int fold = 0; fold < fitter->folds && isfinite(sum); fold++) {
        tried->models[fold] =
            trained_create(fitter, hyper,
                           (struct training){&fitter->subsample, fitter_fold(fitter, (size_t)fold),
                                             FIT_LM, .iterations = FOLD_ITERATIONS,
                                             .tolerance = TOLERANCE_COARSE, .work = work});
        sum += tried->held_out[fold] = log(tried->models[fold].score);
        best_sum += tuning->count ? tuning->best[0].held_out[fold] : INFINITY;
        if (fold + 1 < fitter->folds && sum > best_sum + log(CUTOFF) * sqrt(fold + 1))
            sum = INFINITY;
    }
    tried->score = exp(sum / fitter->folds);
    if (fitter->is_short && isfinite(sum))
        blend_scores(tuning, fitter, tried, work / 2);
    keep(tuning);
}

// Whether training at an effort of 1 or more would get through a useful number of iterations.
static bool is_affordable(const struct fitter *fitter, const struct hyperparameters *hyper,
                          size_t parameters)
{
    struct row_work row = objective_row_work(hyper->family, &hyper->lags, parameters);
    double iteration = 2 * (double)fitter->subsample.count * (row.pass + row.derivatives) +
                       10 * pow((double)parameters, 3);
    return hyper->family == FAMILY_POLYNOMIAL ||
           iteration < fitter->budget.limit / fmin(1, fitter->task->settings.effort) / 300;
}

static bool is_worth_trying(const struct tuning *tuning, const struct fitter *fitter,
                            const struct hyperparameters *hyper)
{
    for (size_t i = 0; i < tuning->count; i++)
        if (hyperparameters_equal(hyper, &tuning->best[i].models[0].hyper))
            return false;
    size_t values = fitter->subsample.count * hyper->lags.outputs;
    size_t largest = hyper->family == FAMILY_POLYNOMIAL
                         ? LARGEST_CHOSEN_MODEL
                         : MIN(LARGEST_CHOSEN_MODEL, values / ROWS_PER_PARAMETER);
    size_t parameters = hyperparameters_count_weights(fitter, hyper);
    if (!hyperparameters_are_allowed(fitter, hyper))
        return false;
    return !tuning->count ||
           parameters <= hyperparameters_count_weights(fitter, &tuning->best[0].models[0].hyper) ||
           (parameters <= largest && is_affordable(fitter, hyper, parameters));
}

static void try_changes(struct tuning *tuning, struct fitter *fitter, double work, double deadline)
{
    const struct fit_task *task = fitter->task;
    size_t more_inputs = MAX(task->limits.lags.inputs, 1) - 1;
    double changes =
        (double)(fitter->folds > 1 ? CHANGES_FOR_EACH_MORE_INPUT * more_inputs : CHANGES) *
        task->settings.effort;
    uint64_t seed = 0;
    bool repeat = false;
    for (size_t i = 0;
         (double)i < changes && fitter->budget.spent < deadline && !fitter_halted(fitter); i++) {
        // The better a result, the likelier it is to be the starting point. What made a new best is
        // done again.
        double rank =
            repeat ? 0 : pow(random_uniform(&fitter->random, 0, 1), 4) * (double)tuning->count;
        struct hyperparameters hyper = tuning->best[(size_t)rank].models[0].hyper;
        seed = repeat ? seed : random_bits(&fitter->random);
        struct random own_random = {seed};
        do
            hyperparameters_perturb(task, &hyper, &own_random);
        while (random_bits(&own_random) % 2);
        double best = tuning->best[0].score;
        if (is_worth_trying(tuning, fitter, &hyper))
            cross_validate(tuning, fitter, &hyper, work);
        repeat = tuning->best[0].score < best;
    }
}

// A short regression finds the near delays, and the models with state the long ones.
static struct lags guess_delays(struct fitter *fitter)
{
    struct lags lags = fitter->task->limits.lags;
    if (!lag_limits_leave_choice(&fitter->task->limits))
        return lags;
    if (!delay_estimate(&fitter->subsample, &lags, fitter->near_lag, &fitter->budget))
        fitter->arena.failed = true;
    for (size_t i = 0; i < lags.inputs; i++)
        if (fitter->delayed.of[i].first > fitter->near_lag)
            lags.of[i].first = fitter->delayed.of[i].first;
    return lags;
}

void tuning_run(struct tuning *tuning, struct fitter *fitter, double work)
{
    double deadline = fitter->budget.spent + work, each = work / EVALUATIONS_IN_WORK;
    struct lags delayed = guess_delays(fitter);
    for (size_t step = 0; step < (size_t)GRID_POINTS * PENALTY_FACTORS && !fitter_halted(fitter);
         step++) {
        if (tuning->count &&
            (fitter->budget.spent > deadline || (step >= GRID_POINTS && fitter->folds == 1)))
            break;
        struct hyperparameters hyper = hyperparameters_at(fitter, &delayed, step);
        if (is_worth_trying(tuning, fitter, &hyper))
            cross_validate(tuning, fitter, &hyper, each);
    }
    if (tuning->count)
        try_changes(tuning, fitter, each, deadline);
}

void tuning_free(struct tuning *tuning)
{
    while (tuning->count)
        free_models(&tuning->best[--tuning->count]);
}
