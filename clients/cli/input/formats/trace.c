#include "clients/cli/input/formats/trace.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/base/number.h"
#include "proto/table/names.h"
#include "proto/table/times.h"

enum { BLOCK_VALUES = 1 << 19, HEADING_SIZE = SHEET_NAME_SIZE + TRACE_UNIT_SIZE + 4 };

// By how many samples `trace` starts later.
static double lag(const struct trace *trace, const struct trace *first)
{
    double samples = (trace->start_s - first->start_s) / first->increment_s;
    return trace->increment_s && isfinite(samples) ? round(samples) : 0;
}

static bool lines_up(const struct trace *trace, const struct trace *first)
{
    if (strcmp(trace->group, first->group) != 0)
        return false;
    if (trace->increment_s && first->increment_s)
        return fabs(trace->increment_s / first->increment_s - 1) < 1e-9 &&
               lag(trace, first) < (double)first->length &&
               -lag(trace, first) < (double)trace->length;
    uint64_t ahead = MAX(trace->length, first->length) - MIN(trace->length, first->length);
    return ahead <= (trace->batch == first->batch ? trace->batch : 0);
}

bool trace_add(struct trace_list *list, struct binary_file *binary, const struct trace *trace,
               struct error *error)
{
    if (list->count == TRACE_LIMIT)
        return error_set(error, ERROR_LIMIT, "it holds over %d columns", TRACE_LIMIT);
    if (list->count == list->room) {
        struct trace *all = reallocarray(list->all, 2 * list->room + 16, sizeof *all);
        if (!all)
            return error_no_memory(error);
        list->all = all;
        list->room = 2 * list->room + 16;
    }
    size_t sheet = 0;
    while (sheet < binary->count && !lines_up(trace, &list->all[list->first_of[sheet]]))
        sheet++;
    bool new = sheet == binary->count;
    if (new && !binary_add_sheet(binary, trace->group, error))
        return false;
    // A waveform says more than a plain column of what lines up with it.
    if (new || (trace->increment_s && !list->all[list->first_of[sheet]].increment_s))
        list->first_of[sheet] = list->count;
    list->all[list->count] = *trace;
    list->all[list->count++].sheet = sheet;
    return true;
}

struct plan {
    struct trace *columns[TABLE_COLUMN_LIMIT];
    size_t count, block_rows;
    uint64_t rows;
    const struct trace *clock; // whose timing is the first column, or NULL
};

// A name such as 2 is kept from being read as a number.
static struct span heading(const struct trace *trace, char text[HEADING_SIZE])
{
    bool numeral = number_parse(trace->name, strlen(trace->name), '.', &(double){0});
    int length = *trace->unit || numeral
                     ? sprintf(text, "%s [%s]", trace->name, *trace->unit ? trace->unit : "-")
                     : sprintf(text, "%s", trace->name);
    return (struct span){text, (size_t)length};
}

static bool is_named(const struct trace *trace, const char *typed)
{
    char text[HEADING_SIZE];
    return sheet_name_matches(typed, heading(trace, text));
}

static bool gather(struct plan *plan, struct trace_list *list, size_t index, struct error *error)
{
    const struct trace *first = &list->all[list->first_of[index]];
    double earliest = 0;
    plan->clock = first->increment_s ? first : NULL;
    for (struct trace *trace = list->all; trace < list->all + list->count; trace++) {
        if (trace->sheet != index)
            continue;
        if (plan->count == TABLE_COLUMN_LIMIT - 1)
            return error_set(error, ERROR_LIMIT, "it has a table of %d columns or more",
                             TABLE_COLUMN_LIMIT);
        plan->columns[plan->count++] = trace;
        earliest = fmin(earliest, lag(trace, first));
        if (is_named(trace, "time"))
            plan->clock = NULL;
    }
    for (size_t i = 0; i < plan->count; i++) {
        struct trace *trace = plan->columns[i];
        trace->first_row = (uint64_t)(lag(trace, first) - earliest);
        plan->rows = MAX(plan->rows, trace->first_row + trace->length);
    }
    plan->block_rows = MIN(plan->rows, BLOCK_VALUES / MAX(plan->count, 1));
    return true;
}

static bool could_be_time(const struct trace *trace)
{
    return trace->kind != TRACE_NUMBERS || times_is_name(span_of(trace->name));
}

