// A batch fit of a file.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clients/cli/base/interrupt.h"
#include "clients/cli/export/model_file.h"
#include "clients/cli/input/overview.h"
#include "clients/cli/input/samples.h"
#include "clients/cli/output/fit.h"
#include "clients/cli/output/response.h"
#include "clients/cli/record/evaluation.h"
#include "clients/cli/record/feeder.h"
#include "clients/cli/session/requests.h"
#include "proto/rpc/wire.h"

// Room for the history costs memory only as rows fill it.
enum { LEAST_HISTORY = 1 << 16, MOST_HISTORY_VALUES = 1 << 26 };

// The record goes to one session, to be fitted. The model is then tried in another, frozen.
struct file_fit {
    struct connection *connection;
    const struct arguments *arguments;
    struct settings settings;
    struct phrase session;
    bool is_open;
    struct kept_reply {
        struct writer bytes;
        msgpack_unpacked tree;
    } kept[2];
    const msgpack_object *result, *response;
    struct evaluation evaluation;
    struct report report; // for --report
};

// Packed and binary files have zero bytes, and their size does not bound their rows.
static bool is_plain_text(const char *path)
{
    char start[BUFSIZ];
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    size_t size = fread(start, 1, sizeof start, file);
    fclose(file);
    return !memchr(start, 0, size);
}

// In text a value takes two bytes or more. Also finds out whether the files can be read a second
// time.
static size_t most_rows(const struct file_fit *fit, bool *regular)
{
    size_t bytes = 0, most = MOST_HISTORY_VALUES / (2 * fit->settings.count + 1);
    bool bounded = *regular = true;
    for (const char **path = fit->arguments->operands; *path; path++) {
        struct stat status = {.st_mode = S_IFREG};
        if (strcmp(*path, "-") == 0 || (stat(*path, &status) == 0 && !S_ISREG(status.st_mode)))
            *regular = false;
        bounded = bounded && *regular && is_plain_text(*path);
        bytes += (size_t)status.st_size;
    }
    return bounded ? MIN(most, LEAST_HISTORY + bytes / (2 * fit->settings.count)) : most;
}

static bool close_session(struct file_fit *fit, bool done, struct error *error)
{
    bool was_open = fit->is_open;
    fit->is_open = false;
    return was_open ? connection_delete_temporary(fit->connection, fit->session.text, done, error)
                    : done;
}

static bool feed_files(struct file_fit *fit, struct feed_job job, struct error *error)
{
    if (!connection_name_temporary(fit->connection, &fit->session, error))
        return false;
    job.session = fit->session.text;
    job.settings = &fit->settings;
    job.new_run = argument_text(fit->arguments, "new-run");
    job.report = argument_text(fit->arguments, "report") ? &fit->report : NULL;
    bool fed = feeder_run(fit->connection, &job, error);
    fit->is_open = job.opened;
    return fed && (!interrupt_signal() || error_set(error, ERROR_CANCELLED, "interrupted"));
}

// Makes a reply outlast the next request.
static bool keep(struct kept_reply *kept, const msgpack_object **reply, struct error *error)
{
    writer_value(&kept->bytes, NULL, *reply);
    *reply = writer_decode(&kept->bytes, &kept->tree);
    return *reply || error_no_memory(error);
}

static bool is_quiet(const struct arguments *arguments)
{
    const char *out = argument_text(arguments, "out"), *saved = argument_text(arguments, "save");
    return (out && strcmp(out, "-") == 0) || (saved && strcmp(saved, "-") == 0);
}

// The response comes from the fitted rows and their model, so a test record has no say in it.
static bool fetch_response(struct file_fit *fit, struct error *error)
{
    struct connection *connection = fit->connection;
    bool plotted = argument_text(fit->arguments, "report");
    if (!plotted && (is_quiet(fit->arguments) || argument_text(fit->arguments, "json")))
        return true;
    writer_value(connection_begin(connection, fit->session.text), "model",
                 value_get(fit->result, "model"));
    return connection_call(connection, "adopt", error) &&
           request_response(connection, fit->session.text, plotted, &fit->response, error) &&
           (!fit->response || keep(&fit->kept[1], &fit->response, error));
}

