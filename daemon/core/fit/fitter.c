#include "daemon/core/fit/fitter.h"

#include <sys/param.h>

#include "daemon/core/fit/excerpt.h"

// About 20 s of one core.
static const double BUDGET = 20e9 * WORK_PER_NS;

enum {
    RECORD_ROWS = 200000,
    RECORD_PER_SAMPLE = 8,
    FEWEST_AFFORDED_ROWS = 1500,
    LEAST_PROBE_ROWS = 1200
};
// The sample spans this many of the plant's memories, within these bounds.
enum { SAMPLE_MEMORIES = 200, LEAST_SAMPLE_ROWS = 8000, MOST_SAMPLE_ROWS = 32000 };
enum { FURTHEST_CHOSEN_LAG = 64, ROWS_PER_LAG = 12 };
enum { ROWS_TO_JUDGE = 3000, INDEPENDENT_ROWS_TO_JUDGE = 300 };

// How many rows a modest model can afford in each iteration of a trial. That is few where there are
// many outputs, since each one's sensitivities feed all the others'.
static double affordable_rows(const struct fit_task *task)
{
    struct lags lags = task->choose_lags
                           ? lags_uniform(task->lags.inputs, task->lags.outputs, 2, 2, 1)
                           : task->lags;
    struct model_shape modest = {.family = FAMILY_MLP, .hidden = {1, {4}}, .bypass = true};
    size_t parameters = model_count_parameters(&modest, lags_regressors(&lags), lags.outputs);
    struct row_work work = objective_row_work(FAMILY_MLP, &lags, parameters);
    return fmax(FEWEST_AFFORDED_ROWS, BUDGET / 2000 / (work.pass + work.derivatives));
}

static void prepare_probe(struct fitter *fitter)
{
    const struct lags *lags = &fitter->task->lags;
    if (fitter->segment == 1 || !fitter->most_folds || !lags->inputs || !fitter->reach)
        return;
    struct record rows =
        record_tail(&fitter->sample, MAX(fitter->sample.count / 4, LEAST_PROBE_ROWS));
    fitter->probe = arena_take(&fitter->arena, 1, sizeof *fitter->probe);
    if (fitter->probe)
        fragility_prepare(fitter->probe, &rows, lags, &fitter->random, &fitter->arena);
}

static void choose_folds(struct fitter *fitter, double affordable)
{
    double holdout = fitter->task->settings.holdout, rows = (double)fitter->sample.count;
    fitter->folds = 1;
    if (holdout * (rows - (double)fitter->reach) < 1)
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
    *fitter = (struct fitter){task, result,
                              .meter = {.budget = BUDGET * settings->effort,
                                        .stage = "preparing",
                                        .report = task->report,
                                        .context = task->context},
                              .random = {settings->seed},
                              .segment = result->objective == GOAL_ONE_STEP ? 1 : SEGMENT_ENDLESS};
    double affordable = affordable_rows(task);
    struct arena *arena = &fitter->arena;
    fitter->record =
        record_excerpt(&task->record, &task->lags,
                       (size_t)(fmin(RECORD_ROWS, RECORD_PER_SAMPLE * affordable) * more), arena);
    if (arena->failed)
        return;
    record_ranges(&fitter->record, &task->lags, fitter->ranges);
    // One step ahead, the errors of neighbouring rows have little in common.
    fitter->memory = fitter->segment == 1 ? 1 : record_memory(&fitter->record, &task->lags);
    fitter->independent_rows = (double)fitter->record.count / fitter->memory;
    double rows = fmin(fmax(LEAST_SAMPLE_ROWS, SAMPLE_MEMORIES * fitter->memory), MOST_SAMPLE_ROWS);
    size_t span = lags_span(&task->lags);
    rows = fmax(fmin(rows, affordable) * sqrt(more), task->choose_lags ? 0 : 40 * (double)span);
    fitter->sample = record_excerpt(&fitter->record, &task->lags, (size_t)rows, arena);
    if (arena->failed)
        return;
    size_t reach = MIN(FURTHEST_CHOSEN_LAG, fitter->sample.count / ROWS_PER_LAG);
    fitter->reach = task->choose_lags ? MAX(1, reach) : span;
    choose_folds(fitter, affordable);
    prepare_probe(fitter);
}
