#include "daemon/core/session/offline.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/fit/fit.h"
#include "daemon/core/fit/measure.h"
#include "daemon/core/model/columns.h"
#include "daemon/core/model/document.h"
#include "daemon/core/model/equation.h"
#include "daemon/core/model/free_run.h"
#include "daemon/core/online/sampling.h"

enum { ROWS_PER_UNSEEN = 5, AFFORDABLE_PARAMETERS = 300 };

// All that offline work needs from a session.
struct copied_session {
    struct arena arena;
    struct record record;     // the history, with the residuals that were published
    struct composite current; // empty while there is none
    struct channel_names channels;
    struct lag_limits limits;
    struct model_shape shape; // as set
    struct composite origin;  // what `model.weights` or `from` gave
    struct fit_settings fit;
    struct learner_settings learner; // without guards, the session does not scale
    size_t most_parameters;
    double period; // between rows, in s; 0 if unknown
};

struct offline {
    struct copied_session copied;
    struct fit_result result;
    size_t unseen;
};

static void *duplicate(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_take(arena, 1, size);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

// Up to the latest `rows`. False if memory runs out. Call free_copy whatever the outcome.
static bool copy_session(const struct session *session, size_t rows, struct copied_session *copied)
{
    const struct spec *spec = &session->spec;
    *copied = (struct copied_session){
        .record = history_latest(&session->history, MIN(rows, spec->settings.history)),
        .channels = spec->channels,
        .limits = spec->limits,
        .shape = spec->settings.model.shape,
        .fit = spec->settings.fit,
        .learner = spec->settings.learner,
        .most_parameters = session->limits.parameters,
        .period = session_result_period(session)};
    struct record *record = &copied->record;
    record->rows =
        duplicate(&copied->arena, record->rows, record->count * record->stride * sizeof(double));
    size_t channels = spec->layout.inputs + spec->layout.outputs;
    const char **names = arena_take(&copied->arena, channels, sizeof *names);
    for (size_t c = 0; names && c < channels; c++)
        names[c] = duplicate(&copied->arena, spec->channels.names[c], CHANNEL_NAME_SIZE);
    copied->channels.names = names;
    struct composite current;
    return !copied->arena.failed && composite_copy(&copied->origin, &spec->origin) &&
           (!ensemble_model(&session->ensemble, &current) ||
            composite_copy(&copied->current, &current));
}

static void free_copy(struct copied_session *copied)
{
    composite_free(&copied->current);
    composite_free(&copied->origin);
    arena_free(&copied->arena);
}

bool offline_copy(struct offline **offline, const struct session *session, size_t rows,
                  struct error *error)
{
    if (*offline)
        free_copy(&(*offline)->copied);
    else
        *offline = calloc(1, sizeof **offline);
    return (*offline && copy_session(session, rows, &(*offline)->copied)) || error_no_memory(error);
}

void offline_free(struct offline *offline)
{
    if (!offline)
        return;
    free_copy(&offline->copied);
    composite_free(&offline->result.model);
    free(offline);
}

static struct fit_task plan(struct offline *offline, const struct offline_request *request)
{
    const struct copied_session *copied = &offline->copied;
    struct fit_task task = {.record = copied->record,
                            .settings = copied->fit,
                            .learner = copied->learner,
                            .limits = copied->limits,
                            .shape = copied->shape,
                            .may_be_linear = shape_may_be_linear(&copied->shape),
                            .scaled = copied->learner.guards,
                            .start =
                                request->is_live || !copied->origin.count ? NULL : &copied->origin,
                            .most_parameters = copied->most_parameters,
                            .kernel = kernel_select(),
                            .report = request->report,
                            .context = request->context};
    if (!request->is_live)
        return task;
    offline->unseen = task.record.count / ROWS_PER_UNSEEN;
    task.record.count -= offline->unseen;
    // A running session keeps its family and its pace, and is judged by the predictions that it
    // publishes.
    const struct lags *lags = &task.limits.lags;
    size_t present = model_count_parameters(&task.shape, lags_regressors(lags), lags->outputs);
    for (size_t p = 0; p < copied->current.count; p++)
        present = MAX(present, copied->current.parts[p]->model.parameters);
    task.most_parameters = MIN(task.most_parameters, MAX(2 * present, AFFORDABLE_PARAMETERS));
    task.shape.any_family = false;
    if (task.settings.objective == GOAL_AUTO)
        task.settings.objective = GOAL_ONE_STEP;
    return task;
}

static void write_errors(const struct fit_errors *errors, size_t output, const char *key,
                         struct writer *writer)
{
    writer_map(writer, key);
    writer_number(writer, "rmse", errors->rmse[output]);
    writer_number(writer, "fit", errors->fit[output]);
    writer_end(writer);
}

// A session that is opened from the model has seen none of the rows.
static bool describe_record(struct offline *offline, const struct fit_errors *one_step)
{
    const struct copied_session *copied = &offline->copied;
    struct fitted_record *record = offline->result.model.record = calloc(1, sizeof *record);
    if (!record)
        return false;
    record->period = fmax(copied->period, 0);
    for (size_t c = 0; c < copied->channels.inputs + copied->channels.outputs; c++) {
        struct extent extent = record_extent(&copied->record, c);
        record->low[c] = extent.low;
        record->high[c] = extent.high;
    }
    for (size_t o = 0; o < copied->channels.outputs; o++)
        record->noise[o] = isfinite(one_step->rmse[o]) ? one_step->rmse[o] : 0;
    return true;
}

static bool write_report(struct offline *offline, const struct fit_task *task, bool is_live,
                         struct writer *report)
{
    const struct fit_result *result = &offline->result;
    const struct channel_names *channels = &offline->copied.channels;
    struct fit_errors one_step, simulation;
    if (!fit_measure(&result->model, &task->record, 0, GOAL_ONE_STEP, &one_step) ||
        !fit_measure(&result->model, &task->record, 0, GOAL_SIMULATION, &simulation) ||
        !fit_check_stable(&result->model, &task->record, &simulation.stable) ||
        (!is_live && !describe_record(offline, &one_step)))
        return false;
    writer_text(report, "method", fit_method_names[task->settings.method]);
    writer_text(report, "objective", fit_goal_names[result->objective]);
    writer_integer(report, "rows", (int64_t)task->record.count);
    writer_integer(report, "structures", (int64_t)result->structures);
    writer_integer(report, "starts", (int64_t)result->starts);
    writer_integer(report, "iterations", (int64_t)result->iterations);
    writer_number(report, "regularization", result->regularization);
    writer_flag(report, "stable", simulation.stable);
    writer_map(report, "outputs");
    for (size_t o = 0; o < channels->outputs; o++) {
        writer_map(report, channels->names[channels->inputs + o]);
        write_errors(&one_step, o, "one_step", report);
        write_errors(&simulation, o, "simulation", report);
        writer_number(report, "held_out_rmse", result->held_out[o]);
        writer_end(report);
    }
    writer_end(report);
    equation_write(&result->model, channels, report);
    return true;
}

bool offline_fit(struct offline *offline, const struct offline_request *request,
                 struct writer *report, struct error *error)
{
    struct fit_task task = plan(offline, request);
    return fit_run(&task, &offline->result, error) &&
           (write_report(offline, &task, request->is_live, report) || error_no_memory(error));
}

void offline_write_model(const struct offline *offline, struct writer *writer)
{
    document_write(&offline->result.model, &offline->copied.channels, "model", writer);
}

size_t offline_unseen_rows(const struct offline *offline)
{
    return offline->unseen;
}

bool offline_compare(struct offline *offline, double *ratio, struct error *error)
{
    *ratio = NAN;
    return !offline->copied.current.count ||
           fit_compare(&offline->result.model, &offline->copied.current, &offline->copied.record,
                       offline->result.objective, ratio) ||
           error_no_memory(error);
}

bool offline_free_run(struct offline *offline, double *rows, size_t count, struct error *error)
{
    if (!offline->copied.current.count)
        return error_set(error, ERROR_NOT_READY, "there is no model yet; send more samples first");
    return free_run(&offline->copied.current, offline->copied.channels.outputs, rows, count) ||
           error_no_memory(error);
}
