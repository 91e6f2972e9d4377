#include "daemon/core/fit/contest.h"

#include <sys/param.h>

#include "daemon/core/fit/committee.h"
#include "daemon/core/fit/recipe_search.h"
#include "daemon/core/fit/subsample.h"

// Shares of the work. The search gets more on a short record, where it does most of the training.
static const double SEARCH_SHARE = 0.45, SHORT_SEARCH_SHARE = 0.6, STEP_SHARE = 0.18;

// A committee leaves out members this many times worse than its best.
static const double OUTVOTED = 1.8;

enum { LEAST_VOTERS = 6, MOST_VOTERS = 24, MOST_ALIKE = 6 };
enum { HEAT_SIZE = 4, HEAT_ROWS = 24000, AUTO_RESTARTS = 3 };
enum { VOTER_ITERATIONS = 40, HEAT_ITERATIONS = 100, FINAL_ITERATIONS = 500 };

// Each way of deciding leaves the winner as the first member.
struct contest {
    struct fitter *fitter;
    struct recipe_search search;
    size_t count;
    struct member members[SEARCH_KEPT * FOLD_LIMIT];
};

static double step_work(const struct fitter *fitter)
{
    return STEP_SHARE * fitter->meter.budget;
}

static void enter_trials(struct contest *contest, size_t trials)
{
    for (size_t i = 0; i < MIN(trials, contest->search.count); i++)
        for (int fold = 0; fold < contest->fitter->folds; fold++) {
            struct member *member = &contest->search.best[i].members[fold];
            contest->members[contest->count++] = *member;
            member->model = NULL;
        }
    members_sort(contest->members, contest->count);
}

static void keep_first(struct contest *contest, size_t count)
{
    while (contest->count > count)
        member_free(&contest->members[--contest->count]);
}

// Models with the same lags share their faults, so only a few of them may vote.
static size_t choose_voters(struct contest *contest)
{
    struct member *members = contest->members;
    double worst = OUTVOTED * members[contest->fitter->folds - 1].score;
    size_t voters = 1;
    for (size_t m = 1; m < contest->count; m++) {
        struct member member = members[m];
        size_t alike = 0;
        for (size_t v = 0; v < voters && lag_limits_leave_choice(&contest->fitter->task->limits);
             v++)
            alike += lags_equal(&members[v].recipe.lags, &member.recipe.lags);
        if (voters < MOST_VOTERS && alike < MOST_ALIKE && member.score < worst)
            members[voters++] = member;
        else
            member_free(&member);
    }
    return contest->count = voters;
}

// A short record: every good model has a say.
static void decide_by_committee(struct contest *contest)
{
    struct fitter *fitter = contest->fitter;
    struct member *members = contest->members;
    enter_trials(contest, SEARCH_KEPT);
    size_t good = choose_voters(contest);
    double work = step_work(fitter) / LEAST_VOTERS / 2;
    for (size_t turn = good; turn < LEAST_VOTERS && !fitter_halted(fitter); turn++) {
        struct member *member = &members[contest->count++];
        *member = member_create(fitter, &members[turn % good].recipe,
                                (struct training){&fitter->record, fitter_fold(fitter, turn),
                                                  FIT_LM, .iterations = VOTER_ITERATIONS,
                                                  .tolerance = TOLERANCE_COARSE, .work = work});
        member_polish(fitter, member, FIT_LM, work);
        if (!(member->score < OUTVOTED * OUTVOTED * members[0].score))
            keep_first(contest, contest->count - 1);
    }
    fitter->meter.stage = "polishing";
    if (!fitter_halted(fitter))
        committee_distill(fitter, members, contest->count,
                          (fitter->folds > 1 ? 2 : 1) * step_work(fitter));
    // The consensus has seen every row, so the best recipe answers for it.
    double sum = 0;
    for (int fold = 0; fold < fitter->folds; fold++)
        sum += contest->search.best[0].held_out[fold];
    members[0].unpolished = exp(sum / fitter->folds);
}

// The best member learns from all rows, or if that finds it unstable the next does.
static void polish_best(struct contest *contest)
{
    struct fitter *fitter = contest->fitter;
    fitter->meter.stage = "polishing";
    for (size_t left = contest->count; left > 0 && !fitter_halted(fitter); left--) {
        member_polish(fitter, contest->members, fitter->task->settings.method, step_work(fitter));
        if (isfinite(contest->members[0].score))
            return;
        members_sort(contest->members, contest->count);
    }
}

