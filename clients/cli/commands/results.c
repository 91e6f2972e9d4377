// Past results as CSV, in full or reduced to the least and greatest of each bucket.
#include <string.h>
#include <sys/param.h>

#include "clients/cli/output/csv.h"
#include "clients/cli/output/print.h"
#include "clients/cli/session/connection.h"
#include "clients/cli/session/range.h"

struct reading {
    struct range range;
    size_t buckets; // 0 for full detail
    bool by_stamp;
    const struct narx_layout *layout;
    struct csv out;
};

static double packed_at(const msgpack_object *bin, size_t index)
{
    double value;
    memcpy(&value, bin->via.bin.ptr + index * sizeof value, sizeof value);
    return value;
}

static void write_heading(struct reading *reading)
{
    csv_word(&reading->out, "received");
    for (size_t i = 0; i < reading->layout->column_count; i++) {
        const char *name = reading->layout->columns[i];
        csv_text(&reading->out, reading->buckets ? phrase_format("%s_low", name).text : name);
        if (reading->buckets)
            csv_text(&reading->out, phrase_format("%s_high", name).text);
    }
    csv_end_row(&reading->out);
}

static void write_page(struct reading *reading, const msgpack_object *page)
{
    const msgpack_object *times = value_get(page, "times"), *high = value_get(page, "high");
    const msgpack_object *rows = value_get(page, high ? "low" : "rows");
    size_t width = reading->layout->column_count;
    for (size_t row = 0; row < MIN(value_doubles_count(times), value_doubles_count(rows) / width);
         row++) {
        csv_number(&reading->out, packed_at(times, row));
        for (size_t i = row * width; i < (row + 1) * width; i++) {
            csv_number(&reading->out, packed_at(rows, i));
            if (high)
                csv_number(&reading->out, packed_at(high, i));
        }
        csv_end_row(&reading->out);
    }
}

static const msgpack_object *fetch_page(struct client *client, const struct reading *reading,
                                        struct error *error)
{
    struct writer *request = client_begin(client, client->arguments->operands[0]);
    range_write(&reading->range, request);
    writer_flag(request, "packed", true);
    if (reading->by_stamp)
        writer_text(request, "clock", "stamp");
    if (reading->buckets)
        writer_integer(request, "buckets", (int64_t)reading->buckets);
    return client_call(client, "results", error);
}

static bool run(struct client *client, const struct arguments *arguments, struct error *error)
{
    const char *name = arguments->operands[0], *path = argument_text(arguments, "out");
    struct reading reading = {.by_stamp = argument_text(arguments, "by-stamp")};
    if (!range_read(arguments, !reading.by_stamp, &reading.range, error) ||
        !argument_count(arguments, "buckets", 2, 100000, &reading.buckets, error))
        return false;
    const struct narx_session *session = client_open(client, name, NULL, error);
    const msgpack_object *page = session ? fetch_page(client, &reading, error) : NULL;
    if (!page || !csv_open(&reading.out, path, error))
        return false;
    reading.layout = narx_layout(session);
    write_heading(&reading);
    for (; page; page = fetch_page(client, &reading, error)) {
        write_page(&reading, page);
        if (!value_is_number(value_get(page, "next")) || reading.out.failure)
            break;
        reading.range.from = (size_t)number_in(page, "next");
    }
    struct error later;
    return csv_close(&reading.out, page ? error : &later) && page;
}

static const struct command_option options[] = {
    {"by-stamp", NULL, "take --since and --until as values of the rig's time or counter"},
    {"buckets", "N", "reduce to the least and greatest in at most N buckets"},
    {0},
};

const struct command results_command = {
    .name = "results",
    .operands = "NAME",
    .summary = "write past results as they were delivered, as CSV",
    .details = "Writes a row for each result that is still held: when its sample was received in "
               "Unix seconds, then the result's columns. With --buckets, each column has a low and "
               "a high, and a long record takes no longer than a short one.",
    .example = "narxctl results engine --since -60 --out latest.csv\n"
               "narxctl results engine --buckets 20",
    .options = {range_options, options, out_option},
    .run = run,
};
