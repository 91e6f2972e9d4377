#include "daemon/core/fit/fit.h"

#include "daemon/core/fit/lagged_fit.h"
#include "daemon/core/fit/rating.h"
#include "daemon/core/model/columns.h"

// Takes over a model, whose outputs start at `first_output`.
static void take_part(struct fit_result *result, const struct trained_model *trained,
                      size_t first_output)
{
    trained->predictor->first_output = first_output;
    result->model.parts[result->model.count++] = trained->predictor;
    result->regularization = trained->hyper.regularization;
    for (size_t o = 0; o < trained->predictor->lags.outputs; o++)
        result->held_out[first_output + o] = trained->held_out ? trained->held_out[o] : NAN;
}

// A model with state has no residual lags, and is trained in its own way.
static bool allows_state(const struct fit_task *task)
{
    return task->scaled && !lags_noise_regressors(&task->limits.lags) &&
           !fit_settings_prescribe_training(&task->settings);
}

// Makes the result a part for each output, unless the rival beats them together.
static void try_state(struct fitter *fitter, struct predictor **models, struct rating rival)
{
    size_t outputs = fitter->task->limits.lags.outputs;
    struct rated_model mean = {.rating = {1, 1}, .allowed_error = 1};
    for (size_t o = 0; o < outputs && isfinite(mean.rating.score); o++) {
        struct fitter own;
        struct fit_task task;
        fitter_split(&own, &task, fitter, o);
        struct rated_model best =
            rate_state_models(&own, models + o * STATE_KINDS, outputs > 1 ? INFINITY : rival.error);
        if (best.trained.predictor)
            take_part(fitter->result, &best.trained, o);
        mean.rating.score *= pow(best.rating.score, own.share);
        mean.allowed_error *= pow(best.allowed_error, own.share);
        fitter_rejoin(fitter, &own);
    }
    if (!isfinite(mean.rating.score) || rating_beats(rival, &mean))
        composite_free(&fitter->result->model);
}

static void choose(struct fitter *fitter)
{
    const struct fit_task *task = fitter->task;
    struct predictor **models = state_fit_search(fitter);
    fitter_plan(fitter);
    struct rated_model lagged = rate_trained_model(fitter, lagged_fit_run(fitter));
    if (!fitter_halted(fitter) && allows_state(task))
        try_state(fitter, models, lagged.rating);
    if (!fitter->result->model.count && isfinite(lagged.rating.score))
        take_part(fitter->result, &lagged.trained, 0);
    else
        trained_free(&lagged.trained);
    for (size_t i = 0; models && i < task->limits.lags.outputs * STATE_KINDS; i++)
        predictor_free(models[i]);
}

// True also if it finds no model.
static bool attempt(const struct fit_task *task, struct fit_result *result, struct error *error)
{
    struct fitter fitter;
    fitter_init(&fitter, task, result);
    if (!fitter_halted(&fitter))
        choose(&fitter);
    bool ended =
        !fitter_halted(&fitter) ||
        (fitter.budget.cancelled ? error_set(error, ERROR_CANCELLED, "the fit was cancelled")
                                 : error_no_memory(error));
    arena_free(&fitter.arena);
    return ended;
}

static size_t count_complete_rows(const struct fit_task *task, size_t enough)
{
    size_t span = lag_limits_leave_choice(&task->limits) ? 1 : lags_span(&task->limits.lags),
           complete = 0, unbroken = 0;
    for (size_t t = 0; t < task->record.count && complete < enough; t++) {
        bool whole = true;
        for (size_t channel = 0; channel < task->limits.lags.inputs + task->limits.lags.outputs;
             channel++)
            whole &= !isnan(record_row(&task->record, t)[channel]);
        unbroken = whole ? unbroken + 1 : 0;
        complete += unbroken > span;
    }
    return complete;
}

static bool fit_whole(const struct fit_task *task, struct fit_result *result, struct error *error)
{
    enum fit_goal asked = task->settings.objective;
    size_t needed = task->settings.holdout > 0 ? 20 : 2, rows = count_complete_rows(task, needed);
    *result = (struct fit_result){.objective = asked};
    if (rows < needed)
        return error_set(error, ERROR_NOT_READY,
                         "only %zu rows are complete with all their lags, and a fit needs %zu; "
                         "give it more rows or fewer lags",
                         rows, needed);
    if (asked == GOAL_AUTO)
        result->objective = task->limits.lags.inputs ? GOAL_SIMULATION : GOAL_ONE_STEP;
    if (!attempt(task, result, error))
        return false;
    // A plant that is unstable without its controller has no free run to fit.
    if (!result->model.count && asked == GOAL_AUTO && result->objective == GOAL_SIMULATION) {
        result->objective = GOAL_ONE_STEP;
        if (!attempt(task, result, error))
            return false;
    }
    return result->model.count ||
           error_set(error, ERROR_NOT_READY, "no model %s; try other lags, fit.holdout=0%s",
                     result->objective == GOAL_SIMULATION ? "had a stable free run"
                                                          : "could be scored on the held-out rows",
                     result->objective == GOAL_SIMULATION ? " or fit.objective=one-step"
                                                          : " or more rows");
}

// Fits one of the start's parts on its own, and adds it to the result.
static bool fit_part(const struct fit_task *task, size_t output, struct fit_result *result,
                     struct error *error)
{
    struct predictor *start = task->start->parts[output];
    struct arena arena = {0};
    struct fit_result found = {0};
    struct fit_task own = *task;
    own.start = &(struct composite){1, {start}};
    own.limits = lag_limits_exactly(&start->lags);
    own.shape = start->model.shape;
    own.settings.effort /= (double)task->start->count;
    if (start->lags.outputs == 1)
        own.record = record_of_output(&task->record, &task->limits.lags, output, &arena);
    bool done = arena.failed ? error_no_memory(error) : fit_whole(&own, &found, error);
    arena_free(&arena);
    if (found.model.count) {
        found.model.parts[0]->first_output = start->first_output;
        result->model.parts[result->model.count++] = found.model.parts[0];
    }
    result->held_out[output] = found.held_out[output - start->first_output];
    result->objective = result->objective == GOAL_ONE_STEP ? GOAL_ONE_STEP : found.objective;
    result->regularization = found.regularization;
    result->starts += found.starts;
    result->iterations += found.iterations;
    return done;
}

bool fit_run(const struct fit_task *task, struct fit_result *result, struct error *error)
{
    bool has_parts = task->start && task->start->count > 1, done = true;
    *result = (struct fit_result){0};
    for (size_t o = 0; has_parts && done && o < task->start->count; o++)
        done = fit_part(task, o, result, error);
    done = has_parts ? done : fit_whole(task, result, error);
    if (!done)
        composite_free(&result->model);
    return done;
}
