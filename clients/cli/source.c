#include "clients/cli/source.h"

#include <math.h>
#include <string.h>

#include "clients/cli/input/input.h"
#include "clients/cli/pace.h"
#include "clients/cli/print.h"
#include "proto/now.h"

enum {
    NOTICES_SHOWN = 8,
    SHORT_PAUSE_MS = 2,
    LONG_PAUSE_MS = 50,
    PROBLEM_COUNT = TABLE_BAD_CELL + 1
};
// A fast pipe fills the reader's window within this time, and so reads just as a file does.
static const double first_look_s = 0.1;
static const double notice_interval_s = 10;

const struct command_option source_options[] = {
    {"decimal", "MARK", "point or comma, where 1,234 could mean either",
     .choices = table_decimal_names},
    {"dates", "ORDER", "day-first or month-first, where 01/02/2024 could mean either",
     .choices = table_dates_names},
    {"missing", "MARK", "one more mark for a missing value, such as -9999"},
    {"encoding", "NAME", "the file's encoding, such as cp1252 (default: UTF-8)"},
    {"sheet", "NAME", "the sheet, group or variable to read (default: the one with the columns)"},
    {"baud", "RATE", "a serial device's speed (default: as it is set)"},
    {0},
};

struct reading {
    const struct source *source;
    const char *name;
    uint64_t problems[PROBLEM_COUNT], shown, gaps;
    double next_notice_s;
    struct phrase first_preamble;
    bool handler_failed; // so the error is not about the file
};

static bool passed(struct reading *reading, bool well)
{
    reading->handler_failed = !well;
    return well;
}

static bool take_columns(void *context, const struct table_column *columns, struct error *error)
{
    struct reading *reading = context;
    const struct table_handler *handler = &reading->source->handler;
    uint64_t lines = reading->problems[TABLE_PREAMBLE];
    if (lines == 1)
        print_note("%s: skipped %s", reading->name, reading->first_preamble.text);
    else if (lines > 1)
        print_note("%s: skipped %s above the data", reading->name,
                   phrase_counted((double)lines, "line").text);
    return !handler->begin || passed(reading, handler->begin(handler->context, columns, error));
}

static bool take_row(void *context, const double *values, struct error *error)
{
    struct reading *reading = context;
    const struct table_handler *handler = &reading->source->handler;
    return passed(reading, handler->row(handler->context, values, error));
}

static bool take_gap(void *context, struct error *error)
{
    struct reading *reading = context;
    const struct table_handler *handler = &reading->source->handler;
    if (handler->gap && reading->gaps++ == 0)
        print_note("%s: nothing is learnt across text inside the data, unless it starts with #",
                   reading->name);
    return !handler->gap || passed(reading, handler->gap(handler->context, error));
}

// Shows the first few, and then one now and again, for a source that runs for days.
static void take_notice(void *context, const struct table_notice *notice)
{
    struct reading *reading = context;
    bool first = reading->problems[notice->problem]++ == 0;
    struct phrase phrase =
        phrase_format("line %llu: %s", (unsigned long long)notice->line, notice->text);
    if (notice->problem == TABLE_PREAMBLE) {
        if (first)
            reading->first_preamble = phrase;
    } else if (first || reading->shown < NOTICES_SHOWN || now_steady_s() > reading->next_notice_s) {
        reading->shown++;
        reading->next_notice_s = now_steady_s() + notice_interval_s;
        if (notice->problem == TABLE_BAD_CELL)
            print_note("%s: %s; taken as missing", reading->name, phrase.text);
        else
            print_note("%s: skipped %s", reading->name, phrase.text);
    }
}

static void sum_up(const struct reading *reading)
{
    const uint64_t *problems = reading->problems;
    if (problems[TABLE_NOT_DATA] + problems[TABLE_BAD_LINE] + problems[TABLE_BAD_CELL] >
        reading->shown)
        print_note("%s: in all, %s not data, %s unreadable, and %s taken as missing", reading->name,
                   phrase_counted((double)problems[TABLE_NOT_DATA], "line").text,
                   phrase_counted((double)problems[TABLE_BAD_LINE], "line").text,
                   phrase_counted((double)problems[TABLE_BAD_CELL], "cell").text);
}

static bool wait_for_input(struct reading *reading, const struct input *input, struct table *table,
                           double first_byte_s, struct error *error)
{
    const struct source *source = reading->source;
    for (int wait_ms = SHORT_PAUSE_MS; !pace_interrupted(); wait_ms = LONG_PAUSE_MS) {
        if (input_is_live(input) && now_steady_s() > first_byte_s + first_look_s &&
            !table_idle(table, error))
            return false;
        if (input_is_ready(input, wait_ms))
            break;
        if (source->idle && !passed(reading, source->idle(source->handler.context, error)))
            return false;
    }
    return true;
}

static bool pump(struct reading *reading, struct input *input, struct table *table,
                 struct error *error)
{
    const struct source *source = reading->source;
    for (double first_byte_s = INFINITY;; first_byte_s = fmin(first_byte_s, now_steady_s())) {
        struct span piece;
        if (!wait_for_input(reading, input, table, first_byte_s, error))
            return false;
        // Half a line is no sample, so after an interruption the table is not finished.
        if (pace_interrupted())
            return table_idle(table, error);
        if (!input_read(input, &piece, error))
            return false;
        if (!piece.text)
            return table_finish(table, error);
        if (!table_push(table, piece.text, piece.length, error))
            return false;
        if (source->progress)
            source->progress(source->handler.context, input_share(input));
    }
}

static bool read_input(struct reading *reading, struct input *input,
                       const struct arguments *arguments, struct error *error)
{
    const struct table_options options = {
        .names = reading->source->names,
        .count = reading->source->count,
        .order = input_is_serial(input) && reading->source->order ? TABLE_ALWAYS_ORDER
                                                                  : reading->source->order,
        .decimal = input_sheet(input) ? TABLE_DECIMAL_POINT
                                      : (enum table_decimal)argument_choice(arguments, "decimal"),
        .dates = (enum table_dates)argument_choice(arguments, "dates"),
        .missing = argument_text(arguments, "missing"),
        .cut_start = input_is_serial(input),
        .cut_end = input_is_serial(input),
        .patient = true,
        .option_prefix = "--",
    };
    struct table *table = table_new(
        &options, &(struct table_handler){take_columns, take_row, take_gap, take_notice, reading});
    bool read = table ? pump(reading, input, table, error) : error_no_memory(error);
    table_free(table);
    sum_up(reading);
    return read;
}

bool source_read(const struct source *source, const struct arguments *arguments,
                 struct error *error)
{
    struct reading reading = {source,
                              strcmp(source->path, "-") == 0 ? "standard input" : source->path};
    struct input_options options = {.encoding = argument_text(arguments, "encoding"),
                                    .sheet = argument_text(arguments, "sheet"),
                                    .names = source->names,
                                    .count = source->count};
    if (!argument_count(arguments, "baud", 50, 4000000, &options.baud, error))
        return false;
    struct input *input = input_open(source->path, &options, error);
    bool read = input && read_input(&reading, input, arguments, error);
    if (input)
        input_close(input);
    return read || (!reading.handler_failed && error_within(error, "%s", reading.name));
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
    const struct source source = {
        path, names, count, TABLE_IN_ORDER, {.row = collect, .context = &collection}};
    return source_read(&source, arguments, error);
}