// Quick trials favour small networks, so the winner tries twice the nodes with the time to use
// them.
static void grow_best(struct contest *contest, struct training training)
{
    struct member *best = contest->members, grown = *best;
    if (fitter_halted(contest->fitter) ||
        !(grown.model = recipe_grow(contest->fitter, &grown.recipe, best->model)))
        return;
    member_train(contest->fitter, &grown, training);
    bool better = grown.score < best->score;
    member_free(better ? best : &grown);
    *best = better ? grown : *best;
}

// A long record: the best trials train on, and then the best of them alone.
static void decide_by_heats(struct contest *contest)
{
    struct fitter *fitter = contest->fitter;
    struct record rows = record_excerpt(&fitter->record, &fitter->task->limits.lags,
                                        MAX(HEAT_ROWS, fitter->sample.count), &fitter->arena);
    struct training training = {&rows, .method = FIT_LM, .iterations = HEAT_ITERATIONS,
                                .tolerance = TOLERANCE_FINE, .work = step_work(fitter) / HEAT_SIZE};
    enter_trials(contest, SEARCH_KEPT);
    for (size_t m = 0; m < contest->count; m++)
        if (m < HEAT_SIZE && !fitter_halted(fitter))
            member_train(fitter, &contest->members[m], training);
    members_sort(contest->members, MIN(contest->count, HEAT_SIZE));
    training.record = &fitter->record;
    training.iterations = FINAL_ITERATIONS;
    training.work = step_work(fitter);
    member_train(fitter, contest->members, training);
    training.work *= 2;
    grow_best(contest, training);
    polish_best(contest);
}

// The user's own method or counts: fresh starts from one recipe.
static void decide_by_restarts(struct contest *contest, const struct recipe *recipe)
{
    struct fitter *fitter = contest->fitter;
    const struct fit_task *task = fitter->task;
    const struct fit_settings *settings = &task->settings;
    size_t starts = settings->restarts == FIT_AUTO ? AUTO_RESTARTS : (size_t)settings->restarts;
    if (task->start || !recipe_freedom(task, recipe->family).nodes)
        starts = 1;
    fitter->folds = 1;
    bool exact = settings->iterations != FIT_AUTO;
    struct training training = {&fitter->record,
                                fitter_fold(fitter, 0),
                                settings->method,
                                .iterations =
                                    exact ? (size_t)settings->iterations : FINAL_ITERATIONS,
                                .exact = exact,
                                .tolerance = TOLERANCE_FINE,
                                .work = 2 * step_work(fitter) / (double)starts};
    for (size_t i = 0; i < starts && !fitter_halted(fitter); i++) {
        contest->members[contest->count++] = member_create(fitter, recipe, training);
        members_sort(contest->members, contest->count);
        keep_first(contest, HEAT_SIZE);
    }
    polish_best(contest);
}

static void decide(struct contest *contest)
{
    struct fitter *fitter = contest->fitter;
    const struct fit_settings *settings = &fitter->task->settings;
    struct recipe_search *search = &contest->search;
    struct recipe recipe = recipe_default(fitter, fitter->task->shape.family);
    if (recipe_search_needed(fitter->task)) {
        fitter->meter.stage = "searching";
        recipe_search_run(search, fitter,
                          (fitter->is_short ? SHORT_SEARCH_SHARE : SEARCH_SHARE) *
                              fitter->meter.budget);
        if (!search->count || fitter_halted(fitter))
            return;
        recipe = search->best[0].members[0].recipe;
    }
    fitter->meter.stage = "fitting";
    if (!search->count || fit_settings_prescribe_training(settings))
        decide_by_restarts(contest, &recipe);
    else if (fitter->is_short)
        decide_by_committee(contest);
    else
        decide_by_heats(contest);
}

struct member contest_run(struct fitter *fitter)
{
    struct contest *contest = arena_take(&fitter->arena, 1, sizeof *contest);
    struct member winner = {.score = INFINITY};
    if (!contest || fitter_halted(fitter))
        return winner;
    contest->fitter = fitter;
    decide(contest);
    if (!fitter_halted(fitter) && contest->count && isfinite(contest->members[0].score)) {
        winner = contest->members[0];
        contest->members[0].model = NULL;
        winner.score = winner.unpolished;
    }
    keep_first(contest, 0);
    recipe_search_free(&contest->search);
    return winner;
}
