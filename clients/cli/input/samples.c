#include "clients/cli/input/samples.h"

#include "clients/cli/input/pivot.h"
#include "clients/cli/input/row_reader.h"
#include "clients/cli/output/print.h"

const struct command_option source_options[] = {
    {"decimal", "MARK", "point or comma, where 1,234 could mean either",
     .choices = table_decimal_names},
    {"dates", "ORDER", "day-first or month-first, where 01/02/2024 could mean either",
     .choices = table_dates_names},
    {"order", "ORDER", "oldest-first or newest-first, where the rows could run either way",
     .choices = table_direction_names},
    {"time-unit", "UNIT",
     "of a time in numbers: s, ms, us, ns, min, h or d (default: the header's, or s)",
     .choices = timescale_names},
    {"tag-column", "NAME", "in long form, the column of tags (default: found by itself)"},
    {"value-column", "NAME", "in long form, the column of values (default: found by itself)"},
    {"missing", "MARK", "one more mark for a missing value, such as -9999"},
    {"encoding", "NAME", "the file's encoding, such as cp1252 (default: UTF-8)"},
    {"sheet", "NAME", "the sheet, group or variable to read (default: the one with the columns)"},
    {"baud", "RATE", "a serial device's speed (default: as it is set)"},
    {0},
};

// From the reader, through the pivot if it is long form, to the timeline.
struct passage {
    const struct source *source;
    struct reader reader;
    struct pivot pivot;
    struct timeline timeline;
    bool waited;
};

static bool take_columns(void *context, const struct table_column *columns, struct error *error)
{
    struct passage *passage = context;
    return timeline_begin(&passage->timeline, passage->reader.outline, columns, error) &&
           (!passage->reader.outline.long_form ||
            pivot_finish(&passage->pivot, &passage->timeline, error));
}

static bool take_row(void *context, const double *values, struct error *error)
{
    return timeline_row(&((struct passage *)context)->timeline, values, error);
}

static bool take_gap(void *context, struct error *error)
{
    (void)error;
    timeline_gap(&((struct passage *)context)->timeline);
    return true;
}

static bool take_entry(void *context, const struct table_entry *entry, struct error *error)
{
    return pivot_take(&((struct passage *)context)->pivot, entry, error);
}

static bool take_pause(void *context, bool idle, struct error *error)
{
    struct passage *passage = context;
    const struct source *source = passage->source;
    if (passage->pivot.tracks && !passage->waited) {
        passage->waited = true;
        print_note("%s: it is in long form, so no row comes before its end",
                   passage->timeline.name);
    }
    return timeline_release(&passage->timeline, error) &&
           (!idle || !source->idle || source->idle(source->handler.context, error));
}

static void take_progress(void *context, double share)
{
    const struct passage *passage = context;
    // Reading is the smaller part of the work where rows wait for the end.
    bool waits = passage->pivot.tracks || passage->timeline.newest_first;
    if (passage->source->progress && !waits)
        passage->source->progress(passage->source->handler.context, share);
}

bool source_read(const struct source *source, const struct arguments *arguments,
                 struct error *error)
{
    struct passage passage = {source,
                              {source->path,
                               NULL,
                               source->names,
                               source->count,
                               source->order,
                               source->stamp,
                               {take_columns, take_row, take_gap, NULL, &passage, take_entry},
                               take_pause,
                               take_progress},
                              {source->count, source->dense, source->inputs},
                              {reader_name(source->path), argument_text(arguments, "time-unit"),
                               source->stamp, source->period_s, source->handler}};
    struct timeline *timeline = &passage.timeline;
    bool read = reader_run(&passage.reader, arguments, error);
    // The rows above a fault in the file are kept.
    if (!read && !timeline->refused)
        timeline_release(timeline, &(struct error){0});
    read = read && (!timeline->columns || timeline_finish(timeline, error));
    pivot_free(&passage.pivot);
    timeline_free(timeline);
    return read;
}

struct collection {
    msgpack_sbuffer *rows;
    size_t count;
};

static bool collect(void *context, const double *values, struct error *error)
{
    const struct collection *collection = context;
    return msgpack_sbuffer_write(collection->rows, (const char *)values,
                                 collection->count * sizeof *values) == 0 ||
           error_no_memory(error);
}

bool source_read_all(const char *path, const char *const *names, size_t count,
                     const struct arguments *arguments, msgpack_sbuffer *rows, struct error *error)
{
    struct collection collection = {rows, count};
    const struct source source = {path,
                                  names,
                                  count,
                                  TABLE_IN_ORDER,
                                  .handler = {.row = collect, .context = &collection},
                                  .dense = true};
    return source_read(&source, arguments, error);
}
