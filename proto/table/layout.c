#include "proto/table/layout.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "proto/table/formats.h"
#include "proto/table/names.h"
#include "proto/table/split.h"

enum { HEADER_REACH = 5, UNITS_REACH = 12 };

static size_t count_matches(const struct table_options *options, const struct span *names,
                            size_t count)
{
    size_t found[2], matches = 0;
    for (size_t i = 0; i < options->count; i++)
        matches +=
            !name_position(options->names[i]) && name_find(options->names[i], names, count, found);
    return matches;
}

static bool refuse_name(const char *typed, const struct span *names, size_t count,
                        struct error *error)
{
    char list[ERROR_TEXT_SIZE / 2 + 2 * CHANNEL_NAME_SIZE] = "", name[CHANNEL_NAME_SIZE];
    size_t used = 0, i = 0;
    for (; i < count && used < ERROR_TEXT_SIZE / 2; i++)
        if (names[i].length)
            used += (size_t)snprintf(list + used, sizeof list - used, "%s\"%s\"", used ? ", " : "",
                                     name_clean(names[i], name, sizeof name));
    if (i < count)
        snprintf(list + used, sizeof list - used, " and %zu more", count - i);
    return error_set(error, ERROR_INVALID, "no column is named \"%s\"; the columns are %s", typed,
                     list);
}

// Finds one wanted column among `count` names, which may be none, of a table `width` wide.
static bool bind_column(const char *typed, const struct span *names, size_t count, size_t width,
                        struct table_column *column, struct error *error)
{
    size_t found[2], matches = names ? name_find(typed, names, count, found) : 0;
    *column = (struct table_column){.position = matches ? found[0] + 1 : name_position(typed),
                                    .by_position = matches == 0};
    if (matches > 1) {
        char first[NAME_QUOTE_SIZE], second[NAME_QUOTE_SIZE];
        return error_set(error, ERROR_INVALID,
                         "\"%s\" could be column %zu (\"%s\") or column %zu (\"%s\"); give its "
                         "full name or its position",
                         typed, found[0] + 1, name_clean(names[found[0]], first, sizeof first),
                         found[1] + 1, name_clean(names[found[1]], second, sizeof second));
    }
    if (column->position == 0 && names && count > 0)
        return refuse_name(typed, names, count, error);
    if (column->position == 0)
        return error_set(error, ERROR_INVALID,
                         "no column is named \"%s\": no header lines up with the rows, which have "
                         "%zu value%s; give the column's position, from 1",
                         typed, width, width == 1 ? "" : "s");
    if (column->position > MAX(width, count))
        return error_set(error, ERROR_INVALID, "there is no column %zu: the rows have %zu",
                         column->position, width);
    if (column->position <= count) {
        name_clean(names[column->position - 1], column->name, sizeof column->name);
        name_clean(name_unit(names[column->position - 1]), column->unit, sizeof column->unit);
    }
    return true;
}

static bool bind_columns(const struct table_options *options, const struct span *names,
                         size_t count, size_t width, struct layout *layout, struct error *error)
{
    for (size_t i = 0; i < options->count; i++) {
        if (!bind_column(options->names[i], names, count, width, &layout->columns[i], error))
            return false;
        for (size_t other = 0; other < i; other++)
            if (layout->columns[other].position == layout->columns[i].position)
                return error_set(error, ERROR_INVALID, "\"%s\" and \"%s\" are both column %zu",
                                 options->names[other], options->names[i],
                                 layout->columns[i].position);
    }
    return true;
}

size_t layout_pick_pairs(const struct layout *layout, size_t count, struct span line,
                         struct span *values)
{
    static const char absent[] = "";
    for (size_t i = 0; i < count; i++)
        values[i] = (struct span){absent, 0};
    size_t found[2], picked = 0;
    for (struct span label, value; split_pair(&line, &label, &value);)
        for (size_t i = 0; i < count; i++) {
            if (!name_find(layout->columns[i].name, &label, 1, found))
                continue;
            if (values[i].text != absent)
                return SIZE_MAX;
            values[i] = value;
            picked++;
        }
    return picked;
}

// The labels of a line's pairs, or none if it has no number among its values.
static size_t split_labels(struct span line, struct span *labels)
{
    size_t count = 0, numbers = 0;
    for (struct span value;
         count < TABLE_COLUMN_LIMIT && split_pair(&line, &labels[count], &value);) {
        numbers += cell_read(value, '.').kind == CELL_NUMBER;
        count++;
    }
    return numbers ? count : 0;
}

// The fullest line of pairs, if more lines share its first label than the table has rows.
static size_t find_pairs(const struct window *window, const struct shape *shape, size_t *rows)
{
    size_t best = NO_LINE, best_score = 0, found[2];
    char first[CHANNEL_NAME_SIZE];
    for (size_t i = 0; i < window->count; i++) {
        size_t count = split_labels(window->lines[i].text, window->cells);
        size_t score =
            count + TABLE_COLUMN_LIMIT * count_matches(window->options, window->cells, count);
        if (count > 0 && score >= best_score) {
            best = i;
            best_score = score;
            name_clean(window->cells[0], first, sizeof first);
        }
    }
    *rows = 0;
    for (size_t i = 0; best != NO_LINE && i < window->count; i++)
        *rows += name_find(first, window->cells, split_labels(window->lines[i].text, window->cells),
                           found) > 0;
    return *rows >= shape->rows ? best : NO_LINE;
}

