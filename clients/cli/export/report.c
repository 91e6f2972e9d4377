#include "clients/cli/export/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "clients/cli/base/interrupt.h"
#include "clients/cli/output/print.h"
#include "clients/cli/output/save.h"
#include "clients/cli/session/requests.h"
#include "proto/base/embed.h"
#include "proto/value/json.h"

EMBED_TEXT(empty_report, "web/report.html");

const struct command_option report_options[] = {
    {"report", "FILE", "write the plots, tests and verdict as one HTML page", OPTION_WRITES},
    {0},
};

bool report_subscribe(struct connection *connection, const char *session, struct error *error)
{
    return narx_subscribe(connection->narx, session, &(struct narx_feed){.topics = NARX_EVENTS}) ||
           connection_failed(connection, error);
}

void report_begin(struct report *report, const struct row_layout *layout, bool simulated)
{
    report->layout = *layout;
    report->rows.width = layout_result_width(layout) + (simulated ? 2 * layout->outputs : 0);
}

void report_add(struct report *report, const double *rows, size_t count)
{
    report_rows_add(&report->rows, &report->layout, rows, count);
}

void report_free(struct report *report)
{
    provenance_free(&report->provenance);
    report_rows_free(&report->rows);
}

static bool write_reply(struct connection *connection, const char *method, const char *session,
                        const char *key, struct writer *data, struct error *error)
{
    const msgpack_object *reply = connection_ask(connection, method, session, error);
    if (reply)
        writer_value(data, key, reply);
    return reply;
}

// After a fit, the response is that of the fitted record, and not of the plotted one.
static bool write_response(const struct report *report, struct connection *connection,
                           const char *session, struct writer *data, struct error *error)
{
    const msgpack_object *response = report->response;
    if (!report->fit && !request_response(connection, session, true, &response, error))
        return false;
    if (response)
        writer_value(data, "response", response);
    return true;
}

static bool save_page(const char *path, const struct writer *data, struct error *error)
{
    msgpack_unpacked tree = {0};
    const msgpack_object *map = writer_decode(data, &tree);
    char *json = map ? json_from_value(map, JSON_ONE_LINE) : NULL;
    struct save save;
    bool begun = (json || error_no_memory(error)) && save_begin(&save, path, 0666, error);
    if (begun) {
        fprintf(save.file, "%s<script type=\"application/json\" id=\"report\">", empty_report);
        // With no "<", nothing in a name can end the element.
        for (const char *at = json; *at; at++)
            *at == '<' ? fputs("\\u003c", save.file) : putc_unlocked(*at, save.file);
        fputs("</script>\n", save.file);
    }
    free(json);
    msgpack_unpacked_destroy(&tree);
    return begun && save_end(&save, true, error);
}

// `data` is an open map, with the title and the events in it.
static bool finish(struct report *report, struct connection *connection, const char *session,
                   struct writer *data, struct error *error)
{
    if (!write_reply(connection, "open", session, "layout", data, error) ||
        !write_reply(connection, "status", session, "status", data, error) ||
        !write_response(report, connection, session, data, error))
        return false;
    provenance_write(&report->provenance, connection->arguments, "origin", data);
    report_rows_write(&report->rows, "rows", data);
    const struct {
        const char *key;
        const msgpack_object *value;
    } parts[] = {{"fit", report->fit},
                 {"test", report->test},
                 {"lags", report->lags},
                 {"model", report->model}};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (parts[i].value)
            writer_value(data, parts[i].key, parts[i].value);
    writer_end(data);
    return save_page(argument_text(connection->arguments, "report"), data, error);
}

// The other events come of narxctl's own requests. A gap that it marks shows in the rows' flags.
static bool is_about_record(const msgpack_object *event)
{
    static const char *const kinds[] = {"command", "opened", "silent", "resumed", NULL};
    return value_choice(value_get(event, "kind"), kinds) < 0;
}

