#include "daemon/core/fit/fitter.h"

#include <sys/param.h>

#include "daemon/core/fit/subsample.h"

// About 20 s of one core.
static const double BUDGET = 20e9 * WORK_PER_NS;

enum {
    RECORD_ROWS = 200000,
    RECORD_PER_SUBSAMPLE = 8,
    FEWEST_AFFORDED_ROWS = 1500,
    LEAST_PROBE_ROWS = 1200
};
// The subsample spans this many correlation times, within these bounds.
enum {
    SUBSAMPLE_CORRELATION_TIMES = 200,
    LEAST_SUBSAMPLE_ROWS = 8000,
    MOST_SUBSAMPLE_ROWS = 32000
};
enum { FURTHEST_CHOSEN_LAG = 64, ROWS_PER_LAG = 12, ROWS_PER_SPAN = 40 };
enum { ROWS_TO_JUDGE = 3000, INDEPENDENT_ROWS_TO_JUDGE = 300 };

// How many rows a modest model can afford in each iteration of tuning. That is few where there are
// many outputs, since each one's sensitivities feed all the others'.
static double affordable_rows(const struct fit_task *task)
{
    const struct lags lags = task->limits.lags;
    struct model_shape modest = {.family = FAMILY_MLP, .hidden = {1, {4}}, .bypass = true};
    size_t parameters = model_count_parameters(&modest, lags_regressors(&lags), lags.outputs);
    struct row_work work = objective_row_work(FAMILY_MLP, &lags, parameters);
    return fmax(FEWEST_AFFORDED_ROWS, BUDGET / 2000 / (work.pass + work.derivatives));
}

static void prepare_probe(struct fitter *fitter)
{
    const struct lags *lags = &fitter->task->limits.lags;
    if (fitter->segment == 1 || !fitter->most_folds || !lags->inputs || !fitter->max_lag)
        return;
    struct record rows =
        record_tail(&fitter->subsample, MAX(fitter->subsample.count / 4, LEAST_PROBE_ROWS));
    fitter->probe = arena_take(&fitter->arena, 1, sizeof *fitter->probe);
    if (fitter->probe)
        robustness_prepare(fitter->probe, &rows, lags, &fitter->random, &fitter->arena);
}

static void choose_folds(struct fitter *fitter, double affordable)
{
    double holdout = fitter->task->settings.holdout, rows = (double)fitter->subsample.count;
    fitter->folds = 1;
    if (holdout * (rows - (double)fitter->max_lag) < 1)
        return;
    fitter->most_folds = (int)fmin(1 / holdout, FOLD_LIMIT);
    // A committee takes many models, so it needs the work to train them on every row.
    bool few = rows < ROWS_TO_JUDGE / 2.0 || fitter->independent_rows < INDEPENDENT_ROWS_TO_JUDGE;
    fitter->is_short = few && (double)fitter->record.count < affordable;
    if (fitter->is_short)
        fitter->folds = (int)fmax(1, fmin(ROWS_TO_JUDGE / rows / holdout, fitter->most_folds));
}

void fitter_init(struct fitter *fitter, const struct fit_task *task, struct fit_result *result)
{
    const struct fit_settings *settings = &task->settings;
    double more = fmax(1, settings->effort);
    *fitter = (struct fitter){task,
                              result,
                              .budget = {.limit = BUDGET * settings->effort,
                                         .stage = "preparing",
                                         .report = task->report,
                                         .context = task->context},
                              .share = 1,
                              .random = {settings->seed},
                              .delayed = task->limits.lags,
                              .segment = result->objective == GOAL_ONE_STEP ? 1 : SEGMENT_ENDLESS};
    double affordable = affordable_rows(task);
    struct arena *arena = &fitter->arena;
    fitter->record = record_subsample(
        &task->record, &task->limits.lags,
        (size_t)(fmin(RECORD_ROWS, RECORD_PER_SUBSAMPLE * affordable) * more), arena);
    if (arena->failed)
        return;
    record_ranges(&fitter->record, &task->limits.lags, fitter->ranges);
    // One step ahead, the errors of neighbouring rows have little in common.
    fitter->correlation_time =
        fitter->segment == 1 ? 1 : record_correlation_time(&fitter->record, &task->limits.lags);
    fitter->independent_rows = (double)fitter->record.count / fitter->correlation_time;
    double rows =
        fmin(fmax(LEAST_SUBSAMPLE_ROWS, SUBSAMPLE_CORRELATION_TIMES * fitter->correlation_time),
             MOST_SUBSAMPLE_ROWS);
    rows = fmax(fmin(rows, affordable) * sqrt(more),
                ROWS_PER_SPAN * (double)lags_span(&task->limits.lags));
    fitter->subsample = record_subsample(&fitter->record, &task->limits.lags, (size_t)rows, arena);
}

void fitter_plan(struct fitter *fitter)
{
    const struct fit_task *task = fitter->task;
    fitter->max_lag = fitter->near_lag = lags_span(&task->limits.lags);
    if (lag_limits_leave_choice(&task->limits)) {
        size_t near = MAX(1, MIN(FURTHEST_CHOSEN_LAG, fitter->subsample.count / ROWS_PER_LAG));
        lag_limits_impose(&task->limits, &fitter->delayed);
        size_t delayed = lags_span(&fitter->delayed);
        fitter->near_lag = near;
        fitter->max_lag = delayed > near ? MIN(LAG_LIMIT, delayed + near / 2) : near;
        // Each stretch of a subsample loses that many rows.
        if (delayed > near && fitter->subsample.count < ROWS_PER_SPAN * fitter->max_lag)
            fitter->subsample = record_subsample(&fitter->record, &task->limits.lags,
                                                 ROWS_PER_SPAN * fitter->max_lag, &fitter->arena);
    }
    if (fitter->arena.failed)
        return;
    choose_folds(fitter, affordable_rows(task));
    prepare_probe(fitter);
}

void fitter_split(struct fitter *own, struct fit_task *task, const struct fitter *whole,
                  size_t output)
{
    const struct lags *lags = &whole->task->limits.lags;
    *task = *whole->task;
    task->limits = lag_limits_of_output(&task->limits, output);
    *own = *whole;
    own->task = task;
    own->arena = (struct arena){0};
    own->share = 1 / (double)lags->outputs;
    own->ranges[0] = whole->ranges[output];
    if (lags->outputs == 1)
        return;
    own->record = record_of_output(&whole->record, lags, output, &own->arena);
    own->subsample = record_of_output(&whole->subsample, lags, output, &own->arena);
    if (!own->arena.failed)
        prepare_probe(own);
}

void fitter_rejoin(struct fitter *whole, struct fitter *own)
{
    whole->budget = own->budget;
    whole->arena.failed |= own->arena.failed;
    arena_free(&own->arena);
}
