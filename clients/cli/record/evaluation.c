#include "clients/cli/record/evaluation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/cli/base/model_document.h"
#include "clients/cli/output/print.h"
#include "clients/cli/output/results_csv.h"
#include "proto/base/fit_figure.h"

// Each request repeats enough rows of the one before for the furthest lag that a model can have,
// and for an observer to find its state again.
enum { REQUEST_VALUES = 65536, REPEATED_ROWS = 2000 };

static size_t run_width(const struct evaluation *evaluation)
{
    return evaluation->layout.inputs + evaluation->layout.outputs;
}

static const double *result_at(const struct evaluation *evaluation, size_t index)
{
    return (const double *)evaluation->results.data +
           index * layout_result_width(&evaluation->layout);
}

static bool has_flag(const struct evaluation *evaluation, size_t index, enum result_flag flag)
{
    return (unsigned)result_at(evaluation, index)[RESULT_FLAGS] & flag;
}

static const double *output_at(const struct evaluation *evaluation, size_t index, size_t output)
{
    return result_at(evaluation, index) + layout_output_column(&evaluation->layout, output);
}

static double simulated_at(const struct evaluation *evaluation, size_t index, size_t output)
{
    return evaluation->warming[index]
               ? NAN
               : evaluation
                     ->run[index * run_width(evaluation) + evaluation->layout.inputs + output];
}

void evaluation_take(void *evaluation, const double *rows, size_t count)
{
    struct evaluation *self = evaluation;
    size_t bytes = count * layout_result_width(&self->layout) * sizeof *rows;
    self->failed |= msgpack_sbuffer_write(&self->results, (const char *)rows, bytes) != 0;
    self->count += count;
}

// A flag names no channel, and a true change may carry it for a few rows. So an input counts as a
// spike only if it is also beyond the range of the unflagged and the fitted values by that range's
// width.
static void take_input(struct evaluation *evaluation, const msgpack_object *fitted, size_t input)
{
    size_t column = layout_input_column(&evaluation->layout, input);
    double low = value_number(value_at(value_get(fitted, "low"), input));
    double high = value_number(value_at(value_get(fitted, "high"), input));
    for (size_t t = 0; t < evaluation->count; t++)
        if (!has_flag(evaluation, t, RESULT_SPIKE) && isfinite(result_at(evaluation, t)[column])) {
            low = fmin(low, result_at(evaluation, t)[column]);
            high = fmax(high, result_at(evaluation, t)[column]);
        }
    for (size_t t = 0; t < evaluation->count; t++) {
        double value = result_at(evaluation, t)[column];
        bool spike = value < low - (high - low) || value > high + (high - low);
        evaluation->run[t * run_width(evaluation) + input] = spike ? NAN : value;
    }
}

static void take_outputs(struct evaluation *evaluation)
{
    for (size_t t = 0, age = 0; t < evaluation->count; t++, age++) {
        double *outputs = evaluation->run + t * run_width(evaluation) + evaluation->layout.inputs;
        age = has_flag(evaluation, t, RESULT_AFTER_GAP) ? 0 : age;
        evaluation->warming[t] = age < evaluation->warmup;
        bool given = evaluation->warming[t] && !has_flag(evaluation, t, RESULT_SPIKE);
        for (size_t o = 0; o < evaluation->layout.outputs; o++)
            outputs[o] = given ? output_at(evaluation, t, o)[RESULT_MEASURED] : NAN;
    }
}

static bool run_freely(double *rows, size_t count, size_t width, struct connection *connection,
                       const char *session, struct error *error)
{
    size_t most = MAX(REQUEST_VALUES / width, REPEATED_ROWS);
    bool going = true;
    for (size_t done = 0, end; going && done < count; done = end) {
        size_t first = done - MIN(done, REPEATED_ROWS);
        end = MIN(count, done + most);
        writer_bin(connection_begin(connection, session), "rows", rows + first * width,
                   (end - first) * width * sizeof *rows);
        const msgpack_object *reply = connection_call(connection, "free_run", error);
        going =
            reply &&
            (value_doubles(value_get(reply, "rows"), rows + first * width, (end - first) * width) ||
             error_set(error, ERROR_IO, "narxd returned a free run of the wrong size"));
    }
    return going;
}

