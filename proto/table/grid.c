#include "proto/table/grid.h"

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

bool grid_is_comment(struct span line, char separator)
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
static size_t skip_date(const struct grid *grid, struct span *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (grid->kinds[i] == CELL_TIME && grid->kinds[i + 1] == CELL_TIME) {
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

size_t grid_split_header(const struct grid *grid, struct span line, struct span *cells)
{
    struct span names = without_comment_mark(line);
    if (grid->separator != SPLIT_BLANKS) {
        size_t count = split_cells(names, grid->separator, cells);
        // A comment mark in a cell of its own may or may not head a column.
        if (names.text != line.text && !cells[0].length && count == grid->width + 1 &&
            split_filled(cells, count) > grid->value_width)
            memmove(cells, cells + 1, --count * sizeof *cells);
        // R leaves out the name of its first column, so fewer names than values are not enough.
        if (count >= grid->value_width && count > 1)
            return count;
    }
    static const char others[] = {SPLIT_BLANKS, SPLIT_WIDE_BLANKS, '\t', ',', ';'};
    for (size_t i = 0; i < sizeof others; i++) {
        size_t count = split_filled(cells, split_cells(names, others[i], cells));
        if (count > grid->width && others[i] == SPLIT_BLANKS)
            count = join_units(cells, count);
        if (count + 1 == grid->width && grid->separator == SPLIT_BLANKS)
            count = skip_date(grid, cells, count);
        if (count == grid->width)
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

static size_t find_names(const struct preview *preview, char separator)
{
    for (size_t i = 0; i < preview->count; i++) {
        struct span line = without_comment_mark(preview->lines[i].text);
        size_t count = split_cells(line, separator, preview->cells);
        if ((count > 1 || separator == SPLIT_BLANKS) &&
            has_names(preview->options, preview->cells, count))
            return i;
        if (separator == SPLIT_BLANKS &&
            (count = split_cells(line, SPLIT_WIDE_BLANKS, preview->cells)) > 1 &&
            has_names(preview->options, preview->cells, count))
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
static int score_line(const struct preview *preview, size_t line, char separator, size_t named)
{
    if (grid_is_comment(preview->lines[line].text, separator))
        return 0;
    size_t count = split_cells(preview->lines[line].text, separator, preview->cells);
    size_t kinds[CELL_KIND_COUNT] = {0};
    bool fragments = false, labelled = false;
    for (size_t i = 0; i < count; i++) {
        enum cell_kind kind = cell_read(preview->cells[i], '.').kind;
        kinds[kind]++;
        fragments |= kind == CELL_TEXT && is_fragment(preview->cells[i]);
        labelled |= kind == CELL_TEXT && i == 0;
    }
    size_t values = kinds[CELL_NUMBER] + kinds[CELL_SWITCH];
    if (values == 0 || (count < 2 && separator != SPLIT_BLANKS))
        return kinds[CELL_TEXT] || values ? -1 : 0;
    // Prose has blanks too, so only a sure header makes rows of mostly words believable.
    bool headed = named != NO_LINE && preview->options->count > 1;
    if (separator == SPLIT_BLANKS && !headed && kinds[CELL_TEXT] > values + kinds[CELL_TIME])
        return -1;
    return (labelled ? 1 : 4) * (fragments || (separator == SPLIT_BLANKS && count < 2) ? 1 : 2);
}

static struct body find_body(const struct preview *preview, char separator, size_t named)
{
    struct body best = {named}, run = {named};
    for (size_t i = named == NO_LINE ? 0 : named + 1; i < preview->count; i++) {
        int score = score_line(preview, i, separator, named);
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
static struct body choose_separator(const struct preview *preview, char *separator)
{
    struct body bodies[SEPARATOR_COUNT];
    size_t best = 0;
    for (size_t i = 0; i < SEPARATOR_COUNT; i++) {
        size_t named = find_names(preview, separators[i]);
        bodies[i] = find_body(preview, separators[i], named);
        if (named != NO_LINE && bodies[i].rows == 0)
            bodies[i] = find_body(preview, separators[i], NO_LINE);
        else if (named != NO_LINE)
            bodies[i].score *=
                preview->options->count > 1 || separators[i] != SPLIT_BLANKS ? 16 : 4;
        best = MAX(best, bodies[i].score);
    }
    size_t chosen = 0;
    while (bodies[chosen].score * 3 < best * 2)
        chosen++;
    *separator = separators[chosen];
    return bodies[chosen];
}

// What the rows of the body hold in one column, and how many of them end there.
struct kind_counts {
    uint32_t kinds[CELL_KIND_COUNT], ends;
};

static enum cell_kind usual_kind(const struct kind_counts *counts)
{
    uint32_t numbers = counts->kinds[CELL_NUMBER] + counts->kinds[CELL_SWITCH];
    uint32_t others = MAX(counts->kinds[CELL_TIME], counts->kinds[CELL_TEXT]);
    if (numbers >= others)
        return numbers || counts->kinds[CELL_MISSING] ? CELL_NUMBER : CELL_EMPTY;
    return others == counts->kinds[CELL_TIME] ? CELL_TIME : CELL_TEXT;
}

static void find_widths(const struct kind_counts *columns, size_t widest, struct grid *grid)
{
    for (size_t i = 0; i < widest; i++)
        if (grid->width == 0 || columns[i].ends >= columns[grid->width - 1].ends)
            grid->width = i + 1;
    grid->most_width = grid->width;
    size_t filled = 0;
    for (size_t i = 0; i < grid->most_width; i++) {
        grid->kinds[i] = (unsigned char)usual_kind(&columns[i]);
        grid->value_width = grid->kinds[i] == CELL_NUMBER ? i + 1 : grid->value_width;
        filled = grid->kinds[i] != CELL_EMPTY ? i + 1 : filled;
    }
    // Between blanks a missing cell leaves no trace, so there only a note may be left out.
    grid->ends_in_text = filled == grid->width && grid->kinds[filled - 1] == CELL_TEXT;
    grid->least_width =
        grid->separator == SPLIT_BLANKS ? grid->width - grid->ends_in_text : grid->value_width;
}

static bool find_kinds(const struct preview *preview, const struct body *body, struct grid *grid)
{
    struct kind_counts *columns = calloc(TABLE_COLUMN_LIMIT + 1, sizeof *columns);
    if (!columns)
        return false;
    size_t widest = 0, leading_labels = 0;
    for (size_t line = body->start; line < body->end; line++) {
        if (score_line(preview, line, grid->separator, grid->named) <= 0)
            continue;
        size_t count = split_cells(preview->lines[line].text, grid->separator, preview->cells);
        for (size_t i = 0; i < count; i++)
            columns[i].kinds[cell_read(preview->cells[i], '.').kind]++;
        leading_labels = columns->kinds[CELL_EMPTY] ? leading_labels : columns->kinds[CELL_TEXT];
        columns[count - 1].ends++;
        widest = MAX(widest, count);
    }
    find_widths(columns, widest, grid);
    // Settings such as "Offset,0,0" may lead straight into rows that leave their first cell empty.
    if (leading_labels > 1 && leading_labels == columns[0].kinds[CELL_TEXT] &&
        columns[0].kinds[CELL_EMPTY] && columns[1].kinds[CELL_EMPTY] < grid->rows / 2 &&
        grid->kinds[1] == CELL_NUMBER)
        grid->kinds[0] = CELL_EMPTY;
    free(columns);
    return true;
}

struct grid_match grid_match(const struct grid *grid, const struct span *cells, size_t count)
{
    bool narrow = split_filled(cells, count) <= grid->most_width ||
                  (grid->ends_in_text && cell_read(cells[grid->width - 1], '.').kind == CELL_TEXT);
    struct grid_match match = {.right_width = count >= grid->least_width && narrow};
    for (size_t i = 0; i < MIN(count, grid->ends_in_text ? grid->width : count); i++) {
        enum cell_kind kind = cell_read(cells[i], '.').kind, usual = grid->kinds[i];
        kind = kind == CELL_SWITCH ? CELL_NUMBER : kind;
        if (kind == CELL_EMPTY || usual == CELL_TEXT)
            continue;
        if (kind == CELL_MISSING && span_end(cells[i])[-1] == '-')
            match.dashes++;
        else if (kind == usual || kind == CELL_MISSING)
            match.values++;
        else if (kind == CELL_TEXT && usual != CELL_EMPTY)
            match.words++;
        else
            match.strays++;
        match.labelled |= i == 0 && kind == CELL_TEXT && !span_has_digit(cells[i]);
    }
    return match;
}

static struct grid_match match_line(const struct preview *preview, const struct grid *grid,
                                    size_t line)
{
    struct span text = preview->lines[line].text;
    if (grid_is_comment(text, grid->separator))
        return (struct grid_match){0};
    struct grid_match match =
        grid_match(grid, preview->cells, split_cells(text, grid->separator, preview->cells));
    // A row of units may hold marks such as "NA".
    match.values = match.words && score_line(preview, line, grid->separator, grid->named) < 0
                       ? 0
                       : match.values;
    return match;
}

static bool is_clean(struct grid_match match)
{
    return match.right_width && match.values && !match.words && !match.strays;
}

static bool is_heading(struct grid_match match)
{
    return match.words && !match.values;
}

// Settings above the header can look like rows: a few like "2,1000", and any number like "Gain,10"
// if the rows start with text too.
static size_t skip_settings(const struct preview *preview, const struct grid *grid)
{
    size_t most = grid->kinds[0] == CELL_TEXT ? grid->rows : LONGEST_NUMERIC_PREAMBLE;
    for (size_t i = 0, rows = 0; i + 1 < grid->body_end && rows <= most; i++) {
        struct grid_match match = match_line(preview, grid, i);
        if (is_heading(match) && match.right_width && match.words > (grid->kinds[0] != CELL_TEXT))
            return i;
        rows += is_clean(match);
    }
    return 0;
}

static size_t find_first_row(const struct preview *preview, const struct grid *grid, size_t body)
{
    size_t top = grid->named != NO_LINE ? grid->named + 1 : skip_settings(preview, grid);
    size_t first = top;
    while (first < grid->body_end && !is_clean(match_line(preview, grid, first)))
        first++;
    first = first < grid->body_end ? first : body;
    // Damaged rows just above belong to the data, but for one that serves as the header.
    for (; first > top; first--) {
        struct grid_match match = match_line(preview, grid, first - 1);
        bool headed = grid->named != NO_LINE ||
                      (first >= 2 && is_heading(match_line(preview, grid, first - 2)));
        if (!match.values || match.labelled || ((match.words || !match.right_width) && !headed))
            break;
    }
    return first;
}

bool grid_find(const struct preview *preview, struct grid *grid)
{
    *grid = (struct grid){0};
    struct body body = choose_separator(preview, &grid->separator);
    grid->named = body.named;
    grid->body_end = body.end;
    grid->rows = body.rows;
    if (body.rows == 0)
        return true;
    if (!find_kinds(preview, &body, grid))
        return false;
    grid->first = find_first_row(preview, grid, body.start);
    return true;
}
