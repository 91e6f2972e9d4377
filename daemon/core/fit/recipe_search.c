#include "daemon/core/fit/recipe_search.h"

#include <sys/param.h>

#include "daemon/core/fit/delay.h"

enum {
    TRIAL_ITERATIONS = 30,
    TRIALS_IN_WORK = 18,
    LARGEST_CHOSEN_MODEL = 700,
    ROWS_PER_PARAMETER = 3
};
// Changes to try. On few rows they mostly find what suits the noise, and make the kept models
// alike, so there they only serve to tell several inputs apart.
enum { CHANGES = 150, CHANGES_FOR_EACH_MORE_INPUT = 8 };

// A recipe this many times worse than the best on its first folds gets no more.
static const double HOPELESS = 4;

// A short record's held-out rows are too few to go by alone, so a member's score there blends its
// error on all rows with its own held-out error and that of its recipe.
static const double OWN_HELD_OUT_SHARE = 0.15, RECIPE_HELD_OUT_SHARE = 0.2;

// Rungs with no nodes are for a polynomial, where the family is open.
static const struct rung {
    size_t na, nb, nodes;
    enum { ESTIMATED, SOONER, NEXT_ROW } delay;
} ladder[] = {
    {2, 2, 4, ESTIMATED}, {4, 4, 2, SOONER},     {2, 1, 3, NEXT_ROW}, {3, 3, 4, NEXT_ROW},
    {2, 3, 0, ESTIMATED}, {4, 5, 0, SOONER},     {6, 7, 6, SOONER},   {3, 12, 4, ESTIMATED},
    {1, 1, 3, ESTIMATED}, {0, 16, 3, ESTIMATED}, {6, 24, 6, SOONER},  {1, 3, 2, ESTIMATED},
    {10, 10, 3, SOONER},  {5, 5, 4, NEXT_ROW},   {3, 8, 4, NEXT_ROW},
};

// A short record climbs the ladder once with each of these factors on the penalties.
static const struct restraint {
    double inner, outer;
} restraints[] = {{1, 1}, {3, 0.15}, {1, 15}, {0.3, 5}, {0.1, 15}};

enum {
    RUNGS = sizeof ladder / sizeof *ladder,
    RESTRAINTS = sizeof restraints / sizeof *restraints
};

bool recipe_search_needed(const struct fit_task *task)
{
    struct freedom open = recipe_freedom(task, task->shape.family);
    return !task->start &&
           (lag_limits_leave_choice(&task->limits) || open.size || open.regularization);
}

static struct recipe climb(const struct fitter *fitter, const struct lags *delayed, size_t step)
{
    const struct fit_task *task = fitter->task;
    const struct rung *rung = &ladder[step % RUNGS];
    bool polynomial = !rung->nodes && task->shape.any_family && task->shape.hidden.automatic;
    struct recipe recipe =
        recipe_default(fitter, polynomial ? FAMILY_POLYNOMIAL : task->shape.family);
    struct freedom open = recipe_freedom(task, recipe.family);
    struct lags *lags = &recipe.lags;
    if (open.size && open.nodes && rung->nodes)
        recipe.size = rung->nodes;
    if (open.regularization) {
        recipe.regularization *= restraints[step / RUNGS % RESTRAINTS].inner;
        recipe.outer_penalty *= restraints[step / RUNGS % RESTRAINTS].outer;
    }
    if (!lag_limits_leave_choice(&task->limits))
        return recipe;
    *lags = lags_uniform(lags->inputs, lags->outputs, MIN(rung->na, fitter->reach), 0, 0);
    for (size_t i = 0; i < lags->inputs; i++) {
        size_t delay = rung->delay == NEXT_ROW ? 1 : MIN(delayed->of[i].first, fitter->reach);
        delay -= rung->delay == SOONER ? MIN(delay, rung->nb / 2) : 0;
        delay = MAX(delay, fitter_least_delay(fitter, i));
        lags->of[i] = (struct lag_range){delay, MIN(rung->nb, fitter->reach + 1 - delay)};
    }
    lag_limits_impose(&task->limits, lags);
    return recipe;
}

static void free_trial(struct trial *trial)
{
    for (size_t fold = 0; fold < FOLD_LIMIT; fold++)
        member_free(&trial->members[fold]);
}

// Sorts in the trial that follows the kept ones.
static void keep(struct recipe_search *search)
{
    // Different lags often lead to the same terms, and one such polynomial is enough.
    struct trial *trial = &search->best[search->count];
    for (size_t i = 0; i < search->count && trial->members[0].recipe.family == FAMILY_POLYNOMIAL;
         i++)
        if (fabs(trial->score / search->best[i].score - 1) < 1e-4)
            trial->score = INFINITY;
    for (size_t at = search->count++; at > 0 && search->best[at].score < search->best[at - 1].score;
         at--) {
        struct trial better = search->best[at];
        search->best[at] = search->best[at - 1];
        search->best[at - 1] = better;
    }
    if (search->count > SEARCH_KEPT || isinf(search->best[search->count - 1].score))
        free_trial(&search->best[--search->count]);
}

// Folds differ in how hard they are, which is no merit or fault of their members.
static void blend_scores(struct recipe_search *search, struct fitter *fitter, struct trial *trial,
                         double work)
{
    double mean = log(trial->score), sum = 0;
    search->judged++;
    for (int fold = 0; fold < fitter->folds; fold++) {
        struct member *member = &trial->members[fold];
        search->hardness[fold] +=
            (trial->held_out[fold] - mean - search->hardness[fold]) / search->judged;
        member_polish(fitter, member, FIT_LM, work);
        member->score = exp((1 - OWN_HELD_OUT_SHARE - RECIPE_HELD_OUT_SHARE) * log(member->score) +
                            RECIPE_HELD_OUT_SHARE * mean +
                            OWN_HELD_OUT_SHARE * (trial->held_out[fold] - search->hardness[fold]));
        sum += 1 / member->score;
    }
    trial->score = fitter->folds / sum;
}

