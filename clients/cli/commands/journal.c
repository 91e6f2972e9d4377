// The journal as CSV: a row for each sample, so that it can be fed or fitted again.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "clients/cli/output/csv.h"
#include "clients/cli/output/print.h"
#include "clients/cli/session/connection.h"
#include "proto/value/json.h"

struct journal {
    struct csv out;
    size_t width;
    bool one_to_one;       // each sample gives one result, so each row's seq is known
    msgpack_sbuffer notes; // what happened since the last row, terminated unless empty
    double seq, time;      // of the latest entry
};

static bool add_note(struct journal *journal, const msgpack_object *entry, struct error *error)
{
    const msgpack_object *verb = value_get(entry, "verb"),
                         *parameters = value_get(entry, "parameters");
    // A model would fill the cell with its weights.
    bool shown = value_is_type(parameters, MSGPACK_OBJECT_MAP) && parameters->via.map.size &&
                 !value_get(parameters, "model");
    char *json = shown ? json_from_value(parameters, JSON_ONE_LINE) : NULL;
    struct phrase note = phrase_format("%s%s%s%s", journal->notes.size ? "; " : "",
                                       phrase_text(verb ? verb : value_get(entry, "kind")).text,
                                       json ? " " : "", json ? json : "");
    free(json);
    journal->notes.size -= journal->notes.size > 0;
    return msgpack_sbuffer_write(&journal->notes, note.text, strlen(note.text) + 1) == 0 ||
           error_no_memory(error);
}

// `sample` is packed, or NULL for a row with a note alone.
static void write_row(struct journal *journal, double seq, const char *sample)
{
    csv_number(&journal->out, seq);
    csv_number(&journal->out, journal->time);
    for (size_t i = 0; i < journal->width; i++) {
        double value = NAN;
        if (sample)
            memcpy(&value, sample + i * sizeof value, sizeof value);
        csv_number(&journal->out, value);
    }
    csv_text(&journal->out, journal->notes.size ? journal->notes.data : "");
    csv_end_row(&journal->out);
    journal->notes.size = 0;
}

static bool write_entry(struct journal *journal, const msgpack_object *entry, struct error *error)
{
    const msgpack_object *samples = value_get(entry, "samples");
    journal->seq = number_in(entry, "seq");
    journal->time = number_in(entry, "time");
    if (!value_is_type(samples, MSGPACK_OBJECT_BIN))
        return add_note(journal, entry, error);
    for (size_t i = 0; i < value_doubles_count(samples) / journal->width; i++)
        write_row(journal, journal->one_to_one || i == 0 ? journal->seq + (double)i : NAN,
                  samples->via.bin.ptr + i * journal->width * sizeof(double));
    return true;
}

static const msgpack_object *fetch_page(struct connection *connection, const msgpack_object *after,
                                        struct error *error)
{
    struct writer *request = connection_begin(connection, connection->arguments->operands[0]);
    writer_flag(request, "packed", true);
    if (after)
        writer_value(request, "after", after);
    return connection_call(connection, "journal", error);
}

static bool write_pages(struct connection *connection, struct journal *journal,
                        const msgpack_object *page, struct error *error)
{
    for (; page; page = fetch_page(connection, value_get(page, "next"), error)) {
        const msgpack_object *entries = value_get(page, "entries");
        for (size_t i = 0; i < value_count(entries); i++)
            if (!write_entry(journal, value_at(entries, i), error))
                return false;
        if (!value_is_number(value_get(page, "next")) || journal->out.failure)
            break;
    }
    if (page && journal->notes.size)
        write_row(journal, journal->seq, NULL);
    return page;
}

static bool run(struct connection *connection, const struct arguments *arguments,
                struct error *error)
{
    const char *name = arguments->operands[0], *path = argument_text(arguments, "out");
    const struct narx_session *session = connection_open_session(connection, name, NULL, error);
    const msgpack_object *status =
        session ? connection_ask(connection, "status", name, error) : NULL;
    if (!status)
        return false;
    const struct narx_layout *layout = narx_layout(session);
    struct journal journal = {.width = layout->field_count,
                              .one_to_one =
                                  !layout->stamped &&
                                  number_in(value_get(status, "settings"), "decimate") == 1};
    const msgpack_object *page = fetch_page(connection, NULL, error);
    if (!page || !csv_open(&journal.out, path, error))
        return false;
    csv_word(&journal.out, "seq");
    csv_word(&journal.out, "received");
    for (size_t i = 0; i < layout->field_count; i++)
        csv_text(&journal.out, layout->fields[i]);
    csv_word(&journal.out, "before");
    csv_end_row(&journal.out);
    struct error later;
    bool written = write_pages(connection, &journal, page, error);
    msgpack_sbuffer_destroy(&journal.notes);
    return csv_close(&journal.out, written ? error : &later) && written;
}

const struct command journal_command = {
    .name = "journal",
    .operands = "NAME",
    .summary = "write the samples and commands that are still held, as CSV",
    .details = "Writes a row for each sample that the journal still holds: seq, when it was "
               "received in Unix seconds, its values, and any commands that came just before it.",
    .example = "narxctl journal engine --out journal.csv",
    .options = {out_option},
    .run = run,
};
