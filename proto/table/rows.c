#include "proto/table/rows.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "proto/base/number.h"
#include "proto/table/footer.h"
#include "proto/table/names.h"
#include "proto/table/split.h"

static void report(const struct rows *rows, enum table_problem problem, uint64_t line,
                   const char *text)
{
    if (rows->handler->notice)
        rows->handler->notice(rows->handler->context, &(struct table_notice){problem, line, text});
}

void rows_report(const struct rows *rows, enum table_problem problem, const struct line *line,
                 const char *reason)
{
    char quoted[NAME_QUOTE_SIZE], text[ERROR_TEXT_SIZE];
    snprintf(text, sizeof text, "\"%s\" %s", name_clean(line->text, quoted, sizeof quoted), reason);
    report(rows, problem, line->number, text);
}

static double refuse_cell(const struct rows *rows, size_t column, struct line cell, const char *why)
{
    const struct column_format *format = &rows->layout->formats[column];
    char reason[ERROR_TEXT_SIZE / 2];
    snprintf(reason, sizeof reason, "in column %s %s", format->label, why);
    if (!format->optional)
        rows_report(rows, TABLE_BAD_CELL, &cell, reason);
    return NAN;
}

static double convert_slowly(const struct rows *rows, size_t column, struct line text)
{
    struct column_format *format = &rows->layout->formats[column];
    bool time = rows->layout->columns[column].time;
    double seconds = NAN;
    if (time && text.text.length && moment_read(&format->datetimes, text.text, &seconds))
        return seconds;
    struct cell cell = cell_read(text.text, format->mark);
    if (cell.kind <= CELL_MISSING ||
        (rows->options->missing && span_equals(text.text, span_of(rows->options->missing))))
        return NAN;
    if (time)
        return refuse_cell(rows, column, text, "is not a time like those above it");
    if (cell.kind > CELL_NUMBER)
        return refuse_cell(rows, column, text, "is not a number");
    if (cell.unit.length && !span_equals(cell.unit, span_of(format->unit)))
        return refuse_cell(rows, column, text, "does not have the unit of the values above it");
    if (cell.mark && !cell.ambiguous && !format->mark_known)
        format->mark = cell.mark;
    if (cell.ambiguous && !format->mark_known && cell.mark != format->mark)
        return refuse_cell(rows, column, text, "may have a decimal mark or a thousands mark");
    return cell.value;
}

double rows_convert(const struct rows *rows, size_t column, size_t count, uint64_t line)
{
    const struct table_layout *layout = rows->layout;
    struct column_format *format = &layout->formats[column];
    size_t at = layout_place(layout, column) - 1;
    if (at >= count || layout->columns[column].text)
        return NAN;
    if (format->date_position && format->date_position <= count)
        datetime_set_date(&format->datetimes, rows->cells[format->date_position - 1]);
    struct span text = rows->cells[at];
    double value = NAN;
    if (layout->columns[column].time || !number_parse(text.text, text.length, format->mark, &value))
        value = convert_slowly(rows, column, (struct line){text, line});
    // SCPI instruments write 9.9e37 for infinity and 9.91e37 for NaN.
    bool overload = fabs(value) >= 9.9e37 && fabs(value) <= 9.91e37;
    return value == rows->missing || overload ? NAN : value;
}

// Passes on the lines that waited for data to follow, then the row.
static bool deliver(struct rows *rows, struct error *error)
{
    const struct table_handler *handler = rows->handler;
    for (; rows->waiting > 0; rows->waiting--)
        if (!handler->row(handler->context, rows->unknowns, error))
            return false;
    if (rows->interrupted && rows->started && handler->gap &&
        !handler->gap(handler->context, error))
        return false;
    rows->started = true;
    rows->interrupted = rows->restarted = false;
    rows->first_empty_line = 0;
    return handler->row(handler->context, rows->values, error);
}

static bool skip_damaged(struct rows *rows, const struct line *line, const char *reason)
{
    rows->waiting++;
    rows_report(rows, TABLE_BAD_LINE, line, reason);
    return true;
}

static bool skip_text(struct rows *rows, const struct line *line)
{
    rows->interrupted = true;
    rows_report(rows, TABLE_NOT_DATA, line, "is not data");
    return true;
}

static bool skip_comment(const struct rows *rows, const struct line *line)
{
    rows_report(rows, TABLE_NOT_DATA, line, "is a comment");
    return true;
}

static bool take_cells(struct rows *rows, const struct line *line, size_t count,
                       struct error *error)
{
    const struct table_layout *layout = rows->layout;
    if (!layout->pairs && footer_matches(layout, rows->cells, count, rows->label,
                                         !rows->waiting && !rows->interrupted))
        return skip_damaged(rows, line, "sums up other rows");
    for (size_t i = 0; i <= layout->count; i++)
        rows->values[i] = rows_convert(rows, i, count, line->number);
    rows->values[layout->count] = rows->values[layout->time];
    return deliver(rows, error);
}