static bool write_subscribed_events(struct connection *connection, const char *session,
                                    struct writer *data, struct error *error)
{
    // Events that came before this reply are waiting once it is here.
    if (!connection_ask(connection, "events", session, error))
        return false;
    struct narx_notice notice;
    bool read;
    writer_list(data, "events");
    while ((read = narx_next(connection->narx, 0, &notice)) && notice.kind)
        if (strcmp(notice.kind, "events") == 0 &&
            is_about_record(narx_notice_value(connection->narx)))
            writer_value(data, NULL, narx_notice_value(connection->narx));
    writer_end(data);
    return read || connection_failed(connection, error);
}

bool report_save(struct report *report, struct connection *connection, const char *session,
                 const char *record, struct error *error)
{
    if (!argument_text(connection->arguments, "report"))
        return true;
    if (interrupt_signal())
        provenance_caution(&report->provenance,
                           "narxctl was interrupted, so the record is cut short");
    struct writer data = {0};
    writer_map(&data, NULL);
    writer_text(&data, "title", phrase_clean(provenance_file_name(record)).text);
    bool saved = write_subscribed_events(connection, session, &data, error) &&
                 finish(report, connection, session, &data, error);
    writer_free(&data);
    return saved;
}

static const msgpack_object *ask_results(struct connection *connection, const char *session,
                                         const struct range *range, size_t buckets,
                                         struct error *error)
{
    struct writer *request = connection_begin(connection, session);
    range_write(range, request);
    writer_flag(request, "packed", true);
    if (buckets)
        writer_integer(request, "buckets", (int64_t)buckets);
    return connection_call(connection, "results", error);
}

// Narrows the range to the results that it holds now, so that a running rig does not extend it.
static bool fix_range(struct report *report, struct connection *connection, const char *session,
                      struct range *range, struct error *error)
{
    const msgpack_object *reply = ask_results(connection, session, range, 2, error);
    if (!reply)
        return false;
    const msgpack_object *low = value_get(reply, "low"), *high = value_get(reply, "high");
    size_t count = value_doubles_count(value_get(reply, "times"));
    if (!count)
        return error_set(error, ERROR_NOT_FOUND, "the store holds no results of %s%s", session,
                         range->is_given ? " in that range" : "");
    double first, last;
    report->rows.width = value_doubles_count(low) / count;
    memcpy(&first, low->via.bin.ptr, sizeof first);
    memcpy(&last, high->via.bin.ptr + high->via.bin.size / count * (count - 1), sizeof last);
    *range = (struct range){(size_t)first, (size_t)last + 1, NAN, NAN, true};
    return true;
}

static bool read_stored_rows(struct report *report, struct connection *connection,
                             const char *session, struct range range, struct error *error)
{
    bool fits = range.to - range.from <= report_rows_limit(report->rows.width);
    const msgpack_object *reply;
    do {
        reply = ask_results(connection, session, &range, fits ? 0 : REPORT_POINTS, error);
        report_rows_take(&report->rows, reply);
    } while (range_next_page(reply, &range));
    return reply;
}

static bool write_stored_events(struct connection *connection, const char *session,
                                struct range range, struct writer *data, struct error *error)
{
    range.to++; // the latest are at the sample that has yet to come
    writer_list(data, "events");
    bool read = request_events(connection, session, range, data, error);
    writer_end(data);
    return read;
}

bool report_save_stored(struct connection *connection, const char *session, struct range range,
                        struct error *error)
{
    struct report report = {0};
    struct writer data = {0};
    writer_map(&data, NULL);
    writer_text(&data, "title", session);
    bool saved = fix_range(&report, connection, session, &range, error) &&
                 read_stored_rows(&report, connection, session, range, error) &&
                 write_stored_events(connection, session, range, &data, error) &&
                 finish(&report, connection, session, &data, error);
    writer_free(&data);
    report_free(&report);
    return saved;
}