// Drops the columns that nobody asked for, unless one is asked for by position or is not there.
static bool narrow(struct plan *plan, const struct format_options *options, struct error *error)
{
    bool all = !options->count;
    for (size_t n = 0; n < options->count; n++) {
        const char *typed = options->names[n];
        size_t position = name_position(typed);
        bool found = plan->clock && sheet_name_matches(typed, (struct span){"time", 4});
        for (size_t i = 0; i < plan->count; i++) {
            struct trace *trace = plan->columns[i];
            if (!is_named(trace, typed) && position != i + 1 + !!plan->clock)
                continue;
            if (trace->flaw)
                return error_set(error, ERROR_INVALID, "\"%s\" %s, which is not read",
                                 name_clean((struct span){trace->name, strlen(trace->name)},
                                            (char[NAME_QUOTE_SIZE]){0}, NAME_QUOTE_SIZE),
                                 trace->flaw);
            found = trace->needed = true;
        }
        all |= position || !found;
    }
    size_t kept = 0;
    for (size_t i = 0; i < plan->count; i++) {
        struct trace *trace = plan->columns[i];
        if (all || i == 0 || trace->needed || could_be_time(trace)) {
            trace->needed = !trace->flaw;
            plan->columns[kept++] = trace;
        }
    }
    plan->count = kept;
    return true;
}

static bool write_header(const struct plan *plan, struct sheet *sheet, struct error *error)
{
    char text[HEADING_SIZE];
    if (plan->clock)
        sheet_put_text(sheet, 0, (struct span){"time [s]", 8});
    for (size_t i = 0; i < plan->count; i++)
        sheet_put_text(sheet, i + !!plan->clock, heading(plan->columns[i], text));
    return sheet_end_row(sheet, error);
}

// Dividing by a whole rate gives 0.3, where multiplying would give 0.30000000000000004.
static double time_of(const struct trace *clock, uint64_t row)
{
    double samples = (double)row - (double)clock->first_row, rate = 1 / clock->increment_s;
    return clock->offset_s + (rate == round(rate) ? samples / rate : samples * clock->increment_s);
}

static bool read_block(const struct plan *plan, const struct trace_reader *reader,
                       struct binary_file *binary, uint64_t row, double *values,
                       struct error *error)
{
    for (size_t i = 0; i < plan->count; i++, values += plan->block_rows) {
        const struct trace *trace = plan->columns[i];
        uint64_t from = MAX(row, trace->first_row);
        uint64_t to = MIN(row + plan->block_rows, trace->first_row + trace->length);
        for (size_t j = 0; j < plan->block_rows; j++)
            values[j] = NAN;
        if (trace->needed && from < to &&
            !reader->read(binary, trace, from - trace->first_row, to - from, values + (from - row),
                          error))
            return false;
    }
    return true;
}

static bool write_row(const struct plan *plan, const struct trace_reader *reader,
                      struct binary_file *binary, const double *values, struct sheet *sheet,
                      struct error *error)
{
    for (size_t i = 0, column = !!plan->clock; i < plan->count; i++, column++) {
        double value = values[i * plan->block_rows];
        struct span text;
        if (plan->columns[i]->kind == TRACE_NUMBERS || isnan(value))
            sheet_put_number(sheet, column, value);
        else if (plan->columns[i]->kind == TRACE_MOMENTS)
            sheet_put_moment(sheet, column, value, MOMENT_DATE | MOMENT_CLOCK);
        else if (reader->text(binary, value, &text, error))
            sheet_put_text(sheet, column, text);
        else
            return false;
    }
    return sheet_end_row(sheet, error);
}

bool trace_write(struct trace_list *list, const struct trace_reader *reader,
                 struct binary_file *binary, size_t index, struct sheet *sheet, struct error *error)
{
    struct plan plan = {0};
    if (!gather(&plan, list, index, error))
        return false;
    if (sheet_is_preview(sheet))
        return write_header(&plan, sheet, error);
    if (!narrow(&plan, binary->options, error) || !write_header(&plan, sheet, error) ||
        (reader->prepare && !reader->prepare(binary, error)))
        return false;
    double *values = calloc(plan.block_rows * plan.count + 1, sizeof *values);
    bool written = values || error_no_memory(error);
    for (uint64_t row = 0, at = 0; written && row < plan.rows; row++, at++) {
        at = at < plan.block_rows ? at : 0;
        if (plan.clock)
            sheet_put_number(sheet, 0, time_of(plan.clock, row));
        written = (at || read_block(&plan, reader, binary, row, values, error)) &&
                  write_row(&plan, reader, binary, values + at, sheet, error);
    }
    free(values);
    return written;
}
