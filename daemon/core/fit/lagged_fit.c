#include "daemon/core/fit/lagged_fit.h"

#include <sys/param.h>

#include "daemon/core/fit/committee.h"
#include "daemon/core/fit/initial_model.h"
#include "daemon/core/fit/subsample.h"
#include "daemon/core/fit/tuning.h"

// Shares of the work. Tuning gets more on a short record, where it does most of the training.
static const double TUNING_SHARE = 0.45, SHORT_TUNING_SHARE = 0.6, STEP_SHARE = 0.18;

// A committee leaves out models this many times worse than its best.
static const double COMMITTEE_MARGIN = 1.8;

enum { SMALLEST_COMMITTEE = 6, LARGEST_COMMITTEE = 24, MOST_ALIKE = 6 };
enum { ELIMINATION_MODELS = 4, ELIMINATION_ROWS = 24000, AUTO_RESTARTS = 3 };
enum { COMMITTEE_ITERATIONS = 40, ELIMINATION_ITERATIONS = 100, FINAL_ITERATIONS = 500 };

// Each way of deciding leaves its choice as the first model.
struct shortlist {
    struct fitter *fitter;
    struct tuning tuning;
    size_t count;
    struct trained_model models[TUNING_KEPT * FOLD_LIMIT];
};

static double step_work(const struct fitter *fitter)
{
    return STEP_SHARE * fitter->budget.limit;
}

static void take_tuned_models(struct shortlist *shortlist)
{
    for (size_t i = 0; i < shortlist->tuning.count; i++)
        for (int fold = 0; fold < shortlist->fitter->folds; fold++) {
            struct trained_model *trained = &shortlist->tuning.best[i].models[fold];
            shortlist->models[shortlist->count++] = *trained;
            trained->predictor = NULL;
        }
    trained_sort(shortlist->models, shortlist->count);
}

static void keep_first(struct shortlist *shortlist, size_t count)
{
    while (shortlist->count > count)
        trained_free(&shortlist->models[--shortlist->count]);
}

// Models with the same lags share their faults, so only a few of them join the committee.
static size_t choose_committee(struct shortlist *shortlist)
{
    struct trained_model *models = shortlist->models;
    double worst = COMMITTEE_MARGIN * models[shortlist->fitter->folds - 1].score;
    size_t chosen = 1;
    for (size_t m = 1; m < shortlist->count; m++) {
        struct trained_model trained = models[m];
        size_t alike = 0;
        for (size_t v = 0; v < chosen && lag_limits_leave_choice(&shortlist->fitter->task->limits);
             v++)
            alike += lags_equal(&models[v].hyper.lags, &trained.hyper.lags);
        if (chosen < LARGEST_COMMITTEE && alike < MOST_ALIKE && trained.score < worst)
            models[chosen++] = trained;
        else
            trained_free(&trained);
    }
    return shortlist->count = chosen;
}

// A short record: every good model joins a committee.
static void decide_by_committee(struct shortlist *shortlist)
{
    struct fitter *fitter = shortlist->fitter;
    struct trained_model *models = shortlist->models;
    take_tuned_models(shortlist);
    size_t good = choose_committee(shortlist);
    double work = step_work(fitter) / SMALLEST_COMMITTEE / 2;
    for (size_t turn = good; turn < SMALLEST_COMMITTEE && !fitter_halted(fitter); turn++) {
        struct trained_model *trained = &models[shortlist->count++];
        *trained = trained_create(fitter, &models[turn % good].hyper,
                                  (struct training){&fitter->record, fitter_fold(fitter, turn),
                                                    FIT_LM, .iterations = COMMITTEE_ITERATIONS,
                                                    .tolerance = TOLERANCE_COARSE, .work = work});
        trained_polish(fitter, trained, FIT_LM, work);
        if (!(trained->score < COMMITTEE_MARGIN * COMMITTEE_MARGIN * models[0].score))
            keep_first(shortlist, shortlist->count - 1);
    }
    fitter->budget.stage = "polishing";
    if (!fitter_halted(fitter))
        committee_distill(fitter, models, shortlist->count,
                          (fitter->folds > 1 ? 2 : 1) * step_work(fitter));
    // The consensus has seen every row, so it takes the held-out score of the best hyperparameters.
    double sum = 0;
    for (int fold = 0; fold < fitter->folds; fold++)
        sum += shortlist->tuning.best[0].held_out[fold];
    models[0].held_out_score = exp(sum / fitter->folds);
}

