#include "clients/cli/trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/cli/feeder.h"
#include "clients/cli/print.h"

// Each request repeats enough rows of the one before for the furthest lag that a model can have.
enum { REQUEST_VALUES = 65536, REPEATED_ROWS = 2000 };

static size_t run_width(const struct trial *trial)
{
    return trial->layout.inputs + trial->layout.outputs;
}

static const double *result_at(const struct trial *trial, size_t index)
{
    return (const double *)trial->results.data + index * layout_result_width(&trial->layout);
}

static const double *output_at(const struct trial *trial, size_t index, size_t output)
{
    return result_at(trial, index) + layout_output_column(&trial->layout, output);
}

static double simulated_at(const struct trial *trial, size_t index, size_t output)
{
    return index < trial->warmup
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

bool trial_simulate(struct trial *trial, struct client *client, const char *session, size_t warmup,
                    struct error *error)
{
    size_t width = run_width(trial), inputs = trial->layout.inputs;
    trial->warmup = warmup;
    trial->run = calloc(trial->count + 1, width * sizeof(double));
    if (trial->failed || !trial->run)
        return error_no_memory(error);
    for (size_t t = 0; t < trial->count; t++)
        for (size_t c = 0; c < width; c++)
            trial->run[t * width + c] =
                c < inputs   ? result_at(trial, t)[layout_input_column(&trial->layout, c)]
                : t < warmup ? output_at(trial, t, c - inputs)[RESULT_MEASURED]
                             : NAN;
    for (size_t done = 0, end; done < trial->count; done = end) {
        size_t first = done - MIN(done, REPEATED_ROWS);
        end = MIN(trial->count, done + MAX(REQUEST_VALUES / width, REPEATED_ROWS));
        double *rows = trial->run + first * width;
        writer_bin(client_begin(client, session), "rows", rows,
                   (end - first) * width * sizeof *rows);
        const msgpack_object *reply = client_call(client, "free_run", error);
        if (!reply)
            return false;
        if (!value_doubles(value_get(reply, "rows"), rows, (end - first) * width))
            return error_set(error, ERROR_IO, "narxd returned a free run of the wrong size");
    }
    return true;
}

static void write_errors(const struct trial *trial, size_t output, bool simulated,
                         struct writer *writer)
{
    double rows = 0, mean = 0, variation = 0, squares = 0;
    for (size_t t = trial->warmup; t < trial->count; t++) {
        const double *columns = output_at(trial, t, output);
        double measured = columns[RESULT_MEASURED], offset = measured - mean;
        double modelled = simulated ? simulated_at(trial, t, output) : columns[RESULT_PREDICTED];
        if (!isfinite(measured) || (!simulated && isnan(modelled)))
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
    feeder_write_header(&out, &trial->layout, trial->names->columns);
    for (size_t o = 0; o < trial->layout.outputs; o++)
        csv_text(&out, phrase_format("%s_sim", output_name(trial, o)).text);
    csv_end_row(&out);
    for (size_t t = 0; t < trial->count; t++) {
        feeder_write_result(&out, &trial->layout, result_at(trial, t));
        for (size_t o = 0; o < trial->layout.outputs; o++)
            csv_number(&out, simulated_at(trial, t, o));
        csv_end_row(&out);
    }
    return csv_close(&out, error);
}

bool trial_report(const struct trial *trial, struct client *client, const char *session,
                  const char *path, struct error *error)
{
    if (!argument_text(client->arguments, "report"))
        return true;
    size_t width = layout_result_width(&trial->layout);
    double *row = calloc(width + trial->layout.outputs, sizeof *row);
    struct report report = {0};
    bool begun =
        (row || error_no_memory(error)) && report_begin(&report, &trial->layout, true, error);
    for (size_t t = 0; begun && t < trial->count; t++) {
        memcpy(row, result_at(trial, t), width * sizeof *row);
        for (size_t o = 0; o < trial->layout.outputs; o++)
            row[width + o] = simulated_at(trial, t, o);
        report_add(&report, row, 1);
    }
    trial_write(trial, NULL, &report.trial);
    bool saved = begun && report_save(&report, client, session, path, error);
    report_free(&report);
    free(row);
    return saved;
}

void trial_free(struct trial *trial)
{
    msgpack_sbuffer_destroy(&trial->results);
    free(trial->run);
}