bool evaluation_simulate(struct evaluation *evaluation, struct connection *connection,
                         const char *session, const msgpack_object *model, size_t warmup,
                         struct error *error)
{
    size_t width = run_width(evaluation);
    evaluation->warmup = warmup == SIZE_MAX ? model_span(model) : warmup;
    evaluation->run = calloc(evaluation->count + 1, width * sizeof(double));
    evaluation->warming = calloc(evaluation->count + 1, sizeof(bool));
    if (evaluation->failed || !evaluation->run || !evaluation->warming)
        return error_no_memory(error);
    for (size_t i = 0; i < evaluation->layout.inputs; i++)
        take_input(evaluation, value_get(model, "record"), i);
    take_outputs(evaluation);
    for (size_t first = 0, end = 1; first < evaluation->count; first = end++) {
        while (end < evaluation->count && !has_flag(evaluation, end, RESULT_AFTER_GAP))
            end++;
        if (!run_freely(evaluation->run + first * width, end - first, width, connection, session,
                        error))
            return false;
    }
    return true;
}

static void write_errors(const struct evaluation *evaluation, size_t output, bool simulated,
                         struct writer *writer)
{
    double rows = 0, mean = 0, variation = 0, squares = 0;
    for (size_t t = 0; t < evaluation->count; t++) {
        const double *columns = output_at(evaluation, t, output);
        double measured = columns[RESULT_MEASURED], offset = measured - mean;
        double modelled =
            simulated ? simulated_at(evaluation, t, output) : columns[RESULT_PREDICTED];
        if (evaluation->warming[t] || has_flag(evaluation, t, RESULT_SPIKE) ||
            !isfinite(measured) || (!simulated && isnan(modelled)))
            continue;
        mean += offset / ++rows;
        variation += offset * (measured - mean);
        squares += (measured - modelled) * (measured - modelled);
    }
    double rmse = sqrt(squares / rows);
    writer_map(writer, simulated ? "simulation" : "one_step");
    writer_number(writer, "rmse", rmse);
    writer_number(writer, "fit", fit_figure(rmse, sqrt(variation / rows)));
    writer_end(writer);
}

static const char *output_name(const struct evaluation *evaluation, size_t output)
{
    return evaluation->names->columns[layout_output_column(&evaluation->layout, output)];
}

void evaluation_write(const struct evaluation *evaluation, const char *key, struct writer *writer)
{
    writer_map(writer, key);
    writer_integer(writer, "rows", (int64_t)evaluation->count);
    writer_integer(writer, "warmup", (int64_t)evaluation->warmup);
    writer_map(writer, "outputs");
    for (size_t o = 0; o < evaluation->layout.outputs; o++) {
        writer_map(writer, output_name(evaluation, o));
        write_errors(evaluation, o, false, writer);
        write_errors(evaluation, o, true, writer);
        writer_end(writer);
    }
    writer_end(writer);
    writer_end(writer);
}

bool evaluation_write_csv(const struct evaluation *evaluation, const char *path,
                          struct error *error)
{
    struct csv out = {0};
    if (!csv_open(&out, path, error))
        return false;
    results_csv_header(&out, &evaluation->layout, evaluation->names->columns);
    for (size_t o = 0; o < evaluation->layout.outputs; o++)
        csv_text(&out, phrase_format("%s_sim", output_name(evaluation, o)).text);
    csv_end_row(&out);
    for (size_t t = 0; t < evaluation->count; t++) {
        results_csv_row(&out, &evaluation->layout, result_at(evaluation, t));
        for (size_t o = 0; o < evaluation->layout.outputs; o++)
            csv_number(&out, simulated_at(evaluation, t, o));
        csv_end_row(&out);
    }
    return csv_close(&out, error);
}

bool evaluation_fill_report(const struct evaluation *evaluation, struct report *report,
                            struct error *error)
{
    size_t width = layout_result_width(&evaluation->layout), outputs = evaluation->layout.outputs;
    double *row = calloc(width + 2 * outputs, sizeof *row);
    if (!row)
        return error_no_memory(error);
    report_begin(report, &evaluation->layout, true);
    for (size_t t = 0; t < evaluation->count; t++) {
        memcpy(row, result_at(evaluation, t), width * sizeof *row);
        for (size_t o = 0; o < outputs; o++) {
            row[width + o] = simulated_at(evaluation, t, o);
            row[width + outputs + o] =
                output_at(evaluation, t, o)[RESULT_MEASURED] - row[width + o];
        }
        report_add(report, row, 1);
    }
    free(row);
    return true;
}

void evaluation_free(struct evaluation *evaluation)
{
    msgpack_sbuffer_destroy(&evaluation->results);
    free(evaluation->run);
    free(evaluation->warming);
}