static void try_recipe(struct recipe_search *search, struct fitter *fitter,
                       const struct recipe *recipe, double work)
{
    struct trial *trial = &search->best[search->count];
    *trial = (struct trial){0};
    double sum = 0, best_sum = 0;
    work /= fitter->folds * (fitter->is_short ? 1.5 : 1);
    fitter->result->structures++;
    for (int fold = 0; fold < fitter->folds && isfinite(sum); fold++) {
        trial->members[fold] =
            member_create(fitter, recipe,
                          (struct training){&fitter->sample, fitter_fold(fitter, (size_t)fold),
                                            FIT_LM, .iterations = TRIAL_ITERATIONS,
                                            .tolerance = TOLERANCE_COARSE, .work = work});
        sum += trial->held_out[fold] = log(trial->members[fold].score);
        best_sum += search->count ? search->best[0].held_out[fold] : INFINITY;
        if (fold + 1 < fitter->folds && sum > best_sum + log(HOPELESS) * sqrt(fold + 1))
            sum = INFINITY;
    }
    trial->score = exp(sum / fitter->folds);
    if (fitter->is_short && isfinite(sum))
        blend_scores(search, fitter, trial, work / 2);
    keep(search);
}

// Whether a trial at an effort of 1 or more would get through a useful number of iterations.
static bool is_affordable(const struct fitter *fitter, const struct recipe *recipe,
                          size_t parameters)
{
    struct row_work row = objective_row_work(recipe->family, &recipe->lags, parameters);
    double iteration = 2 * (double)fitter->sample.count * (row.pass + row.derivatives) +
                       10 * pow((double)parameters, 3);
    return recipe->family == FAMILY_POLYNOMIAL ||
           iteration < fitter->meter.budget / fmin(1, fitter->task->settings.effort) / 300;
}

static bool is_worth_trying(const struct recipe_search *search, const struct fitter *fitter,
                            const struct recipe *recipe)
{
    for (size_t i = 0; i < search->count; i++)
        if (recipe_equal(recipe, &search->best[i].members[0].recipe))
            return false;
    size_t values = fitter->sample.count * recipe->lags.outputs;
    size_t largest = recipe->family == FAMILY_POLYNOMIAL
                         ? LARGEST_CHOSEN_MODEL
                         : MIN(LARGEST_CHOSEN_MODEL, values / ROWS_PER_PARAMETER);
    size_t parameters = recipe_parameters(fitter, recipe);
    if (!recipe_is_allowed(fitter, recipe))
        return false;
    return !search->count ||
           parameters <= recipe_parameters(fitter, &search->best[0].members[0].recipe) ||
           (parameters <= largest && is_affordable(fitter, recipe, parameters));
}

static void try_changes(struct recipe_search *search, struct fitter *fitter, double work,
                        double deadline)
{
    const struct fit_task *task = fitter->task;
    size_t more_inputs = MAX(task->limits.lags.inputs, 1) - 1;
    double changes =
        (double)(fitter->folds > 1 ? CHANGES_FOR_EACH_MORE_INPUT * more_inputs : CHANGES) *
        task->settings.effort;
    uint64_t seed = 0;
    bool repeat = false;
    for (size_t i = 0;
         (double)i < changes && fitter->meter.spent < deadline && !fitter_halted(fitter); i++) {
        // The better a recipe, the likelier it is to be changed. What made a new best is done
        // again.
        double rank =
            repeat ? 0 : pow(random_uniform(&fitter->random, 0, 1), 4) * (double)search->count;
        struct recipe recipe = search->best[(size_t)rank].members[0].recipe;
        seed = repeat ? seed : random_bits(&fitter->random);
        struct random dice = {seed};
        do
            recipe_change(task, &recipe, &dice);
        while (random_bits(&dice) % 2);
        double best = search->best[0].score;
        if (is_worth_trying(search, fitter, &recipe))
            try_recipe(search, fitter, &recipe, work);
        repeat = search->best[0].score < best;
    }
}

// The ladder wants the first lag with any effect, which a short regression finds better than the
// models with state do. They reach further.
static struct lags guess_delays(struct fitter *fitter)
{
    struct lags lags = fitter->task->limits.lags;
    if (!lag_limits_leave_choice(&fitter->task->limits))
        return lags;
    if (!delay_estimate(&fitter->sample, &lags, fitter->near, &fitter->meter))
        fitter->arena.failed = true;
    for (size_t i = 0; i < lags.inputs; i++)
        if (fitter->delayed.of[i].first > fitter->near)
            lags.of[i].first = fitter->delayed.of[i].first;
    return lags;
}

void recipe_search_run(struct recipe_search *search, struct fitter *fitter, double work)
{
    double deadline = fitter->meter.spent + work, each = work / TRIALS_IN_WORK;
    struct lags delayed = guess_delays(fitter);
    for (size_t step = 0; step < (size_t)RUNGS * RESTRAINTS && !fitter_halted(fitter); step++) {
        if (search->count &&
            (fitter->meter.spent > deadline || (step >= RUNGS && fitter->folds == 1)))
            break;
        struct recipe recipe = climb(fitter, &delayed, step);
        if (is_worth_trying(search, fitter, &recipe))
            try_recipe(search, fitter, &recipe, each);
    }
    if (search->count)
        try_changes(search, fitter, each, deadline);
}

void recipe_search_free(struct recipe_search *search)
{
    while (search->count)
        free_trial(&search->best[--search->count]);
}
