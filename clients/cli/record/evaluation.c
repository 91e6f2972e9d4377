#include "clients/cli/record/evaluation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/cli/base/model_document.h"
#include "clients/cli/output/print.h"
#include "clients/cli/output/results_csv.h"

// Each request repeats enough rows of the one before for the furthest lag that a model can have,
// and for an observer to find its state again.
enum { REQUEST_VALUES = 65536, REPEATED_ROWS = 2000 };

static size_t run_width(const struct trial *trial)
{
    return trial->layout.inputs + trial->layout.outputs;
}

static const double *result_at(const struct trial *trial, size_t index)
{
    return (const double *)trial->results.data + index * layout_result_width(&trial->layout);
}

static bool has_flag(const struct trial *trial, size_t index, enum result_flag flag)
{
    return (unsigned)result_at(trial, index)[RESULT_FLAGS] & flag;
}

static const double *output_at(const struct trial *trial, size_t index, size_t output)
{
    return result_at(trial, index) + layout_output_column(&trial->layout, output);
}

static double simulated_at(const struct trial *trial, size_t index, size_t output)
{
    return trial->warming[index]
               ? NAN
               : trial->run[index * run_width(trial) + trial->layout.inputs + output];
}

void trial_take(void *trial, const double *rows, size_t count)
{
    struct trial *self = trial;
    size_t bytes = count * layout_result_width(&self->layout) * sizeof *rows;
    self->failed |= msgpack_sbuffer_write(&self->results, (const char *)rows, bytes) != 0;
    self->count += count;
}

// A flag names no channel, and a true change may carry it for a few rows. So an input counts as a
// spike only if it is also a whole width beyond all that was believed, here or in the fit.
static void take_input(struct trial *trial, const msgpack_object *fitted, size_t input)
{
    size_t column = layout_input_column(&trial->layout, input);
    double low = value_number(value_at(value_get(fitted, "low"), input));
    double high = value_number(value_at(value_get(fitted, "high"), input));
    for (size_t t = 0; t < trial->count; t++)
        if (!has_flag(trial, t, RESULT_SPIKE) && isfinite(result_at(trial, t)[column])) {
            low = fmin(low, result_at(trial, t)[column]);
            high = fmax(high, result_at(trial, t)[column]);
        }
    for (size_t t = 0; t < trial->count; t++) {
        double value = result_at(trial, t)[column];
        bool spike = value < low - (high - low) || value > high + (high - low);
        trial->run[t * run_width(trial) + input] = spike ? NAN : value;
    }
}

static void take_outputs(struct trial *trial)
{
    for (size_t t = 0, age = 0; t < trial->count; t++, age++) {
        double *outputs = trial->run + t * run_width(trial) + trial->layout.inputs;
        age = has_flag(trial, t, RESULT_AFTER_GAP) ? 0 : age;
        trial->warming[t] = age < trial->warmup;
        bool given = trial->warming[t] && !has_flag(trial, t, RESULT_SPIKE);
        for (size_t o = 0; o < trial->layout.outputs; o++)
            outputs[o] = given ? output_at(trial, t, o)[RESULT_MEASURED] : NAN;
    }
}

static bool run_freely(double *rows, size_t count, size_t width, struct client *client,
                       const char *session, struct error *error)
{
    size_t most = MAX(REQUEST_VALUES / width, REPEATED_ROWS);
    bool going = true;
    for (size_t done = 0, end; going && done < count; done = end) {
        size_t first = done - MIN(done, REPEATED_ROWS);
        end = MIN(count, done + most);
        writer_bin(client_begin(client, session), "rows", rows + first * width,
                   (end - first) * width * sizeof *rows);
        const msgpack_object *reply = client_call(client, "free_run", error);
        going =
            reply &&
            (value_doubles(value_get(reply, "rows"), rows + first * width, (end - first) * width) ||
             error_set(error, ERROR_IO, "narxd returned a free run of the wrong size"));
    }
    return going;
}

