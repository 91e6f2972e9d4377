#include "clients/cli/record/feeder.h"

#include <assert.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clients/cli/base/interrupt.h"
#include "clients/cli/base/rate_limit.h"
#include "clients/cli/input/samples.h"
#include "clients/cli/output/print.h"
#include "clients/cli/output/progress.h"
#include "clients/cli/output/results_csv.h"

enum { BATCH_VALUES = 8192 };
static const double MOST_LOST = 1e15; // that `gap` takes

const struct command_option feeder_options[] = {
    {"out", "FILE",
     "write each row's prediction, residual and deviation as CSV; - for standard output",
     OPTION_WRITES},
    {"new-run", NULL, "each file is a separate run, so learn nothing across its start"},
    {0},
};

struct feeder {
    struct connection *connection;
    struct feed_job *job;
    struct narx_session *session;
    struct row_layout layout;
    struct rate_limit rate_limit;
    struct csv out;
    // The columns as the user named them, which the settings lose when they take the header's
    // names.
    const char *names[2 * CHANNEL_LIMIT + 1];
    double period_s;                  // as the first file shows it, or 0
    size_t width, held;               // values in a sample, and in the batch
    bool seen[2 * CHANNEL_LIMIT + 1]; // columns that have held a number
    size_t seen_count;
    const char *path; // of the present file
    uint64_t rows;    // read from it
    double share;     // of it that has been read, or NaN
    double batch[BATCH_VALUES];
};

static void write_results(void *context, const double *rows, size_t count)
{
    struct feeder *feeder = context;
    size_t width = layout_result_width(&feeder->layout);
    for (const double *row = rows; row < rows + count * width; row += width) {
        results_csv_row(&feeder->out, &feeder->layout, row);
        csv_end_row(&feeder->out);
    }
}

static void take_results(void *context, const double *rows, size_t count)
{
    struct feeder *feeder = context;
    if (feeder->out.file)
        write_results(feeder, rows, count);
    if (feeder->job->report && feeder->job->use == RECORD_LEARNT)
        report_add(feeder->job->report, rows, count);
}

static bool open_session(struct feeder *feeder, struct error *error)
{
    const struct settings *settings = feeder->job->settings;
    feeder->session = connection_open_session(feeder->connection, feeder->job->session,
                                              settings ? &settings->map : NULL, error);
    if (!feeder->session)
        return settings && settings_locate(settings, error);
    feeder->job->opened = true;
    const struct narx_layout *layout = narx_layout(feeder->session);
    feeder->layout = row_layout_of(layout);
    feeder->width = layout->field_count;
    if (feeder->width > sizeof feeder->seen)
        return error_set(error, ERROR_LIMIT, "the session has too many channels");
    struct feed_job *job = feeder->job;
    if (job->report && job->use == RECORD_LEARNT) {
        report_begin(job->report, &feeder->layout, false);
        narx_on_results(feeder->session, take_results, feeder);
    }
    bool is_shown = job->report && job->use != RECORD_FITTED;
    return (!is_shown || report_subscribe(feeder->connection, job->session, error)) &&
           (!job->on_open || job->on_open(job, feeder->session, error));
}

static void show_progress(struct feeder *feeder)
{
    // At a set rate, reading runs far ahead of sending.
    if (!feeder_takes_output(feeder->job) || !isatty(STDOUT_FILENO))
        progress_show(feeder->rate_limit.rate_hz > 0 ? NAN : feeder->share, "%s",
                      phrase_counted((double)feeder->job->samples, "sample").text);
}

static bool send_batch(struct feeder *feeder, struct error *error)
{
    assert(feeder->width > 0);
    for (size_t i = 0; i < feeder->held && feeder->seen_count < feeder->width; i++) {
        bool first = !isnan(feeder->batch[i]) && !feeder->seen[i % feeder->width];
        feeder->seen[i % feeder->width] |= first;
        feeder->seen_count += first;
    }
    size_t count = feeder->held / feeder->width;
    feeder->held = 0;
    if (!narx_send(feeder->session, feeder->batch, count))
        return connection_failed(feeder->connection, error);
    feeder->job->samples += count;
    show_progress(feeder);
    return !feeder->out.failure || csv_flush(&feeder->out, error);
}