// This session only screens and holds the rows, so it gets the cheapest learner, which seeks no
// models with state. Online passes and residual lags need the real one.
static bool set_up_history(struct settings *settings, size_t rows, struct error *error)
{
    bool cheap = !value_get(value_get(&settings->map, "lags"), "nc") &&
                 !value_is_text(value_get(value_get(&settings->map, "fit"), "method"), "online");
    return (!value_get(value_get(&settings->map, "fit"), "every") ||
            settings_assign(settings, "fit.every=0", error)) &&
           (!cheap || settings_assign(settings, "learner.method=backprop", error)) &&
           (value_get(&settings->map, "history") ||
            settings_assign(settings, phrase_format("history=%zu", rows).text, error));
}

static bool fit_record(struct file_fit *fit, struct error *error)
{
    static const char *const overridden[] = {"history", "learner", "fit"};
    msgpack_object given = fit->settings.map;
    bool regular;
    size_t rows = most_rows(fit, &regular);
    if (!regular && !argument_text(fit->arguments, "test"))
        return usage_error(error, "without --test the record is read twice, so it must be a file");
    if (!set_up_history(&fit->settings, rows, error) ||
        !feed_files(fit, (struct feed_job){.paths = fit->arguments->operands, .use = RECORD_FITTED},
                    error))
        return false;
    fit->result = request_fit(fit->connection, fit->session.text, false, error);
    if (!fit->result || !keep(&fit->kept[0], &fit->result, error))
        return false;
    if (!value_get(&given, "history") && number_in(fit->result, "rows") >= (double)rows) {
        struct phrase note =
            phrase_format("fitted only the last %s; raise the history setting for more",
                          phrase_counted((double)rows, "row").text);
        print_note("%s", note.text);
        provenance_note(&fit->report.provenance, note.text);
    }
    for (size_t i = 0; i < sizeof overridden / sizeof *overridden; i++)
        settings_put(&fit->settings, overridden[i], value_get(&given, overridden[i]));
    settings_put(&fit->settings, "from", value_get(fit->result, "model"));
    return true;
}

static bool freeze(struct feed_job *job, struct narx_session *session, struct error *error)
{
    struct file_fit *fit = job->context;
    fit->evaluation.names = narx_layout(session);
    fit->evaluation.layout = row_layout_of(fit->evaluation.names);
    narx_on_results(session, evaluation_take, &fit->evaluation);
    return connection_ask(fit->connection, "freeze", job->session, error);
}

static bool evaluate_model(struct file_fit *fit, size_t warmup, struct error *error)
{
    const char *test[] = {argument_text(fit->arguments, "test"), NULL};
    struct feed_job job = {.paths = *test ? test : fit->arguments->operands,
                           .use = *test ? RECORD_TESTED : RECORD_READ_AGAIN,
                           .on_open = freeze,
                           .context = fit};
    return feed_files(fit, job, error) &&
           evaluation_simulate(&fit->evaluation, fit->connection, fit->session.text,
                               value_get(fit->result, "model"), warmup, error);
}

static bool save_report(struct file_fit *fit, const msgpack_object *test, struct error *error)
{
    const char *record = test ? argument_text(fit->arguments, "test") : *fit->arguments->operands;
    struct report *report = &fit->report;
    report->fit = fit->result;
    report->test = test;
    report->response = fit->response;
    report->lags = value_get(&fit->settings.map, "lags");
    report->model = value_get(&fit->settings.map, "model");
    if (*fit_caution(fit->result))
        provenance_caution(&report->provenance, fit_caution(fit->result));
    return evaluation_fill_report(&fit->evaluation, report, error) &&
           report_save(report, fit->connection, fit->session.text, record, error);
}

static bool print_result(const struct file_fit *fit, const msgpack_object *whole,
                         struct error *error)
{
    if (argument_text(fit->arguments, "json"))
        return print_json(whole, error);
    fit_print_choice(fit->result);
    fit_print_errors(fit->result, value_get(whole, "test"));
    response_print_brief(fit->response);
    return true;
}

