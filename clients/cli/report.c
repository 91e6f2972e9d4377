#include "clients/cli/report.h"

#include <stdlib.h>
#include <string.h>

#include "clients/cli/save.h"
#include "proto/embed.h"
#include "proto/json.h"
#include "proto/token.h"

enum { WHOLE_POINTS = 2048, LATEST_ROWS = 300 };

EMBED_TEXT(report_script, "web/report.js");
EMBED_TEXT(report_style, "web/style.css");

const struct command_option report_options[] = {
    {"report", "FILE", "write the plots, tests and verdict as one HTML page", OPTION_WRITES},
    {0},
};

bool report_begin(struct report *report, const struct row_layout *layout, bool simulated,
                  struct error *error)
{
    size_t width = layout_result_width(layout) + (simulated ? layout->outputs : 0);
    return (envelope_of_all(&report->whole, layout, width, WHOLE_POINTS) &&
            envelope_of_latest(&report->latest, layout, width, LATEST_ROWS, LATEST_ROWS) &&
            envelope_of_errors(&report->errors, layout, width)) ||
           error_no_memory(error);
}

void report_add(struct report *report, const double *rows, size_t count)
{
    if (!report->errors.points)
        return;
    envelope_add(&report->whole, rows, count);
    envelope_add(&report->latest, rows, count);
    envelope_add(&report->errors, rows, count);
}

void report_free(struct report *report)
{
    envelope_free(&report->whole);
    envelope_free(&report->latest);
    envelope_free(&report->errors);
    writer_free(&report->trial);
}

static void write_plots(struct report *report, struct writer *data)
{
    writer_map(data, "whole");
    envelope_write_ranges(&report->whole, data);
    writer_end(data);
    writer_map(data, "latest");
    envelope_write_ranges(&report->latest, data);
    writer_end(data);
    writer_map(data, "errors");
    envelope_write_errors(&report->errors, data);
    writer_end(data);
}

static bool write_session(struct client *client, const char *session, struct writer *data,
                          struct error *error)
{
    static const char *const parts[][2] = {
        {"open", "layout"}, {"status", "status"}, {"events", "events"}};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        const msgpack_object *reply = client_ask(client, parts[i][0], session, error);
        if (!reply)
            return false;
        const msgpack_object *inner = value_get(reply, parts[i][1]);
        writer_value(data, parts[i][1], inner ? inner : reply);
    }
    return true;
}

// The policy lets only our own script and style run, and lets nothing be fetched.
static void write_page(FILE *file, const char *json, const char *nonce)
{
    fprintf(file,
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'nonce-%s'; style-src 'nonce-%s'; base-uri 'none'; form-action 'none'\">\n"
            "<title>narxd report</title>\n<style nonce=\"%s\">\n%s</style>\n</head>\n<body>\n"
            "<noscript>This report needs JavaScript.</noscript>\n"
            "<script type=\"application/json\" id=\"report\">",
            nonce, nonce, nonce, report_style);
    // With no "<", nothing in a name can end the element.
    for (; *json; json++)
        *json == '<' ? fputs("\\u003c", file) : putc(*json, file);
    fprintf(file,
            "</script>\n<script type=\"module\" nonce=\"%s\">\n%s</script>\n</body>\n</html>\n",
            nonce, report_script);
}

static bool save_page(const char *path, const struct writer *data, struct error *error)
{
    msgpack_unpacked tree = {0};
    const msgpack_object *map = writer_decode(data, &tree);
    char nonce[TOKEN_MADE_SIZE], *json = map ? json_from_value(map, JSON_ONE_LINE) : NULL;
    struct save save;
    bool begun = (json || error_no_memory(error)) && token_make(nonce, error) &&
                 save_begin(&save, path, 0666, error);
    if (begun)
        write_page(save.file, json, nonce);
    free(json);
    msgpack_unpacked_destroy(&tree);
    return begun && save_end(&save, true, error);
}

bool report_save(struct report *report, struct client *client, const char *session,
                 const char *record, struct error *error)
{
    const char *path = argument_text(client->arguments, "report");
    if (!path)
        return true;
    struct writer data = {0};
    writer_map(&data, NULL);
    // A report gets passed on, so it does not tell where the record was kept.
    writer_text(&data, "title", strcmp(record, "-") == 0 ? "standard input" : basename(record));
    writer_text(&data, "version", NARX_VERSION);
    if (report->trial.buffer.size)
        writer_encoded(&data, "trial", report->trial.buffer.data, report->trial.buffer.size);
    data.failed |= report->trial.failed;
    write_plots(report, &data);
    bool whole = write_session(client, session, &data, error);
    writer_end(&data);
    bool saved = whole && save_page(path, &data, error);
    writer_free(&data);
    return saved;
}
