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
#include "proto/rpc/token.h"
#include "proto/rpc/wire.h"

// Room for the history costs memory only as rows fill it.
enum { LEAST_HISTORY = 1 << 16, MOST_HISTORY_VALUES = 1 << 26 };

// The record goes to one session, to be fitted. The model is then tried in another, frozen.
struct file_fit {
    struct client *client;
    const struct arguments *arguments;
    struct spec spec;
    struct phrase session;
    bool is_open;
    struct kept_reply {
        struct writer bytes;
        msgpack_unpacked tree;
    } kept[2];
    const msgpack_object *report, *response;
    struct trial trial;
    struct report page; // for --report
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
    size_t bytes = 0, most = MOST_HISTORY_VALUES / (2 * fit->spec.count + 1);
    bool bounded = *regular = true;
    for (const char **path = fit->arguments->operands; *path; path++) {
        struct stat status = {.st_mode = S_IFREG};
        if (strcmp(*path, "-") == 0 || (stat(*path, &status) == 0 && !S_ISREG(status.st_mode)))
            *regular = false;
        bounded = bounded && *regular && is_plain_text(*path);
        bytes += (size_t)status.st_size;
    }
    return bounded ? MIN(most, LEAST_HISTORY + bytes / (2 * fit->spec.count)) : most;
}

static bool close_session(struct file_fit *fit, struct error *error)
{
    bool was_open = fit->is_open && narx_descriptor(fit->client->narx) >= 0;
    fit->is_open = false;
    return !was_open || client_ask(fit->client, "delete", fit->session.text, error);
}