static bool take_pairs(struct rows *rows, const struct line *line, struct error *error)
{
    if (grid_is_comment(line->text, ','))
        return skip_comment(rows, line);
    size_t picked = layout_pick_pairs(rows->layout, line->text, rows->cells);
    if (picked == 0)
        return skip_text(rows, line);
    if (picked == SIZE_MAX)
        return skip_damaged(rows, line, "has one label twice");
    return take_cells(rows, line, rows->layout->count, error);
}

// A logger that was set up anew may go on in the same file, with its columns in other places.
static bool check_new_header(const struct rows *rows, const struct line *line, size_t count,
                             struct error *error)
{
    const struct table_layout *layout = rows->layout;
    const struct table_column *moved = NULL;
    for (size_t i = 0, found[2]; i < layout->count; i++) {
        const struct table_column *column = &layout->columns[i];
        if (!*column->name || name_find(column->name, rows->cells, count, found) != 1)
            return true;
        bool stays =
            found[0] + 1 == column->position || found[0] + 1 == layout->formats[i].date_position;
        moved = stays ? moved : column;
    }
    return !moved ||
           error_set(error, ERROR_INVALID,
                     "line %llu: a new header moves \"%s\" to another column; split the file there",
                     (unsigned long long)line->number, moved->name);
}

// A line that does not plainly start like a row, or has the wrong width.
static bool take_unusual(struct rows *rows, const struct line *line, size_t count,
                         struct error *error)
{
    const struct grid *grid = &rows->layout->grid;
    if (span_equals(line->text, rows->header)) {
        // What stands around a new header is its preamble, not samples.
        rows->waiting = 0;
        rows->restarted = true;
        return skip_text(rows, line);
    }
    if (grid_is_comment(line->text, grid->separator))
        return skip_comment(rows, line);
    if (split_filled(rows->cells, count) == 0) {
        rows->waiting += !rows->restarted;
        rows->first_empty_line = rows->first_empty_line ? rows->first_empty_line : line->number;
        return true;
    }
    struct grid_match match = grid_match(grid, rows->cells, count);
    if (!match.values && count >= grid->width && !check_new_header(rows, line, count, error))
        return false;
    bool valued = match.values || (match.dashes && !match.words && !rows->restarted);
    if (match.right_width && valued && !match.labelled && !(rows->restarted && match.words))
        return take_cells(rows, line, count, error);
    bool numeric = match.values || cell_read(rows->cells[0], '.').kind == CELL_NUMBER ||
                   (span_has_digit(rows->cells[0]) && count == 1 &&
                    strchr("+-.0123456789", *rows->cells[0].text));
    if (rows->restarted || (!match.right_width && (match.labelled || !numeric)))
        return skip_text(rows, line);
    char reason[NAME_QUOTE_SIZE] = "is not a row of numbers";
    if (!match.right_width)
        snprintf(reason, sizeof reason, "has %zu value%s, not %zu", count, count == 1 ? "" : "s",
                 grid->width);
    return skip_damaged(rows, line, reason);
}

// Judged by first characters alone, so that columns that are not in use cost almost nothing.
static bool starts_like_row(const struct grid *grid, const struct span *cells, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (grid->kinds[i] == CELL_TEXT || (grid->kinds[i] == CELL_EMPTY && !cells[i].length))
            continue;
        const char *at = cells[i].text, *end = span_end(cells[i]);
        at += at < end && *at == '-';
        return at < end && is_digit(*at) && (i == 0 || !split_comment_mark(cells[0]));
    }
    return false;
}

bool rows_take(struct rows *rows, const struct line *line, struct error *error)
{
    const struct grid *grid = &rows->layout->grid;
    if (line->too_long)
        return skip_damaged(rows, line, "is too long");
    if (rows->layout->pairs)
        return span_trim(line->text).length == 0 || take_pairs(rows, line, error);
    size_t count = split_cells(line->text, grid->separator, rows->cells);
    if (count == 1 && span_trim(line->text).length == 0)
        return true;
    if (count >= grid->least_width && split_filled(rows->cells, count) <= grid->most_width &&
        starts_like_row(grid, rows->cells, count))
        return take_cells(rows, line, count, error);
    return take_unusual(rows, line, count, error);
}

void rows_finish(const struct rows *rows)
{
    if (rows->first_empty_line)
        report(rows, TABLE_NOT_DATA, rows->first_empty_line, "the rows from here on are empty");
}
