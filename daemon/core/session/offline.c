#include "daemon/core/session/offline.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/core/fit/fit.h"
#include "daemon/core/fit/measure.h"
#include "daemon/core/model/columns.h"
#include "daemon/core/model/document.h"
#include "daemon/core/model/equation.h"
#include "daemon/core/model/free_run.h"
#include "daemon/core/session/source.h"

enum { ROWS_PER_UNSEEN = 5, AFFORDABLE_PARAMETERS = 300 };

struct batch {
    struct fit_source source;
    struct fit_result result;
    size_t unseen;
};

bool batch_copy(struct batch **batch, const struct session *session, size_t rows,
                struct error *error)
{
    if (*batch)
        fit_source_free(&(*batch)->source);
    else
        *batch = calloc(1, sizeof **batch);
    return (*batch && session_fit_source(session, rows, &(*batch)->source)) ||
           error_no_memory(error);
}

void batch_free(struct batch *batch)
{
    if (!batch)
        return;
    fit_source_free(&batch->source);
    composite_free(&batch->result.model);
    free(batch);
}

static struct fit_task plan(struct batch *batch, const struct batch_request *request)
{
    const struct fit_source *source = &batch->source;
    struct fit_task task = {.record = source->record,
                            .settings = source->fit,
                            .learner = source->learner,
                            .limits = source->limits,
                            .shape = source->shape,
                            .may_be_linear = shape_may_be_linear(&source->shape),
                            .scaled = source->learner.guards,
                            .start =
                                request->is_live || !source->origin.count ? NULL : &source->origin,
                            .most_parameters = source->most_parameters,
                            .kernel = kernel_select(),
                            .report = request->report,
                            .context = request->context};
    if (!request->is_live)
        return task;
    batch->unseen = task.record.count / ROWS_PER_UNSEEN;
    task.record.count -= batch->unseen;
    // A running session keeps its family and its pace, and is judged by the predictions that it
    // publishes.
    const struct lags *lags = &task.limits.lags;
    size_t present = model_count_parameters(&task.shape, lags_regressors(lags), lags->outputs);
    for (size_t p = 0; p < source->current.count; p++)
        present = MAX(present, source->current.parts[p]->model.parameters);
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
static bool describe_record(struct batch *batch, const struct fit_errors *one_step)
{
    const struct fit_source *source = &batch->source;
    struct fitted_record *record = batch->result.model.record = calloc(1, sizeof *record);
    if (!record)
        return false;
    record->period = fmax(source->period, 0);
    for (size_t c = 0; c < source->channels.inputs + source->channels.outputs; c++) {
        struct extent extent = record_extent(&source->record, c);
        record->low[c] = extent.low;
        record->high[c] = extent.high;
    }
    for (size_t o = 0; o < source->channels.outputs; o++)
        record->noise[o] = isfinite(one_step->rmse[o]) ? one_step->rmse[o] : 0;
    return true;
}

static bool write_report(struct batch *batch, const struct fit_task *task, bool is_live,
                         struct writer *report)
{
    const struct fit_result *result = &batch->result;
    const struct channel_names *channels = &batch->source.channels;
    struct fit_errors one_step, simulation;
    if (!fit_measure(&result->model, &task->record, 0, GOAL_ONE_STEP, &one_step) ||
        !fit_measure(&result->model, &task->record, 0, GOAL_SIMULATION, &simulation) ||
        !fit_check_stable(&result->model, &task->record, &simulation.stable) ||
        (!is_live && !describe_record(batch, &one_step)))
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

bool batch_fit(struct batch *batch, const struct batch_request *request, struct writer *report,
               struct error *error)
{
    struct fit_task task = plan(batch, request);
    return fit_run(&task, &batch->result, error) &&
           (write_report(batch, &task, request->is_live, report) || error_no_memory(error));
}

void batch_write_model(const struct batch *batch, struct writer *writer)
{
    document_write(&batch->result.model, &batch->source.channels, "model", writer);
}

size_t batch_unseen_rows(const struct batch *batch)
{
    return batch->unseen;
}

bool batch_compare(struct batch *batch, double *ratio, struct error *error)
{
    *ratio = NAN;
    return !batch->source.current.count ||
           fit_compare(&batch->result.model, &batch->source.current, &batch->source.record,
                       batch->result.objective, ratio) ||
           error_no_memory(error);
}

bool batch_free_run(struct batch *batch, double *rows, size_t count, struct error *error)
{
    if (!batch->source.current.count)
        return error_set(error, ERROR_NOT_READY, "there is no model yet; send more samples first");
    return free_run(&batch->source.current, batch->source.channels.outputs, rows, count) ||
           error_no_memory(error);
}
