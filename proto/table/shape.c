#include "proto/table/shape.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/table/names.h"
#include "proto/table/split.h"

// A comma may be a decimal mark and a blank may be part of a date, so they come last.
static const char separators[] = {'\t', ';', '|', ',', SPLIT_BLANKS};

enum { SEPARATOR_COUNT = sizeof separators, LONGEST_NUMERIC_PREAMBLE = 2 };

// The longest run of lines that hold numbers, under one separator.
struct body {
    size_t named, start, end, rows, score;
};

bool shape_is_comment(struct span line, char separator)
{
    line = span_trim(line);
    if (!split_comment_mark(line))
        return false;
    const char *stop = memchr(line.text, separator, line.length);
    struct span first = stop ? span_between(line.text, stop) : line;
    return first.length == split_comment_mark(line) || cell_read(first, '.').kind != CELL_MISSING;
}

// In "t (s) y (V)" and "T in K", blanks do not all separate names.
static size_t join_units(struct span *cells, size_t count)
{
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (cells[i].length && (*cells[i].text == '(' || *cells[i].text == '['))
            cells[kept - 1] = span_between(cells[kept - 1].text, span_end(cells[i]));
        else
            cells[kept++] = cells[i];
    }
    return kept;
}

// A date and a time may share one name, which then goes to the time.
static size_t skip_date(const struct shape *shape, struct span *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (shape->kinds[i] == CELL_TIME && shape->kinds[i + 1] == CELL_TIME) {
            memmove(cells + i + 1, cells + i, (count - i) * sizeof *cells);
            cells[i].length = 0;
            return count + 1;
        }
    return count;
}

static struct span without_comment_mark(struct span line)
{
    struct span trimmed = span_trim(line);
    size_t mark = split_comment_mark(trimmed);
    return mark ? span_between(trimmed.text + mark, span_end(line)) : line;
}

size_t shape_split_header(const struct shape *shape, struct span line, struct span *cells)
{
    struct span names = without_comment_mark(line);
    if (shape->separator != SPLIT_BLANKS) {
        size_t count = split_cells(names, shape->separator, cells);
        // A comment mark in a cell of its own may or may not head a column.
        if (names.text != line.text && !cells[0].length && count == shape->width + 1 &&
            split_filled(cells, count) > shape->value_width)
            memmove(cells, cells + 1, --count * sizeof *cells);
        // R leaves out the name of its first column, so fewer names than values are not enough.
        if (count >= shape->value_width && count > 1)
            return count;
    }
    static const char others[] = {SPLIT_BLANKS, SPLIT_WIDE_BLANKS, '\t', ',', ';'};
    for (size_t i = 0; i < sizeof others; i++) {
        size_t count = split_filled(cells, split_cells(names, others[i], cells));
        if (count > shape->width && others[i] == SPLIT_BLANKS)
            count = join_units(cells, count);
        if (count + 1 == shape->width && shape->separator == SPLIT_BLANKS)
            count = skip_date(shape, cells, count);
        if (count == shape->width)
            return count;
    }
    return 0;
}

static bool has_names(const struct table_options *options, const struct span *cells, size_t count)
{
    size_t found[2], named = 0;
    for (size_t i = 0; i < options->count; i++) {
        if (name_position(options->names[i]))
            continue;
        if (!name_find(options->names[i], cells, count, found))
            return false;
        named++;
    }
    return named > 0;
}

static size_t find_names(const struct window *window, char separator)
{
    for (size_t i = 0; i < window->count; i++) {
        struct span line = without_comment_mark(window->lines[i].text);
        size_t count = split_cells(line, separator, window->cells);
        if ((count > 1 || separator == SPLIT_BLANKS) &&
            has_names(window->options, window->cells, count))
            return i;
        if (separator == SPLIT_BLANKS &&
            (count = split_cells(line, SPLIT_WIDE_BLANKS, window->cells)) > 1 &&
            has_names(window->options, window->cells, count))
            return i;
    }
    return NO_LINE;
}

// Digits and no letters, yet no number: a sign of the wrong separator.
static bool is_fragment(struct span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (isalpha((unsigned char)text.text[i]) && (text.text[i] | ' ') != 'e')
            return false;
    return span_has_digit(text);
}

