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

static size_t count_value_names(const struct preview *preview, size_t count)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += roles_is_value_name(preview->options, preview->cells[i]);
    return found;
}

// Distinct names count, and numbers, units and empty cells do not.
static size_t score_header(const struct preview *preview, const struct grid *grid, size_t count)
{
    const struct span *cells = preview->cells;
    size_t score = 0;
    for (size_t i = 0; i < MIN(count, grid->width); i++) {
        bool repeat = i > 0 && span_equals(cells[i], cells[i - 1]);
        if (cells[i].length && !repeat && cell_read(cells[i], '.').kind == CELL_TEXT)
            score += name_looks_like_unit(cells[i]) ? 1 : 4;
    }
    return score ? 2 * score + (count == grid->width) : 0;
}

// The nearest line above the data with the most wanted names, or else the likeliest one close by.
static size_t find_names(const struct preview *preview, const struct table_layout *layout)
{
    const struct grid *grid = &layout->grid;
    size_t best = NO_LINE, best_matches = 0, best_score = 0;
    bool close = true;
    for (size_t i = grid->first; i-- > 0;) {
        size_t count = grid_split_header(grid, preview->lines[i].text, preview->cells);
        size_t matches = layout->long_form
                             ? count_value_names(preview, count)
                             : header_count_matches(preview->options, preview->cells, count);
        size_t score = score_header(preview, grid, count);
        close &= grid->first - i <= HEADER_REACH && (score || best == NO_LINE);
        if (matches > best_matches || (close && !best_matches && score && score >= best_score)) {
            best = i;
            best_matches = matches;
            best_score = score;
        }
    }
    return best_matches || preview->options->order != TABLE_ALWAYS_ORDER ? best : NO_LINE;
}

// As in "Scale,10,10", which is no row of units.
static bool has_values(const struct preview *preview, const struct grid *grid, size_t count)
{
    size_t kinds[CELL_KIND_COUNT] = {0};
    for (size_t i = 1; i < MIN(count, grid->width); i++)
        kinds[cell_read(preview->cells[i], '.').kind]++;
    return kinds[CELL_NUMBER] > kinds[CELL_TEXT];
}

// The line below the header, or a line above it such as "Y_Unit_Label,V,A".
static size_t find_units(const struct preview *preview, const struct table_layout *layout)
{
    const struct grid *grid = &layout->grid;
    size_t below = layout->header + 1;
    if (below < grid->first) {
        size_t count = grid_split_header(grid, preview->lines[below].text, preview->cells);
        if (score_header(preview, grid, count) && !has_values(preview, grid, count))
            return below;
    }
    for (size_t i = grid->first; i-- > 0 && grid->first - i <= UNITS_REACH;)
        if (i != layout->header &&
            grid_split_header(grid, preview->lines[i].text, preview->cells) &&
            (memmem(preview->cells[0].text, preview->cells[0].length, "Unit", 4) ||
             memmem(preview->cells[0].text, preview->cells[0].length, "unit", 4)))
            return i;
    return NO_LINE;
}

void header_find(const struct preview *preview, struct table_layout *layout)
{
    layout->header = find_names(preview, layout);
    layout->units = layout->header == NO_LINE ? NO_LINE : find_units(preview, layout);
}

static size_t split_line(const struct preview *preview, const struct table_layout *layout,
                         size_t line)
{
    return line == NO_LINE
               ? 0
               : grid_split_header(&layout->grid, preview->lines[line].text, preview->cells);
}

size_t header_split(const struct preview *preview, const struct table_layout *layout)
{
    return split_line(preview, layout, layout->header);
}

void header_describe(const struct preview *preview, const struct table_layout *layout,
                     struct table_column *columns, size_t count)
{
    size_t cells = header_split(preview, layout);
    for (struct table_column *column = columns; column < columns + count; column++)
        if (column->position <= cells)
            layout_name_column(column, preview->cells[column->position - 1]);
    cells = split_line(preview, layout, layout->units);
    for (struct table_column *column = columns; column < columns + count; column++) {
        if (column->position > cells || (column->position == 1 && layout->units < layout->header))
            continue;
        struct span unit = preview->cells[column->position - 1];
        if (unit.length && (*unit.text == '(' || *unit.text == '['))
            unit = name_unit(unit);
        if (cell_read(unit, '.').kind == CELL_TEXT && unit.length < sizeof column->unit / 2)
            name_clean(unit, column->unit, sizeof column->unit);
    }
}

// A label, then whole numbers that rise, with one for each column of numbers.
static bool numbers_channels(const struct grid *grid, const struct span *cells, size_t count)
{
    double first = NAN, last = 0;
    for (size_t i = 1; i < count; i++) {
        if (grid->kinds[i] != CELL_NUMBER)
            continue;
        struct cell cell = cell_read(cells[i], '.');
        if (cell.kind != CELL_NUMBER || cell.mark || cell.value < last)
            return false;
        first = fmin(first, last = cell.value);
    }
    return last > first && cell_read(*cells, '.').kind != CELL_NUMBER;
}

size_t header_find_channel(const struct preview *preview, const struct table_layout *layout,
                           size_t number)
{
    for (size_t line = layout->grid.first; line-- > 0;) {
        size_t count = split_line(preview, layout, line);
        if (count == 0 || !numbers_channels(&layout->grid, preview->cells, count))
            continue;
        for (size_t i = 1; i < count; i++)
            if (cell_read(preview->cells[i], '.').value == (double)number)
                return i + 1;
    }
    return 0;
}
