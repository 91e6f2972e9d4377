#include "daemon/core/fit/state_fit.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/core/fit/measure.h"
#include "daemon/core/fit/subsample.h"
#include "daemon/core/fit/training.h"
#include "daemon/core/structure/experiment.h"
#include "daemon/core/structure/state_search.h"

// The searches get this share of the work, and take about this much for each row.
static const double SEARCH_SHARE = 0.1, WORK_PER_ROW = 60000.0 * WORK_PER_NS;

enum { MOST_OUTPUTS = 16, FEWEST_ROWS = 60, ROWS_AT_LEAST_EFFORT = 2000, ITERATIONS = 8 };

static void note_delays(struct fitter *fitter, const struct lags *found,
                        const struct input_findings *findings, bool first_output)
{
    for (size_t i = 0; i < found->inputs; i++) {
        uint16_t *delay = &fitter->delayed.of[i].first;
        *delay = first_output ? found->of[i].first : MIN(*delay, found->of[i].first);
        fitter->feeds_back[i] |= findings[i].same_row;
    }
}

// A search has a budget of its own, but can be cancelled with the fit.
static bool report_search(void *context, const char *stage, double share_done)
{
    (void)stage;
    (void)share_done;
    struct budget *budget = context;
    return budget->report(budget->context, budget->stage, budget->spent / budget->limit);
}

static void search_output(struct fitter *fitter, size_t output, struct predictor **models)
{
    const struct fit_task *task = fitter->task;
    size_t inputs = task->limits.lags.inputs;
    double work = SEARCH_SHARE * fitter->budget.limit / (double)task->limits.lags.outputs;
    struct arena arena = {0};
    struct record stretch = record_most_excited(
        &task->record, inputs + output, (size_t)fmax(ROWS_AT_LEAST_EFFORT, work / WORK_PER_ROW));
    struct record own = record_of_output(&stretch, &task->limits.lags, output, &arena);
    struct input_findings *findings = arena_take(&arena, inputs, sizeof *findings);
    struct series series;
    if (!arena.failed && series_take(&series, &own, inputs, 0, task->kernel, &arena) &&
        series.measured >= FEWEST_ROWS && experiment_examine(findings, &series)) {
        bool immediate[CHANNEL_LIMIT];
        for (size_t i = 0; i < inputs; i++)
            immediate[i] = input_may_be_immediate(&findings[i]);
        struct budget budget = {.limit = 2 * WORK_PER_ROW *
                                         fmax(ROWS_AT_LEAST_EFFORT, (double)own.count),
                                .report = fitter->budget.report ? report_search : NULL,
                                .context = &fitter->budget};
        struct state_found found = state_search(&(struct state_task){
            .record = own,
            .series = &series,
            .limits = lag_limits_of_output(&task->limits, output),
            .immediate = immediate,
            .shape = task->shape,
            .may_be_linear = task->may_be_linear,
            .most_parameters = task->most_parameters / task->limits.lags.outputs,
            .seed = task->settings.seed,
            .budget = &budget});
        fitter->budget.cancelled |= budget.cancelled;
        budget_spend(&fitter->budget, budget.spent);
        models[STATE_LINEAR] = found.linear;
        models[STATE_CURVED] = found.curved;
        note_delays(fitter, &found.lags, findings, output == 0);
    }
    fitter->arena.failed |= arena.failed;
    arena_free(&arena);
}

struct predictor **state_fit_search(struct fitter *fitter)
{
    const struct fit_task *task = fitter->task;
    size_t outputs = task->limits.lags.outputs;
    struct predictor **models =
        arena_take(&fitter->arena, outputs * STATE_KINDS, sizeof(struct predictor *));
    bool wanted = task->limits.lags.inputs && outputs <= MOST_OUTPUTS && !task->start &&
                  !task->shape.terms.count;
    const struct predictor *start = task->start ? task->start->parts[0] : NULL;
    if (models && start && start->observer.order) {
        if ((*models = predictor_copy(start)))
            (*models)->first_output = 0;
        fitter->arena.failed |= !*models;
    }
    for (size_t o = 0; models && wanted && o < outputs && !fitter_halted(fitter); o++)
        search_output(fitter, o, models + o * STATE_KINDS);
    return models;
}

void state_fit_train(struct fitter *fitter, struct predictor *model, int fold, double work)
{
    struct arena arena = {0};
    struct record own = record_of_output(&fitter->record, &model->lags, 0, &arena);
    struct part held_out = training_held_out(fitter, &own, fold);
    struct row_work row =
        objective_row_work(model->model.shape.family, &model->lags, model->model.parameters);
    double affordable = work / (2 * (double)own.count * (row.pass + row.derivatives));
    fitter->arena.failed |= arena.failed;
    if (!arena.failed) {
        struct likelihood likelihood;
        for (size_t t = held_out.first; t < held_out.end; t++)
            ((double *)record_row(&own, t))[model->lags.inputs] = NAN;
        likelihood_init(&likelihood, &own, model->lags.inputs, 0, fitter->task->kernel,
                        &fitter->budget);
        struct state_model trained = likelihood_from_predictor(&likelihood, model);
        likelihood_fit_weights(&likelihood, &trained, (size_t)fmin(1 + affordable, ITERATIONS));
    }
    arena_free(&arena);
}

// What is left of the model's predictions without their linear share of the past outputs.
static double measure_forcing(struct predictor *model, const struct record *record)
{
    const struct observer *observer = &model->observer;
    double rows = 0, mean = 0, squares = 0, forcing;
    for (size_t t = model->span; t < record->count; t++) {
        if (!predictor_gather(model, record_row(record, t), record->stride))
            continue;
        predictor_evaluate(model, &forcing);
        forcing -= model->model.kernel->dot(observer->coefficients, model->raw + model->input_taps,
                                            observer->order);
        double offset = forcing - mean;
        mean += offset / ++rows;
        squares += offset * (forcing - mean);
    }
    return squares > 0 ? squares / rows : observer->forcing;
}

static double one_step_error(struct fitter *fitter, struct predictor *model)
{
    struct fit_errors errors;
    if (fit_measure(&(struct composite){1, {model}}, &fitter->subsample, 0, GOAL_ONE_STEP, &errors))
        return errors.rmse[0];
    fitter->arena.failed = true;
    return NAN;
}

void state_fit_observe(struct fitter *fitter, struct predictor *model)
{
    const struct lags *lags = &model->lags;
    size_t order = lags->of[lags->inputs].count;
    if (lags->outputs > 1 || order < 1 || order > OBSERVER_ORDER_LIMIT ||
        lags_noise_regressors(lags))
        return;
    struct likelihood likelihood;
    double plain = one_step_error(fitter, model);
    likelihood_init(&likelihood, &fitter->subsample, lags->inputs, 0, fitter->task->kernel,
                    &fitter->budget);
    struct state_model observed = likelihood_from_predictor(&likelihood, model);
    model->observer.forcing = measure_forcing(model, &fitter->subsample);
    likelihood_score(&likelihood, &observed);
    likelihood_fit_noise(&likelihood, &observed, 1);
    likelihood_fit_noise(&likelihood, &observed, 0.5);
    // Schwarz's criterion.
    if (!isfinite(observed.criterion) ||
        !(2 * likelihood.rows * log(plain / one_step_error(fitter, model)) >
          NOISE_TERMS * log(likelihood.rows)))
        model->observer = (struct observer){0};
}
