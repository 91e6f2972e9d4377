#include "clients/cli/input/samples.h"

#include "clients/cli/input/pivot.h"
#include "clients/cli/input/row_reader.h"
#include "clients/cli/output/print.h"

const struct command_option reading_options[] = {
    {"decimal", "MARK", "point or comma, where 1,234 could mean either",
     .choices = table_decimal_names},
    {"dates", "ORDER", "day-first or month-first, where 01/02/2024 could mean either",
     .choices = table_dates_names},
    {"order", "ORDER", "oldest-first or newest-first, where the rows could run either way",
     .choices = table_direction_names},
    {"time-unit", "UNIT",
     "of a time in numbers: s, ms, us, ns, min, h or d (default: the header's, or s)",
     .choices = timescale_names},
    {"even", NULL, "no rows were lost, even where a time that is not named jumps"},
    {"tag-column", "NAME", "in long form, the column of tags (default: found by itself)"},
    {"value-column", "NAME", "in long form, the column of values (default: found by itself)"},
    {"missing", "MARK", "one more mark for a missing value, such as -9999"},
    {"encoding", "NAME", "the file's encoding, such as cp1252 (default: UTF-8)"},
    {"sheet", "NAME", "the sheet, group or variable to read (default: the one with the columns)"},
    {"baud", "RATE", "a serial device's speed (default: as it is set)"},
    {0},
};

// From the reader, through the pivot if it is long form, to the timeline.
struct pipeline {
    const struct sample_reader *samples;
    struct row_reader reader;
    struct pivot pivot;
    struct timeline timeline;
    bool waited;
};

static bool take_columns(void *context, const struct table_column *columns, struct error *error)
{
    struct pipeline *pipeline = context;
    return timeline_begin(&pipeline->timeline, pipeline->reader.outline, columns, error) &&
           (!pipeline->reader.outline.long_form ||
            pivot_finish(&pipeline->pivot, &pipeline->timeline, error));
}

static bool take_row(void *context, const double *values, struct error *error)
{
    return timeline_row(&((struct pipeline *)context)->timeline, values, error);
}

static bool take_gap(void *context, struct error *error)
{
    (void)error;
    timeline_gap(&((struct pipeline *)context)->timeline);
    return true;
}

static bool take_entry(void *context, const struct table_entry *entry, struct error *error)
{
    return pivot_take(&((struct pipeline *)context)->pivot, entry, error);
}

static bool take_pause(void *context, bool idle, struct error *error)
{
    struct pipeline *pipeline = context;
    const struct sample_reader *samples = pipeline->samples;
    if (pipeline->pivot.tags && !pipeline->waited) {
        pipeline->waited = true;
        print_note("%s: it is in long form, so no row comes before its end",
                   pipeline->timeline.name);
    }
    return timeline_release(&pipeline->timeline, error) &&
           (!idle || !samples->idle || samples->idle(samples->handler.context, error));
}

static void take_progress(void *context, double share)
{
    const struct pipeline *pipeline = context;
    // Reading is the smaller part of the work where rows wait for the end.
    bool waits = pipeline->pivot.tags || pipeline->timeline.newest_first;
    if (pipeline->samples->progress && !waits)
        pipeline->samples->progress(pipeline->samples->handler.context, share);
}

bool samples_read(const struct sample_reader *samples, const struct arguments *arguments,
                  struct error *error)
{
    struct pipeline pipeline = {
        .samples = samples,
        .reader = {.path = samples->path,
                   .names = samples->names,
                   .count = samples->count,
                   .order = samples->order,
                   .stamp = samples->stamp,
                   .handler = {take_columns, take_row, take_gap, NULL, &pipeline, take_entry},
                   .pause = take_pause,
                   .progress = take_progress},
        .pivot = {samples->count, samples->dense, samples->inputs},
        .timeline = {file_label(samples->path), argument_text(arguments, "time-unit"),
                     samples->stamp, samples->period_s, samples->handler,
                     argument_text(arguments, "even") ? NULL : samples->lost},
    };
    struct timeline *timeline = &pipeline.timeline;
    bool read = row_reader_run(&pipeline.reader, arguments, error);
    // The rows above a fault in the file are kept.
    if (!read && !timeline->refused)
        timeline_release(timeline, &(struct error){0});
    read = read && (!timeline->columns || timeline_finish(timeline, error));
    pivot_free(&pipeline.pivot);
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

bool samples_read_all(const char *path, const char *const *names, size_t count,
                      const struct arguments *arguments, msgpack_sbuffer *rows, struct error *error)
{
    struct collection collection = {rows, count};
    const struct sample_reader samples = {path,
                                          names,
                                          count,
                                          TABLE_IN_ORDER,
                                          .handler = {.row = collect, .context = &collection},
                                          .dense = true};
    return samples_read(&samples, arguments, error);
}
