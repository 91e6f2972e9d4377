// Past results as CSV, in full or reduced to the least and greatest of each bucket.
#include <string.h>
#include <sys/param.h>

#include "clients/cli/output/csv.h"
#include "clients/cli/output/print.h"
#include "clients/cli/session/connection.h"
#include "clients/cli/session/range.h"

struct query {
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

static void write_heading(struct query *query)
{
    csv_word(&query->out, "received");
    for (size_t i = 0; i < query->layout->column_count; i++) {
        const char *name = query->layout->columns[i];
        csv_text(&query->out, query->buckets ? phrase_format("%s_low", name).text : name);
        if (query->buckets)
            csv_text(&query->out, phrase_format("%s_high", name).text);
    }
    csv_end_row(&query->out);
}

static void write_page(struct query *query, const msgpack_object *page)
{
    const msgpack_object *times = value_get(page, "times"), *high = value_get(page, "high");
    const msgpack_object *rows = value_get(page, high ? "low" : "rows");
    size_t width = query->layout->column_count;
    for (size_t row = 0; row < MIN(value_doubles_count(times), value_doubles_count(rows) / width);
         row++) {
        csv_number(&query->out, packed_at(times, row));
        for (size_t i = row * width; i < (row + 1) * width; i++) {
            csv_number(&query->out, packed_at(rows, i));
            if (high)
                csv_number(&query->out, packed_at(high, i));
        }
        csv_end_row(&query->out);
    }
}

static const msgpack_object *fetch_page(struct connection *connection, const struct query *query,
                                        struct error *error)
{
    struct writer *request = connection_begin(connection, connection->arguments->operands[0]);
    range_write(&query->range, request);
    writer_flag(request, "packed", true);
    if (query->by_stamp)
        writer_text(request, "clock", "stamp");
    if (query->buckets)
        writer_integer(request, "buckets", (int64_t)query->buckets);
    return connection_call(connection, "results", error);
}

static bool run(struct connection *connection, const struct arguments *arguments,
                struct error *error)
{
    const char *name = arguments->operands[0], *path = argument_text(arguments, "out");
    struct query query = {.by_stamp = argument_text(arguments, "by-stamp")};
    if (!range_read(arguments, !query.by_stamp, &query.range, error) ||
        !argument_count(arguments, "buckets", 2, 100000, &query.buckets, error))
        return false;
    const struct narx_session *session = connection_open_session(connection, name, NULL, error);
    const msgpack_object *page = session ? fetch_page(connection, &query, error) : NULL;
    if (!page || !csv_open(&query.out, path, error))
        return false;
    query.layout = narx_layout(session);
    write_heading(&query);
    for (; page; page = fetch_page(connection, &query, error)) {
        write_page(&query, page);
        if (!range_next_page(page, &query.range) || query.out.failure)
            break;
    }
    struct error later;
    return csv_close(&query.out, page ? error : &later) && page;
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