// Sends what is held, and writes its results.
static bool catch_up(void *context, struct error *error)
{
    struct feeder *feeder = context;
    if (!feeder->session)
        return true;
    if (feeder->held && !send_batch(feeder, error))
        return false;
    return (narx_wait(feeder->session) || connection_failed(feeder->connection, error)) &&
           csv_flush(&feeder->out, error);
}

// A record can have thousands of gaps, so the reply does not wait for the disk.
static bool take_lost(void *context, double rows, struct error *error)
{
    struct feeder *feeder = context;
    if (feeder->held && !send_batch(feeder, error))
        return false;
    struct writer *request = connection_begin(feeder->connection, feeder->job->session);
    writer_integer(request, "lost", rows < MOST_LOST ? (int64_t)rows : 0);
    writer_flag(request, "wait", !isfinite(rows));
    return connection_call(feeder->connection, "gap", error);
}

static bool take_gap(void *context, struct error *error)
{
    return take_lost(context, INFINITY, error);
}

// narxd converts nothing, so values in another unit make every error and prediction wrong.
static bool check_units(struct feeder *feeder, const struct table_column *columns,
                        struct error *error)
{
    const struct feed_job *job = feeder->job;
    const char *const *names = narx_layout(feeder->session)->fields;
    const msgpack_object *status = NULL;
    for (size_t i = feeder->layout.stamped; i < feeder->width; i++) {
        if (!*columns[i].unit)
            continue;
        if (!status) {
            writer_flag(connection_begin(feeder->connection, job->session), "brief", true);
            if (!(status = connection_call(feeder->connection, "status", error)))
                return false;
        }
        const char *side = i < feeder->width - feeder->layout.outputs ? "inputs" : "outputs";
        struct phrase unit =
            phrase_text(value_get(value_get(value_get(status, side), names[i]), "unit"));
        if (!*unit.text || strcmp(unit.text, columns[i].unit) == 0)
            continue;
        struct phrase text =
            phrase_format("%s is in %s in %s, but in %s in the model, and nothing is converted",
                          names[i], columns[i].unit, provenance_file_name(feeder->path), unit.text);
        print_note("%s", text.text);
        if (job->report)
            provenance_caution(&job->report->provenance, text.text);
        if (job->report && job->use == RECORD_TESTED)
            provenance_set_unit(&job->report->provenance, names[i], columns[i].unit);
    }
    return true;
}

// The output is opened last, so that a refusal leaves an earlier one as it was.
static bool take_columns(void *context, const struct table_column *columns, struct error *error)
{
    struct feeder *feeder = context;
    const struct feed_job *job = feeder->job;
    // The first file of a new model gives it its units, unless the user has overruled the file.
    bool has_units =
        job->use != RECORD_READ_AGAIN && (feeder->session || job->use == RECORD_TESTED);
    if (!feeder->session) {
        settings_take_columns(job->settings, columns, feeder->period_s);
        if (!open_session(feeder, error))
            return false;
    }
    if (!send_batch(feeder, error) || (job->new_run && !take_gap(feeder, error)) ||
        (has_units && !check_units(feeder, columns, error)))
        return false;
    if (!job->out || feeder->out.file)
        return true;
    if (!csv_open(&feeder->out, job->out, error))
        return false;
    results_csv_header(&feeder->out, &feeder->layout, narx_layout(feeder->session)->columns);
    csv_end_row(&feeder->out);
    narx_on_results(feeder->session, take_results, feeder);
    return true;
}

static void take_progress(void *context, double share)
{
    struct feeder *feeder = context;
    feeder->share = share;
    show_progress(feeder);
}

static bool take_row(void *context, const double *values, struct error *error)
{
    struct feeder *feeder = context;
    if (feeder->rate_limit.rate_hz > 0 && rate_limit_is_early(&feeder->rate_limit)) {
        if (!catch_up(feeder, error))
            return false;
        rate_limit_wait(&feeder->rate_limit);
        if (interrupt_signal())
            return error_set(error, ERROR_CANCELLED, "interrupted");
    }
    for (size_t i = 0; i < feeder->width; i++)
        feeder->batch[feeder->held + i] = values[i];
    feeder->held += feeder->width;
    feeder->rows++;
    return feeder->held + feeder->width <= BATCH_VALUES || send_batch(feeder, error);
}