static bool show(struct file_fit *fit, struct error *error)
{
    const msgpack_object *status =
        connection_ask(fit->connection, "status", fit->session.text, error);
    bool tested = argument_text(fit->arguments, "test");
    if (!status)
        return false;
    struct writer writer = {0};
    msgpack_unpacked tree = {0};
    writer_map(&writer, NULL);
    writer_entries(&writer, status);
    writer_value(&writer, "fit", fit->result);
    if (tested)
        evaluation_write(&fit->evaluation, "test", &writer);
    writer_end(&writer);
    const msgpack_object *whole = writer_decode(&writer, &tree);
    bool shown = (whole || error_no_memory(error)) &&
                 (is_quiet(fit->arguments) || print_result(fit, whole, error)) &&
                 (!argument_text(fit->arguments, "report") ||
                  save_report(fit, value_get(whole, "test"), error));
    msgpack_unpacked_destroy(&tree);
    writer_free(&writer);
    return shown;
}

static bool check_test_file(const struct arguments *arguments, struct error *error)
{
    const char *test = argument_text(arguments, "test");
    return !test || strcmp(test, "-") == 0 || access(test, R_OK) == 0 ||
           error_set(error, ERROR_IO, "%s: %m", test);
}

// The model is saved first, so that a fault in the test record does not cost the fit.
static bool fit_file(struct file_fit *fit, struct error *error)
{
    const struct arguments *arguments = fit->arguments;
    const char *out = argument_text(arguments, "out"), *kept = argument_text(arguments, "keep");
    const char *saved = argument_text(arguments, "save");
    size_t warmup = SIZE_MAX;
    return connection_check_keep(fit->connection, error) && check_test_file(arguments, error) &&
           argument_count(arguments, "warmup", 0, UINT32_MAX, &warmup, error) &&
           (settings_from_arguments(arguments, &fit->settings, error) ||
            overview_offer(arguments)) &&
           fit_record(fit, error) &&
           (!saved || model_file_save_fitted(fit->connection, &fit->settings.map, saved, error)) &&
           fetch_response(fit, error) && close_session(fit, true, error) &&
           (!kept || connection_open_session(fit->connection, kept, &fit->settings.map, error)) &&
           evaluate_model(fit, warmup, error) &&
           (!out || evaluation_write_csv(&fit->evaluation, out, error)) && show(fit, error);
}

static bool run(struct connection *connection, const struct arguments *arguments,
                struct error *error)
{
    struct file_fit fit = {connection, arguments};
    bool done = close_session(&fit, fit_file(&fit, error), error);
    evaluation_free(&fit.evaluation);
    report_free(&fit.report);
    settings_free(&fit.settings);
    for (size_t i = 0; i < sizeof fit.kept / sizeof *fit.kept; i++) {
        msgpack_unpacked_destroy(&fit.kept[i].tree);
        writer_free(&fit.kept[i].bytes);
    }
    return done;
}

static const struct command_option options[] = {
    {"test", "FILE", "try the model on this record, which has no say in the fit", OPTION_READS},
    {"warmup", "N", "the free run may use the first N outputs (default: as many as its lags need)"},
    {"save", "FILE", "write the model: as JSON, or by the ending .c, .fmu, .mat or .m",
     OPTION_WRITES},
    {"keep", "NAME", "with --connect, start this live session from the model"},
    {0},
};

const struct command fit_command = {
    .name = "fit",
    .operands = "FILE...",
    .summary = "find the model that simulates a record best",
    .details = "Chooses lags, delay and size on rows that it holds out, and fits the model to run "
               "freely from the inputs alone. --out gets the rows of the --test record, or else of "
               "the fitted one, with the free run as NAME_sim. No daemon needs to be running.",
    .example = "narxctl fit run.csv --inputs rack --outputs speed --set fit.effort=0.02 --save "
               "engine.json",
    .options = {settings_options, options, feeder_options, report_options, json_option,
                reading_options},
    .private_daemon = true,
    .run = run,
};
