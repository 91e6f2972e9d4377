#include "proto/table/header.h"

#include <math.h>
#include <sys/param.h>

#include "proto/table/names.h"
#include "proto/table/split.h"

enum { HEADER_REACH = 5, UNITS_REACH = 12 };

size_t header_count_matches(const struct table_options *options, const struct span *names,
                            size_t count)
{
    size_t found[2], matches = 0;
    for (size_t i = 0; i < options->count; i++)
        matches +=
            !name_position(options->names[i]) && name_find(options->names[i], names, count, found);
    return matches;
}

static size_t count_value_names(const struct window *window, size_t count)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += roles_is_value_name(window->options, window->cells[i]);
    return found;
}

// Distinct names count, and numbers, units and empty cells do not.
static size_t score_header(const struct window *window, const struct shape *shape, size_t count)
{
    const struct span *cells = window->cells;
    size_t score = 0;
    for (size_t i = 0; i < MIN(count, shape->width); i++) {
        bool repeat = i > 0 && cells[i].length == cells[i - 1].length &&
                      memcmp(cells[i].text, cells[i - 1].text, cells[i].length) == 0;
        if (cells[i].length && !repeat && cell_read(cells[i], '.').kind == CELL_TEXT)
            score += name_looks_like_unit(cells[i]) ? 1 : 4;
    }
    return score ? 2 * score + (count == shape->width) : 0;
}

// The nearest line above the data with the most wanted names, or else the likeliest one close by.
static size_t find_names(const struct window *window, const struct layout *layout)
{
    const struct shape *shape = &layout->shape;
    size_t best = NO_LINE, best_matches = 0, best_score = 0;
    bool close = true;
    for (size_t i = shape->first; i-- > 0;) {
        size_t count = shape_split_header(shape, window->lines[i].text, window->cells);
        size_t matches = layout->long_form
                             ? count_value_names(window, count)
                             : header_count_matches(window->options, window->cells, count);
        size_t score = score_header(window, shape, count);
        close &= shape->first - i <= HEADER_REACH && (score || best == NO_LINE);
        if (matches > best_matches || (close && !best_matches && score && score >= best_score)) {
            best = i;
            best_matches = matches;
            best_score = score;
        }
    }
    return best_matches || window->options->order != TABLE_ALWAYS_ORDER ? best : NO_LINE;
}

// As in "Scale,10,10", which is no row of units.
static bool has_values(const struct window *window, const struct shape *shape, size_t count)
{
    size_t kinds[CELL_KIND_COUNT] = {0};
    for (size_t i = 1; i < MIN(count, shape->width); i++)
        kinds[cell_read(window->cells[i], '.').kind]++;
    return kinds[CELL_NUMBER] > kinds[CELL_TEXT];
}

// The line below the header, or a line above it such as "Y_Unit_Label,V,A".
static size_t find_units(const struct window *window, const struct layout *layout)
{
    const struct shape *shape = &layout->shape;
    size_t below = layout->header + 1;
    if (below < shape->first) {
        size_t count = shape_split_header(shape, window->lines[below].text, window->cells);
        if (score_header(window, shape, count) && !has_values(window, shape, count))
            return below;
    }
    for (size_t i = shape->first; i-- > 0 && shape->first - i <= UNITS_REACH;)
        if (i != layout->header &&
            shape_split_header(shape, window->lines[i].text, window->cells) &&
            (memmem(window->cells[0].text, window->cells[0].length, "Unit", 4) ||
             memmem(window->cells[0].text, window->cells[0].length, "unit", 4)))
            return i;
    return NO_LINE;
}

void header_find(const struct window *window, struct layout *layout)
{
    layout->header = find_names(window, layout);
    layout->units = layout->header == NO_LINE ? NO_LINE : find_units(window, layout);
}

static size_t split_line(const struct window *window, const struct layout *layout, size_t line)
{
    return line == NO_LINE
               ? 0
               : shape_split_header(&layout->shape, window->lines[line].text, window->cells);
}

size_t header_split(const struct window *window, const struct layout *layout)
{
    return split_line(window, layout, layout->header);
}

void header_describe(const struct window *window, const struct layout *layout,
                     struct table_column *columns, size_t count)
{
    size_t cells = header_split(window, layout);
    for (struct table_column *column = columns; column < columns + count; column++)
        if (column->position <= cells)
            layout_name_column(column, window->cells[column->position - 1]);
    cells = split_line(window, layout, layout->units);
    for (struct table_column *column = columns; column < columns + count; column++) {
        if (column->position > cells || (column->position == 1 && layout->units < layout->header))
            continue;
        struct span unit = window->cells[column->position - 1];
        if (unit.length && (*unit.text == '(' || *unit.text == '['))
            unit = name_unit(unit);
        if (cell_read(unit, '.').kind == CELL_TEXT && unit.length < sizeof column->unit / 2)
            name_clean(unit, column->unit, sizeof column->unit);
    }
}

// A label, then whole numbers that rise, with one for each column of numbers.
static bool numbers_channels(const struct shape *shape, const struct span *cells, size_t count)
{
    double first = NAN, last = 0;
    for (size_t i = 1; i < count; i++) {
        if (shape->kinds[i] != CELL_NUMBER)
            continue;
        struct cell cell = cell_read(cells[i], '.');
        if (cell.kind != CELL_NUMBER || cell.mark || cell.value < last)
            return false;
        first = fmin(first, last = cell.value);
    }
    return last > first && cell_read(*cells, '.').kind != CELL_NUMBER;
}

size_t header_find_channel(const struct window *window, const struct layout *layout, size_t number)
{
    for (size_t line = layout->shape.first; line-- > 0;) {
        size_t count = split_line(window, layout, line);
        if (count == 0 || !numbers_channels(&layout->shape, window->cells, count))
            continue;
        for (size_t i = 1; i < count; i++)
            if (cell_read(window->cells[i], '.').value == (double)number)
                return i + 1;
    }
    return 0;
}