// The best model is trained on all rows, or if that finds it unstable the next is.
static void polish_best(struct shortlist *shortlist)
{
    struct fitter *fitter = shortlist->fitter;
    fitter->budget.stage = "polishing";
    for (size_t left = shortlist->count; left > 0 && !fitter_halted(fitter); left--) {
        trained_polish(fitter, shortlist->models, fitter->task->settings.method, step_work(fitter));
        if (isfinite(shortlist->models[0].score))
            return;
        trained_sort(shortlist->models, shortlist->count);
    }
}

// Brief training favours small networks, so the best tries twice the nodes with the time to use
// them.
static void grow_best(struct shortlist *shortlist, struct training training)
{
    struct trained_model *best = shortlist->models, grown = *best;
    if (fitter_halted(shortlist->fitter) ||
        !(grown.predictor = initial_model_double(shortlist->fitter, &grown.hyper, best->predictor)))
        return;
    trained_continue(shortlist->fitter, &grown, training);
    bool better = grown.score < best->score;
    trained_free(better ? best : &grown);
    *best = better ? grown : *best;
}

// A long record: the best few train further, and then the best of those alone.
static void decide_by_elimination(struct shortlist *shortlist)
{
    struct fitter *fitter = shortlist->fitter;
    struct record rows =
        record_subsample(&fitter->record, &fitter->task->limits.lags,
                         MAX(ELIMINATION_ROWS, fitter->subsample.count), &fitter->arena);
    struct training training = {&rows, .method = FIT_LM, .iterations = ELIMINATION_ITERATIONS,
                                .tolerance = TOLERANCE_FINE,
                                .work = step_work(fitter) / ELIMINATION_MODELS};
    take_tuned_models(shortlist);
    for (size_t m = 0; m < shortlist->count; m++)
        if (m < ELIMINATION_MODELS && !fitter_halted(fitter))
            trained_continue(fitter, &shortlist->models[m], training);
    trained_sort(shortlist->models, MIN(shortlist->count, ELIMINATION_MODELS));
    training.record = &fitter->record;
    training.iterations = FINAL_ITERATIONS;
    training.work = step_work(fitter);
    trained_continue(fitter, shortlist->models, training);
    training.work *= 2;
    grow_best(shortlist, training);
    polish_best(shortlist);
}

// The user's own method or counts: fresh starts with the same hyperparameters.
static void decide_by_restarts(struct shortlist *shortlist, const struct hyperparameters *hyper)
{
    struct fitter *fitter = shortlist->fitter;
    const struct fit_task *task = fitter->task;
    const struct fit_settings *settings = &task->settings;
    size_t starts = settings->restarts == FIT_AUTO ? AUTO_RESTARTS : (size_t)settings->restarts;
    if (task->start || !hyperparameters_tunable(task, hyper->family).nodes)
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
        shortlist->models[shortlist->count++] = trained_create(fitter, hyper, training);
        trained_sort(shortlist->models, shortlist->count);
        keep_first(shortlist, ELIMINATION_MODELS);
    }
    polish_best(shortlist);
}

static void decide(struct shortlist *shortlist)
{
    struct fitter *fitter = shortlist->fitter;
    const struct fit_settings *settings = &fitter->task->settings;
    struct tuning *tuning = &shortlist->tuning;
    struct hyperparameters hyper = hyperparameters_default(fitter, fitter->task->shape.family);
    if (tuning_is_needed(fitter->task)) {
        fitter->budget.stage = "searching";
        tuning_run(tuning, fitter,
                   (fitter->is_short ? SHORT_TUNING_SHARE : TUNING_SHARE) * fitter->budget.limit);
        if (!tuning->count || fitter_halted(fitter))
            return;
        hyper = tuning->best[0].models[0].hyper;
    }
    fitter->budget.stage = "fitting";
    if (!tuning->count || fit_settings_prescribe_training(settings))
        decide_by_restarts(shortlist, &hyper);
    else if (fitter->is_short)
        decide_by_committee(shortlist);
    else
        decide_by_elimination(shortlist);
}

struct trained_model lagged_fit_run(struct fitter *fitter)
{
    struct shortlist *shortlist = arena_take(&fitter->arena, 1, sizeof *shortlist);
    struct trained_model best = {.score = INFINITY};
    if (!shortlist || fitter_halted(fitter))
        return best;
    shortlist->fitter = fitter;
    decide(shortlist);
    if (!fitter_halted(fitter) && shortlist->count && isfinite(shortlist->models[0].score)) {
        best = shortlist->models[0];
        shortlist->models[0].predictor = NULL;
        best.score = best.held_out_score;
    }
    keep_first(shortlist, 0);
    tuning_free(&shortlist->tuning);
    return best;
}