// How much a line looks like a row: 0 for a blank row or a comment, and -1 for text.
static int score_line(const struct window *window, size_t line, char separator, size_t named)
{
    if (shape_is_comment(window->lines[line].text, separator))
        return 0;
    size_t count = split_cells(window->lines[line].text, separator, window->cells);
    size_t kinds[CELL_KIND_COUNT] = {0};
    bool fragments = false, labelled = false;
    for (size_t i = 0; i < count; i++) {
        enum cell_kind kind = cell_read(window->cells[i], '.').kind;
        kinds[kind]++;
        fragments |= kind == CELL_TEXT && is_fragment(window->cells[i]);
        labelled |= kind == CELL_TEXT && i == 0;
    }
    size_t values = kinds[CELL_NUMBER] + kinds[CELL_SWITCH];
    if (values == 0 || (count < 2 && separator != SPLIT_BLANKS))
        return kinds[CELL_TEXT] || values ? -1 : 0;
    // Prose has blanks too, so only a sure header makes rows of mostly words believable.
    bool headed = named != NO_LINE && window->options->count > 1;
    if (separator == SPLIT_BLANKS && !headed && kinds[CELL_TEXT] > values + kinds[CELL_TIME])
        return -1;
    return (labelled ? 1 : 4) * (fragments || (separator == SPLIT_BLANKS && count < 2) ? 1 : 2);
}

static struct body find_body(const struct window *window, char separator, size_t named)
{
    struct body best = {named}, run = {named};
    for (size_t i = named == NO_LINE ? 0 : named + 1; i < window->count; i++) {
        int score = score_line(window, i, separator, named);
        if (score < 0)
            run = (struct body){named};
        if (score <= 0)
            continue;
        run.start = run.rows++ ? run.start : i;
        run.end = i + 1;
        run.score += (size_t)score;
        if (run.score >= best.score)
            best = run;
    }
    return best;
}

// The first separator that does nearly as well as the best. One that finds the names counts double.
static struct body choose_separator(const struct window *window, char *separator)
{
    struct body bodies[SEPARATOR_COUNT];
    size_t best = 0;
    for (size_t i = 0; i < SEPARATOR_COUNT; i++) {
        size_t named = find_names(window, separators[i]);
        bodies[i] = find_body(window, separators[i], named);
        if (named != NO_LINE && bodies[i].rows == 0)
            bodies[i] = find_body(window, separators[i], NO_LINE);
        else if (named != NO_LINE)
            bodies[i].score *= window->options->count > 1 || separators[i] != SPLIT_BLANKS ? 16 : 4;
        best = MAX(best, bodies[i].score);
    }
    size_t chosen = 0;
    while (bodies[chosen].score * 3 < best * 2)
        chosen++;
    *separator = separators[chosen];
    return bodies[chosen];
}

// What the rows of the body hold in one column, and how many of them end there.
struct tally {
    uint32_t kinds[CELL_KIND_COUNT], ends;
};

static enum cell_kind usual_kind(const struct tally *tally)
{
    uint32_t numbers = tally->kinds[CELL_NUMBER] + tally->kinds[CELL_SWITCH];
    uint32_t others = MAX(tally->kinds[CELL_TIME], tally->kinds[CELL_TEXT]);
    if (numbers >= others)
        return numbers || tally->kinds[CELL_MISSING] ? CELL_NUMBER : CELL_EMPTY;
    return others == tally->kinds[CELL_TIME] ? CELL_TIME : CELL_TEXT;
}

static void find_widths(const struct tally *tallies, size_t widest, struct shape *shape)
{
    for (size_t i = 0; i < widest; i++)
        if (shape->width == 0 || tallies[i].ends >= tallies[shape->width - 1].ends)
            shape->width = i + 1;
    shape->most_width = shape->width;
    size_t filled = 0;
    for (size_t i = 0; i < shape->most_width; i++) {
        shape->kinds[i] = (unsigned char)usual_kind(&tallies[i]);
        shape->value_width = shape->kinds[i] == CELL_NUMBER ? i + 1 : shape->value_width;
        filled = shape->kinds[i] != CELL_EMPTY ? i + 1 : filled;
    }
    // Between blanks a missing cell leaves no trace, so there only a note may be left out.
    shape->noted = filled == shape->width && shape->kinds[filled - 1] == CELL_TEXT;
    shape->least_width =
        shape->separator == SPLIT_BLANKS ? shape->width - shape->noted : shape->value_width;
}