static bool ask_stamp(struct feeder *feeder, enum table_stamp *stamp, struct error *error)
{
    const msgpack_object *status =
        connection_ask(feeder->connection, "status", feeder->job->session, error);
    bool timed = *phrase_text(value_get(value_get(status, "settings"), "time")).text;
    *stamp = timed ? TABLE_TIME : TABLE_COUNTER;
    return status;
}

static bool read_files(struct feeder *feeder, struct error *error)
{
    const struct feed_job *job = feeder->job;
    struct sample_reader samples = {.handler = {take_columns, take_row, take_gap, NULL, feeder},
                                    .lost = take_lost,
                                    .idle = catch_up,
                                    .progress = take_progress};
    if (job->settings) {
        samples.names =
            memcpy((void *)feeder->names, (const void *)job->settings->names, sizeof feeder->names);
        samples.count = job->settings->count;
        samples.stamp = job->settings->stamp;
        samples.inputs = job->settings->inputs;
    } else {
        if (!open_session(feeder, error) ||
            (feeder->layout.stamped && !ask_stamp(feeder, &samples.stamp, error)))
            return false;
        samples.names = narx_layout(feeder->session)->fields;
        samples.count = feeder->width;
        samples.inputs = feeder->layout.inputs;
        samples.order = TABLE_IN_ORDER;
    }
    for (const char *const *path = job->paths; *path && !interrupt_signal(); path++) {
        samples.path = feeder->path = *path;
        feeder->share = NAN;
        feeder->rows = 0;
        bool timeless = !feeder->session && job->use != RECORD_READ_AGAIN &&
                        !value_get(&job->settings->map, "period");
        samples.period_s = timeless ? &feeder->period_s : NULL;
        bool read = samples_read(&samples, feeder->connection->arguments, error);
        if (job->report)
            provenance_add_file(&job->report->provenance, *path, job->use, feeder->rows);
        if (!read)
            return error->code == ERROR_CANCELLED && interrupt_signal();
    }
    return feeder->session || error_set(error, ERROR_CANCELLED, "interrupted");
}

static bool finish(struct feeder *feeder, struct error *error)
{
    return (!feeder->held || send_batch(feeder, error)) &&
           (narx_finish(feeder->session) || connection_failed(feeder->connection, error));
}

// A session that runs may be asked for predictions alone, but a new model needs outputs.
static bool check_columns(const struct feeder *feeder, struct error *error)
{
    const char *const *names = narx_layout(feeder->session)->fields;
    size_t first_output = feeder->width - feeder->layout.outputs;
    if (feeder->job->settings && !memchr(feeder->seen + first_output, true, feeder->layout.outputs))
        return error_set(error, ERROR_INVALID,
                         "column %s holds no numbers, so there is nothing to learn",
                         names[first_output]);
    for (size_t i = 0; i < feeder->width; i++)
        if (!feeder->seen[i])
            print_note("column %s holds no numbers", names[i]);
    return true;
}

// A name misspelt in the last file should not leave the others half fed.
static bool check_paths(const char *const *paths, struct error *error)
{
    for (; *paths; paths++)
        if (strcmp(*paths, "-") != 0 && access(*paths, R_OK) != 0)
            return error_set(error, ERROR_IO, "%s: %s", *paths, strerror(errno));
    return true;
}

bool feeder_run(struct connection *connection, struct feed_job *job, struct error *error)
{
    struct feeder feeder = {connection, job};
    if (!rate_limit_from_arguments(connection->arguments, &feeder.rate_limit, error) ||
        !check_paths(job->paths, error))
        return false;
    interrupt_catch();
    bool read = read_files(&feeder, error);
    // What was read before a bad file is kept, but a lost daemon is not waited for twice.
    struct error later;
    bool reachable = feeder.session && (read || narx_descriptor(connection->narx) >= 0);
    bool stored = reachable && finish(&feeder, read ? error : &later);
    if (feeder.session)
        narx_on_results(feeder.session, NULL, NULL);
    bool written = csv_close(&feeder.out, read && stored ? error : &later);
    progress_clear();
    if (!read && stored && job->samples && !job->settings)
        print_note("%s had been fed before this error",
                   phrase_counted((double)job->samples, "sample").text);
    return read && stored && written && (!job->samples || check_columns(&feeder, error));
}

bool feeder_takes_output(const struct feed_job *job)
{
    return job->out && strcmp(job->out, "-") == 0;
}