bool trial_simulate(struct trial *trial, struct client *client, const char *session,
                    const msgpack_object *model, size_t warmup, struct error *error)
{
    size_t width = run_width(trial);
    trial->warmup = warmup == SIZE_MAX ? model_span(model) : warmup;
    trial->run = calloc(trial->count + 1, width * sizeof(double));
    trial->warming = calloc(trial->count + 1, sizeof(bool));
    if (trial->failed || !trial->run || !trial->warming)
        return error_no_memory(error);
    for (size_t i = 0; i < trial->layout.inputs; i++)
        take_input(trial, value_get(model, "record"), i);
    take_outputs(trial);
    for (size_t first = 0, end = 1; first < trial->count; first = end++) {
        while (end < trial->count && !has_flag(trial, end, RESULT_AFTER_GAP))
            end++;
        if (!run_freely(trial->run + first * width, end - first, width, client, session, error))
            return false;
    }
    return true;
}

static void write_errors(const struct trial *trial, size_t output, bool simulated,
                         struct writer *writer)
{
    double rows = 0, mean = 0, variation = 0, squares = 0;
    for (size_t t = 0; t < trial->count; t++) {
        const double *columns = output_at(trial, t, output);
        double measured = columns[RESULT_MEASURED], offset = measured - mean;
        double modelled = simulated ? simulated_at(trial, t, output) : columns[RESULT_PREDICTED];
        if (trial->warming[t] || has_flag(trial, t, RESULT_SPIKE) || !isfinite(measured) ||
            (!simulated && isnan(modelled)))
            continue;
        mean += offset / ++rows;
        variation += offset * (measured - mean);
        squares += (measured - modelled) * (measured - modelled);
    }
    writer_map(writer, simulated ? "simulation" : "one_step");
    writer_number(writer, "rmse", sqrt(squares / rows));
    writer_number(writer, "fit", 1 - sqrt(squares / variation));
    writer_end(writer);
}

static const char *output_name(const struct trial *trial, size_t output)
{
    return trial->names->columns[layout_output_column(&trial->layout, output)];
}

void trial_write(const struct trial *trial, const char *key, struct writer *writer)
{
    writer_map(writer, key);
    writer_integer(writer, "rows", (int64_t)trial->count);
    writer_integer(writer, "warmup", (int64_t)trial->warmup);
    writer_map(writer, "outputs");
    for (size_t o = 0; o < trial->layout.outputs; o++) {
        writer_map(writer, output_name(trial, o));
        write_errors(trial, o, false, writer);
        write_errors(trial, o, true, writer);
        writer_end(writer);
    }
    writer_end(writer);
    writer_end(writer);
}

bool trial_write_csv(const struct trial *trial, const char *path, struct error *error)
{
    struct csv out = {0};
    if (!csv_open(&out, path, error))
        return false;
    results_csv_header(&out, &trial->layout, trial->names->columns);
    for (size_t o = 0; o < trial->layout.outputs; o++)
        csv_text(&out, phrase_format("%s_sim", output_name(trial, o)).text);
    csv_end_row(&out);
    for (size_t t = 0; t < trial->count; t++) {
        results_csv_row(&out, &trial->layout, result_at(trial, t));
        for (size_t o = 0; o < trial->layout.outputs; o++)
            csv_number(&out, simulated_at(trial, t, o));
        csv_end_row(&out);
    }
    return csv_close(&out, error);
}

bool trial_fill_report(const struct trial *trial, struct report *report, struct error *error)
{
    size_t width = layout_result_width(&trial->layout), outputs = trial->layout.outputs;
    double *row = calloc(width + 2 * outputs, sizeof *row);
    if (!row)
        return error_no_memory(error);
    report_begin(report, &trial->layout, true);
    for (size_t t = 0; t < trial->count; t++) {
        memcpy(row, result_at(trial, t), width * sizeof *row);
        for (size_t o = 0; o < outputs; o++) {
            row[width + o] = simulated_at(trial, t, o);
            row[width + outputs + o] = output_at(trial, t, o)[RESULT_MEASURED] - row[width + o];
        }
        report_add(report, row, 1);
    }
    free(row);
    return true;
}

void trial_free(struct trial *trial)
{
    msgpack_sbuffer_destroy(&trial->results);
    free(trial->run);
    free(trial->warming);
}