static bool profile(const struct window *window, const struct body *body, struct shape *shape)
{
    struct tally *tallies = calloc(TABLE_COLUMN_LIMIT + 1, sizeof *tallies);
    if (!tallies)
        return false;
    size_t widest = 0, leading_labels = 0;
    for (size_t line = body->start; line < body->end; line++) {
        if (score_line(window, line, shape->separator, shape->named) <= 0)
            continue;
        size_t count = split_cells(window->lines[line].text, shape->separator, window->cells);
        for (size_t i = 0; i < count; i++)
            tallies[i].kinds[cell_read(window->cells[i], '.').kind]++;
        leading_labels = tallies->kinds[CELL_EMPTY] ? leading_labels : tallies->kinds[CELL_TEXT];
        tallies[count - 1].ends++;
        widest = MAX(widest, count);
    }
    find_widths(tallies, widest, shape);
    // Settings such as "Offset,0,0" may lead straight into rows that leave their first cell empty.
    if (leading_labels > 1 && leading_labels == tallies[0].kinds[CELL_TEXT] &&
        tallies[0].kinds[CELL_EMPTY] && tallies[1].kinds[CELL_EMPTY] < shape->rows / 2 &&
        shape->kinds[1] == CELL_NUMBER)
        shape->kinds[0] = CELL_EMPTY;
    free(tallies);
    return true;
}

struct fit shape_fit(const struct shape *shape, const struct span *cells, size_t count)
{
    bool narrow = split_filled(cells, count) <= shape->most_width ||
                  (shape->noted && cell_read(cells[shape->width - 1], '.').kind == CELL_TEXT);
    struct fit fit = {.sized = count >= shape->least_width && narrow};
    for (size_t i = 0; i < MIN(count, shape->noted ? shape->width : count); i++) {
        enum cell_kind kind = cell_read(cells[i], '.').kind, usual = shape->kinds[i];
        kind = kind == CELL_SWITCH ? CELL_NUMBER : kind;
        if (kind == CELL_EMPTY || usual == CELL_TEXT)
            continue;
        if (kind == CELL_MISSING && span_end(cells[i])[-1] == '-')
            fit.dashes++;
        else if (kind == usual || kind == CELL_MISSING)
            fit.values++;
        else if (kind == CELL_TEXT && usual != CELL_EMPTY)
            fit.words++;
        else
            fit.strays++;
        fit.labelled |= i == 0 && kind == CELL_TEXT && !span_has_digit(cells[i]);
    }
    return fit;
}

static struct fit fit_line(const struct window *window, const struct shape *shape, size_t line)
{
    struct span text = window->lines[line].text;
    if (shape_is_comment(text, shape->separator))
        return (struct fit){0};
    struct fit fit =
        shape_fit(shape, window->cells, split_cells(text, shape->separator, window->cells));
    // A row of units may hold marks such as "NA".
    fit.values =
        fit.words && score_line(window, line, shape->separator, shape->named) < 0 ? 0 : fit.values;
    return fit;
}

static bool is_clean(struct fit fit)
{
    return fit.sized && fit.values && !fit.words && !fit.strays;
}

static bool is_heading(struct fit fit)
{
    return fit.words && !fit.values;
}

// Settings above the header can look like rows: a few like "2,1000", and any number like "Gain,10"
// if the rows start with text too.
static size_t skip_settings(const struct window *window, const struct shape *shape)
{
    size_t most = shape->kinds[0] == CELL_TEXT ? shape->rows : LONGEST_NUMERIC_PREAMBLE;
    for (size_t i = 0, rows = 0; i + 1 < shape->body_end && rows <= most; i++) {
        struct fit fit = fit_line(window, shape, i);
        if (is_heading(fit) && fit.sized && fit.words > (shape->kinds[0] != CELL_TEXT))
            return i;
        rows += is_clean(fit);
    }
    return 0;
}

static size_t find_first_row(const struct window *window, const struct shape *shape, size_t body)
{
    size_t top = shape->named != NO_LINE ? shape->named + 1 : skip_settings(window, shape);
    size_t first = top;
    while (first < shape->body_end && !is_clean(fit_line(window, shape, first)))
        first++;
    first = first < shape->body_end ? first : body;
    // Damaged rows just above belong to the data, but for one that serves as the header.
    for (; first > top; first--) {
        struct fit fit = fit_line(window, shape, first - 1);
        bool headed = shape->named != NO_LINE ||
                      (first >= 2 && is_heading(fit_line(window, shape, first - 2)));
        if (!fit.values || fit.labelled || ((fit.words || !fit.sized) && !headed))
            break;
    }
    return first;
}

bool shape_find(const struct window *window, struct shape *shape)
{
    *shape = (struct shape){0};
    struct body body = choose_separator(window, &shape->separator);
    shape->named = body.named;
    shape->body_end = body.end;
    shape->rows = body.rows;
    if (body.rows == 0)
        return true;
    if (!profile(window, &body, shape))
        return false;
    shape->first = find_first_row(window, shape, body.start);
    return true;
}