static bool bind_pairs(const struct window *window, size_t fullest, struct layout *layout,
                       struct error *error)
{
    size_t count = split_labels(window->lines[fullest].text, window->cells);
    if (!bind_columns(window->options, window->cells, count, count, layout, error))
        return false;
    size_t *first = &layout->shape.first;
    while (*first < fullest && !layout_pick_pairs(layout, window->options->count,
                                                  window->lines[*first].text, window->cells))
        ++*first;
    return true;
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
static size_t find_header(const struct window *window, const struct shape *shape)
{
    size_t best = NO_LINE, best_matches = 0, best_score = 0;
    bool close = true;
    for (size_t i = shape->first; i-- > 0;) {
        size_t count = shape_split_header(shape, window->lines[i].text, window->cells);
        size_t matches = count_matches(window->options, window->cells, count);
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

static void take_units(const struct window *window, struct layout *layout)
{
    size_t count =
        shape_split_header(&layout->shape, window->lines[layout->units].text, window->cells);
    for (size_t i = 0; i < window->options->count; i++) {
        struct table_column *column = &layout->columns[i];
        if (column->position > count || (column->position == 1 && layout->units < layout->header))
            continue;
        struct span unit = window->cells[column->position - 1];
        if (unit.length && (*unit.text == '(' || *unit.text == '['))
            unit = name_unit(unit);
        if (cell_read(unit, '.').kind == CELL_TEXT && unit.length < sizeof column->unit / 2)
            name_clean(unit, column->unit, sizeof column->unit);
    }
}

static bool bind_in_order(const struct table_options *options, struct layout *layout,
                          struct error *error)
{
    size_t width = layout->shape.value_width;
    if (width > options->count || layout->shape.width < options->count)
        return error_set(error, ERROR_INVALID,
                         "the rows have %zu value%s and no header names them, so each must have "
                         "%zu, starting with %s",
                         width, width == 1 ? "" : "s", options->count, options->names[0]);
    for (size_t i = 0; i < options->count; i++)
        layout->columns[i] = (struct table_column){.position = i + 1, .by_position = true};
    return true;
}

static bool bind_table(const struct window *window, struct layout *layout, struct error *error)
{
    const struct table_options *options = window->options;
    struct shape *shape = &layout->shape;
    if (shape->width > TABLE_COLUMN_LIMIT)
        return error_set(error, ERROR_LIMIT, "the rows have more than %d columns",
                         TABLE_COLUMN_LIMIT);
    layout->header = find_header(window, shape);
    if (layout->header == NO_LINE)
        return options->order && !name_position(options->names[0])
                   ? bind_in_order(options, layout, error)
                   : bind_columns(options, NULL, 0, shape->width, layout, error);
    size_t count = shape_split_header(shape, window->lines[layout->header].text, window->cells);
    if (!bind_columns(options, window->cells, count, shape->width, layout, error))
        return false;
    // Rows may leave out named cells at their end, such as a comment.
    shape->most_width = MAX(shape->most_width, split_filled(window->cells, count));
    layout->units = find_units(window, layout);
    if (layout->units != NO_LINE)
        take_units(window, layout);
    return true;
}

static bool find(const struct window *window, struct layout *layout, struct error *error)
{
    layout->header = layout->units = NO_LINE;
    if (!shape_find(window, &layout->shape))
        return error_no_memory(error);
    size_t rows = 0, fullest = find_pairs(window, &layout->shape, &rows);
    layout->pairs = fullest != NO_LINE;
    if (layout->pairs)
        layout->shape = (struct shape){.rows = rows, .body_end = window->count};
    if (layout->shape.rows == 0) {
        char quoted[NAME_QUOTE_SIZE];
        if (window->count == 0)
            return error_set(error, ERROR_INVALID, "it is empty");
        return error_set(error, ERROR_INVALID,
                         "no rows of numbers were found; it must be a table in text, and it starts "
                         "with \"%s\"",
                         name_clean(window->lines[0].text, quoted, sizeof quoted));
    }
    bool bound = layout->pairs ? bind_pairs(window, fullest, layout, error)
                               : bind_table(window, layout, error);
    return bound && formats_choose(window, layout, error);
}

bool layout_find(const struct window *window, struct layout *layout, struct error *error)
{
    if (find(window, layout, error))
        return true;
    if (window->count && memchr(window->lines->text.text, '\0', window->lines->text.length))
        return error_set(error, ERROR_INVALID,
                         "it is not text; save a spreadsheet or a binary log as CSV first");
    return false;
}