static bool feed_files(struct file_fit *fit, struct feed feed, struct error *error)
{
    char unique[TOKEN_MADE_SIZE];
    if (!token_make(unique, error))
        return false;
    fit->session = phrase_format("fit-%.12s", unique);
    feed.session = fit->session.text;
    feed.spec = &fit->spec;
    feed.new_run = argument_text(fit->arguments, "new-run");
    feed.report = argument_text(fit->arguments, "report") ? &fit->page : NULL;
    bool fed = feeder_run(fit->client, &feed, error);
    fit->is_open = feed.opened;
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

// It comes of the rows fitted and starts from their model, so a test record has no say in it.
static bool fetch_response(struct file_fit *fit, struct error *error)
{
    struct client *client = fit->client;
    bool plotted = argument_text(fit->arguments, "report");
    if (!plotted && (is_quiet(fit->arguments) || argument_text(fit->arguments, "json")))
        return true;
    writer_value(client_begin(client, fit->session.text), "model", value_get(fit->report, "model"));
    return client_call(client, "adopt", error) &&
           effects_fetch(client, fit->session.text, plotted, &fit->response, error) &&
           (!fit->response || keep(&fit->kept[1], &fit->response, error));
}

// This session only screens and holds the rows, so it gets the cheapest learner, which seeks no
// models with state. Online passes and residual lags need the real one.
static bool set_up_holding(struct spec *spec, size_t rows, struct error *error)
{
    bool cheap = !value_get(value_get(&spec->settings, "lags"), "nc") &&
                 !value_is_text(value_get(value_get(&spec->settings, "fit"), "method"), "online");
    return (!value_get(value_get(&spec->settings, "fit"), "every") ||
            spec_assign(spec, "fit.every=0", error)) &&
           (!cheap || spec_assign(spec, "learner.method=backprop", error)) &&
           (value_get(&spec->settings, "history") ||
            spec_assign(spec, phrase_format("history=%zu", rows).text, error));
}

static bool train(struct file_fit *fit, struct error *error)
{
    static const char *const borrowed[] = {"history", "learner", "fit"};
    msgpack_object given = fit->spec.settings;
    bool regular;
    size_t rows = most_rows(fit, &regular);
    if (!regular && !argument_text(fit->arguments, "test"))
        return usage_error(error, "without --test the record is read twice, so it must be a file");
    if (!set_up_holding(&fit->spec, rows, error) ||
        !feed_files(fit, (struct feed){.paths = fit->arguments->operands, .use = RECORD_FITTED},
                    error))
        return false;
    fit->report = fitting_run(fit->client, fit->session.text, false, error);
    if (!fit->report || !keep(&fit->kept[0], &fit->report, error))
        return false;
    if (!value_get(&given, "history") && number_in(fit->report, "rows") >= (double)rows) {
        struct phrase note =
            phrase_format("fitted only the last %s; raise the history setting for more",
                          phrase_counted((double)rows, "row").text);
        print_note("%s", note.text);
        origin_note(&fit->page.origin, note.text);
    }
    for (size_t i = 0; i < sizeof borrowed / sizeof *borrowed; i++)
        spec_put(&fit->spec, borrowed[i], value_get(&given, borrowed[i]));
    spec_put(&fit->spec, "from", value_get(fit->report, "model"));
    return true;
}

static bool freeze(struct feed *feed, struct narx_session *session, struct error *error)
{
    struct file_fit *fit = feed->context;
    const struct narx_layout *names = fit->trial.names = narx_layout(session);
    fit->trial.layout =
        (struct row_layout){names->inputs, names->outputs, names->stamped, names->ahead};
    narx_on_results(session, trial_take, &fit->trial);
    return client_ask(fit->client, "freeze", feed->session, error);
}

static bool try_model(struct file_fit *fit, size_t warmup, struct error *error)
{
    const char *test[] = {argument_text(fit->arguments, "test"), NULL};
    struct feed feed = {.paths = *test ? test : fit->arguments->operands,
                        .use = *test ? RECORD_TESTED : RECORD_READ_AGAIN,
                        .on_open = freeze,
                        .context = fit};
    return feed_files(fit, feed, error) &&
           trial_simulate(&fit->trial, fit->client, fit->session.text,
                          value_get(fit->report, "model"), warmup, error);
}

static bool save_page(struct file_fit *fit, const msgpack_object *test, struct error *error)
{
    const char *record = test ? argument_text(fit->arguments, "test") : *fit->arguments->operands;
    struct report *page = &fit->page;
    page->fit = fit->report;
    page->test = test;
    page->response = fit->response;
    page->lags = value_get(&fit->spec.settings, "lags");
    page->model = value_get(&fit->spec.settings, "model");
    if (*fitting_caution(fit->report))
        origin_caution(&page->origin, fitting_caution(fit->report));
    return trial_fill_report(&fit->trial, page, error) &&
           report_save(page, fit->client, fit->session.text, record, error);
}

static bool print_findings(const struct file_fit *fit, const msgpack_object *whole,
                           struct error *error)
{
    if (argument_text(fit->arguments, "json"))
        return print_json(whole, error);
    fitting_print_choice(fit->report);
    fitting_print_errors(fit->report, value_get(whole, "test"));
    effects_print_brief(fit->response);
    return true;
}

static bool show(struct file_fit *fit, struct error *error)
{
    const msgpack_object *status = client_ask(fit->client, "status", fit->session.text, error);
    bool tested = argument_text(fit->arguments, "test");
    if (!status)
        return false;
    struct writer writer = {0};
    msgpack_unpacked tree = {0};
    writer_map(&writer, NULL);
    wire_write_entries(&writer, status);
    writer_value(&writer, "fit", fit->report);
    if (tested)
        trial_write(&fit->trial, "test", &writer);
    writer_end(&writer);
    const msgpack_object *whole = writer_decode(&writer, &tree);
    bool shown = (whole || error_no_memory(error)) &&
                 (is_quiet(fit->arguments) || print_findings(fit, whole, error)) &&
                 (!argument_text(fit->arguments, "report") ||
                  save_page(fit, value_get(whole, "test"), error));
    msgpack_unpacked_destroy(&tree);
    writer_free(&writer);
    return shown;
}

static bool check_arguments(const struct arguments *arguments, struct error *error)
{
    const char *test = argument_text(arguments, "test");
    if (argument_text(arguments, "keep") && !argument_text(arguments, "connect"))
        return usage_error(error, "--keep needs --connect, since a private daemon keeps nothing");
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
    return check_arguments(arguments, error) &&
           argument_count(arguments, "warmup", 0, UINT32_MAX, &warmup, error) &&
           (spec_from_arguments(arguments, &fit->spec, error) || overview_offer(arguments)) &&
           train(fit, error) &&
           (!saved || model_file_save_fitted(fit->client, &fit->spec.settings, saved, error)) &&
           fetch_response(fit, error) && close_session(fit, error) &&
           (!kept || client_open(fit->client, kept, &fit->spec.settings, error)) &&
           try_model(fit, warmup, error) && (!out || trial_write_csv(&fit->trial, out, error)) &&
           show(fit, error);
}

static bool run(struct client *client, const struct arguments *arguments, struct error *error)
{
    struct file_fit fit = {client, arguments};
    struct error ignored;
    bool done = fit_file(&fit, error);
    done &= close_session(&fit, done ? error : &ignored);
    trial_free(&fit.trial);
    report_free(&fit.page);
    spec_free(&fit.spec);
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
    .options = {spec_options, options, feeder_options, report_options, json_option, source_options},
    .private_daemon = true,
    .run = run,
};
