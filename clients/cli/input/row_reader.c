#include "clients/cli/input/row_reader.h"

#include <math.h>
#include <string.h>

#include "clients/cli/base/interrupt.h"
#include "clients/cli/input/text_stream.h"
#include "clients/cli/output/print.h"
#include "proto/base/now.h"

enum {
    NOTICES_SHOWN = 8,
    SHORT_PAUSE_MS = 2,
    LONG_PAUSE_MS = 50,
    PROBLEM_COUNT = TABLE_BAD_CELL + 1
};
// A fast pipe fills the reader's window within this time, and so reads just as a file does.
static const double first_look_s = 0.1;
static const double notice_interval_s = 10, pause_interval_s = 1;

struct reading {
    struct row_reader *reader;
    const char *name;
    struct table *table;
    uint64_t problems[PROBLEM_COUNT], shown, gaps;
    double next_notice_s, first_byte_s, next_pause_s;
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
    const struct table_handler *handler = &reading->reader->handler;
    uint64_t lines = reading->problems[TABLE_PREAMBLE];
    if (lines == 1)
        print_note("%s: skipped %s", reading->name, reading->first_preamble.text);
    else if (lines > 1)
        print_note("%s: skipped %s above the data", reading->name,
                   phrase_counted((double)lines, "line").text);
    reading->reader->outline = table_outline(reading->table);
    return passed(reading, handler->begin(handler->context, columns, error));
}

static bool take_row(void *context, const double *values, struct error *error)
{
    struct reading *reading = context;
    const struct table_handler *handler = &reading->reader->handler;
    return passed(reading, handler->row(handler->context, values, error));
}

static bool take_entry(void *context, const struct table_entry *entry, struct error *error)
{
    struct reading *reading = context;
    const struct table_handler *handler = &reading->reader->handler;
    return passed(reading, handler->entry(handler->context, entry, error));
}

static bool take_gap(void *context, struct error *error)
{
    struct reading *reading = context;
    const struct table_handler *handler = &reading->reader->handler;
    if (handler->gap && reading->gaps++ == 0)
        print_note("%s: nothing is learnt across text inside the data, unless it starts with #",
                   reading->name);
    return !handler->gap || passed(reading, handler->gap(handler->context, error));
}

// Shows the first few, and then one now and again, for a device that runs for days.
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

static bool pause_rows(struct reading *reading, bool idle, struct error *error)
{
    const struct row_reader *reader = reading->reader;
    if (!reader->pause || (!idle && now_steady_s() < reading->next_pause_s))
        return true;
    reading->next_pause_s = now_steady_s() + pause_interval_s;
    return passed(reading, reader->pause(reader->handler.context, idle, error));
}

static bool wait_for_input(struct reading *reading, const struct text_stream *stream,
                           struct error *error)
{
    for (int wait_ms = SHORT_PAUSE_MS; text_stream_is_live(stream) && !interrupt_signal();
         wait_ms = LONG_PAUSE_MS) {
        bool looked = now_steady_s() > reading->first_byte_s + first_look_s;
        if (looked && !table_idle(reading->table, error))
            return false;
        bool ready = text_stream_is_ready(stream, wait_ms);
        if ((looked || isinf(reading->first_byte_s)) && !pause_rows(reading, !ready, error))
            return false;
        if (ready)
            break;
    }
    return true;
}

static bool pump(struct reading *reading, struct text_stream *stream, struct error *error)
{
    const struct row_reader *reader = reading->reader;
    for (;; reading->first_byte_s = fmin(reading->first_byte_s, now_steady_s())) {
        struct span piece;
        if (!wait_for_input(reading, stream, error))
            return false;
        // Half a line is no sample, so after an interruption the table is not finished.
        if (interrupt_signal())
            return table_idle(reading->table, error);
        if (!text_stream_read(stream, &piece, error))
            return false;
        if (!piece.text)
            return table_finish(reading->table, error);
        if (!table_push(reading->table, piece.text, piece.length, error))
            return false;
        if (reader->progress)
            reader->progress(reader->handler.context, text_stream_share(stream));
    }
}

static bool read_input(struct reading *reading, struct text_stream *stream,
                       enum table_decimal decimal, const struct arguments *arguments,
                       struct error *error)
{
    const struct row_reader *reader = reading->reader;
    bool serial = text_stream_is_serial(stream);
    const struct table_options options = {
        .names = reader->names,
        .count = reader->count,
        .order = serial && reader->order ? TABLE_ALWAYS_ORDER : reader->order,
        .decimal = text_stream_sheet(stream) ? TABLE_DECIMAL_POINT : decimal,
        .dates = (enum table_dates)argument_choice(arguments, "dates"),
        .missing = argument_text(arguments, "missing"),
        .cut_start = serial,
        .cut_end = serial,
        .patient = true,
        .option_prefix = "--",
        .stamp = reader->stamp,
        .find_time = true,
        .tag_column = argument_text(arguments, "tag-column"),
        .value_column = argument_text(arguments, "value-column"),
        .direction = (enum table_direction)argument_choice(arguments, "order"),
    };
    // Long form is put in order at its end, which a device never reaches.
    reading->table =
        table_new(&options, &(struct table_handler){take_columns, take_row, take_gap, take_notice,
                                                    reading, serial ? NULL : take_entry});
    bool read = reading->table ? pump(reading, stream, error) : error_no_memory(error);
    table_free(reading->table);
    sum_up(reading);
    return read;
}

bool row_reader_run(struct row_reader *reader, const struct arguments *arguments,
                    struct error *error)
{
    struct reading reading = {reader, file_label(reader->path), .first_byte_s = INFINITY};
    struct format_options options = {
        .encoding = argument_text(arguments, "encoding"),
        .sheet = reader->sheet ? reader->sheet : argument_text(arguments, "sheet"),
        .names = reader->names,
        .count = reader->count,
        .decimal = (enum table_decimal)argument_choice(arguments, "decimal")};
    if (!argument_count(arguments, "baud", 50, 4000000, &options.baud, error))
        return false;
    struct text_stream *stream = text_stream_open(reader->path, &options, error);
    bool read = stream && read_input(&reading, stream, options.decimal, arguments, error);
    if (stream)
        text_stream_close(stream);
    return read || (!reading.handler_failed && error_within(error, "%s", reading.name));
}
