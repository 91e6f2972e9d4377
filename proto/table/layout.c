#include "proto/table/layout.h"

#include <string.h>
#include <sys/param.h>

#include "proto/table/direction.h"
#include "proto/table/formats.h"
#include "proto/table/header.h"
#include "proto/table/names.h"
#include "proto/table/split.h"
#include "proto/table/times.h"

void layout_name_column(struct table_column *column, struct span name)
{
    name_clean(name, column->name, sizeof column->name);
    name_clean(name_unit(name), column->unit, sizeof column->unit);
}

static bool refuse_name(const char *typed, const struct span *names, size_t count,
                        struct error *error)
{
    struct name_list list = {0};
    for (size_t i = 0; i < count; i++)
        name_list_add(&list, names[i]);
    return error_set(error, ERROR_INVALID, "no column is named \"%s\"; the columns are %s", typed,
                     name_list_text(&list));
}

// Finds one wanted column among `count` names, which may be none, of a table `width` wide.
static bool bind_column(const char *typed, const struct span *names, size_t count, size_t width,
                        struct table_column *column, struct error *error)
{
    size_t found[2], matches = name_find(typed, names, count, found);
    *column = (struct table_column){.position = matches ? found[0] + 1 : name_position(typed),
                                    .by_position = matches == 0};
    if (matches > 1) {
        char first[NAME_QUOTE_SIZE], second[NAME_QUOTE_SIZE];
        return error_set(error, ERROR_INVALID,
                         "\"%s\" could be column %zu (\"%s\") or column %zu (\"%s\"); give its "
                         "full name, or write column%zu or column%zu",
                         typed, found[0] + 1, name_clean(names[found[0]], first, sizeof first),
                         found[1] + 1, name_clean(names[found[1]], second, sizeof second),
                         found[0] + 1, found[1] + 1);
    }
    if (column->position == 0 && count > 0)
        return refuse_name(typed, names, count, error);
    if (column->position == 0)
        return error_set(error, ERROR_INVALID,
                         "no column is named \"%s\": no header lines up with the rows, which have "
                         "%zu value%s; give the column's position, from 1",
                         typed, width, width == 1 ? "" : "s");
    if (column->position > MAX(width, count))
        return error_set(error, ERROR_INVALID, "there is no column %zu: the rows have %zu",
                         column->position, width);
    if (column->position <= count)
        layout_name_column(column, names[column->position - 1]);
    return true;
}

static bool bind_columns(const struct table_options *options, const struct span *names,
                         size_t count, size_t width, struct layout *layout, struct error *error)
{
    layout->count = options->count ? options->count : width;
    for (size_t i = 0; options->count == 0 && i < width; i++) {
        layout->columns[i] = (struct table_column){.position = i + 1, .by_position = true};
        layout_name_column(&layout->columns[i], i < count ? names[i] : span_of(""));
    }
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

size_t layout_pick_pairs(const struct layout *layout, struct span line, struct span *values)
{
    size_t count = layout->count;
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
        size_t score = count + TABLE_COLUMN_LIMIT *
                                   header_count_matches(window->options, window->cells, count);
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

size_t layout_split_row(const struct layout *layout, struct span line, struct span *cells)
{
    if (!layout->pairs)
        return split_cells(line, layout->shape.separator, cells);
    layout_pick_pairs(layout, line, cells);
    return layout->count;
}

static bool bind_pairs(const struct window *window, size_t fullest, struct layout *layout,
                       struct error *error)
{
    size_t count = split_labels(window->lines[fullest].text, window->cells);
    if (!bind_columns(window->options, window->cells, count, count, layout, error))
        return false;
    size_t *first = &layout->shape.first;
    while (*first < fullest &&
           !layout_pick_pairs(layout, window->lines[*first].text, window->cells))
        ++*first;
    return true;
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
    layout->count = options->count;
    for (size_t i = 0; i < options->count; i++)
        layout->columns[i] = (struct table_column){.position = i + 1, .by_position = true};
    return true;
}

// A number that the header lacks may still be a channel's, in a line above the data.
static bool check_positions(const struct window *window, const struct layout *layout,
                            struct error *error)
{
    for (size_t i = 0, found[2]; i < window->options->count; i++) {
        const char *typed = window->options->names[i];
        size_t position = is_digit(*typed) ? name_position(typed) : 0;
        if (!position || name_find(typed, window->cells, header_split(window, layout), found))
            continue;
        size_t channel = header_find_channel(window, layout, position);
        if (channel && channel != position)
            return error_set(error, ERROR_INVALID,
                             "\"%s\" could be a position, or the channel of that number; write "
                             "column%zu for the position, or column%zu for the channel",
                             typed, position, channel);
    }
    return true;
}

static bool bind_table(const struct window *window, struct layout *layout, struct error *error)
{
    const struct table_options *options = window->options;
    struct shape *shape = &layout->shape;
    if (shape->width > TABLE_COLUMN_LIMIT)
        return error_set(error, ERROR_LIMIT, "the rows have more than %d columns",
                         TABLE_COLUMN_LIMIT);
    header_find(window, layout);
    if (layout->header == NO_LINE && options->order && options->count &&
        !(is_digit(**options->names) && name_position(*options->names)))
        return bind_in_order(options, layout, error);
    if (!check_positions(window, layout, error))
        return false;
    size_t count = header_split(window, layout);
    if (!bind_columns(options, window->cells, count, shape->width, layout, error))
        return false;
    // Rows may leave out named cells at their end, such as a comment.
    shape->most_width = MAX(shape->most_width, split_filled(window->cells, count));
    header_describe(window, layout, layout->columns, layout->count);
    return true;
}

static void bind_time(const struct window *window, struct layout *layout, size_t position)
{
    struct table_column *time = &layout->columns[layout->count];
    layout->time = window->options->stamp == TABLE_TIME && !layout->long_form ? 0 : layout->count;
    *time = (struct table_column){.position = position, .by_position = true};
    if (position)
        header_describe(window, layout, time, 1);
}

static bool find_wide(const struct window *window, struct layout *layout, struct error *error)
{
    layout->header = layout->units = NO_LINE;
    layout->long_form = false;
    layout->direction = window->options->direction;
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
    if (!bound)
        return false;
    bool sought = window->options->find_time && window->options->stamp != TABLE_TIME;
    bind_time(window, layout, sought && !layout->pairs ? times_find(window, layout) : 0);
    return formats_choose(window, layout, error);
}

// The stamp's name may be a session's, which is "time" where the file says "_time".
static size_t find_long_time(const struct window *window, const struct layout *layout)
{
    const struct table_options *options = window->options;
    size_t found[2], count = header_split(window, layout);
    if (options->stamp && name_find(*options->names, window->cells, count, found))
        return found[0] + 1;
    size_t position = options->stamp ? name_position(*options->names) : 0;
    if (position)
        return position <= layout->shape.width ? position : 0;
    return !options->stamp || times_is_name(span_of(*options->names)) ? times_find(window, layout)
                                                                      : 0;
}

// Sets all that does not lie in the caller's memory, and returns the time's position or 0.
static size_t find_roles(const struct window *window, struct layout *layout)
{
    // The wanted names are in the rows, where they would be taken for a header.
    struct window nameless = *window;
    nameless.options = &(struct table_options){.value_column = window->options->value_column};
    layout->long_form = true;
    layout->direction = TABLE_DIRECTION_AUTO;
    layout->pairs = false;
    if (!shape_find(&nameless, &layout->shape) || layout->shape.rows == 0 ||
        layout->shape.width > TABLE_COLUMN_LIMIT)
        return 0;
    header_find(&nameless, layout);
    size_t time = find_long_time(window, layout), count = header_split(window, layout);
    layout->shape.most_width = MAX(layout->shape.most_width, split_filled(window->cells, count));
    return roles_find(window->options, window->cells, count, &layout->shape, time, &layout->roles)
               ? time
               : 0;
}

// Read as a wide table, it would mix all tags, or take their numbers for positions.
static bool is_surely_long(const struct window *window, const struct layout *wide)
{
    const struct table_options *options = window->options;
    struct tag_roles roles;
    size_t count = wide->pairs ? 0 : header_split(window, wide), time = layout_time(wide)->position;
    roles_find(options, window->cells, count, &wide->shape, time, &roles);
    for (size_t i = options->stamp != TABLE_UNSTAMPED; i < options->count && !options->tag_column;
         i++) {
        const struct table_column *column = &wide->columns[i];
        bool timed = column->time || times_is_name(span_of(column->name));
        bool tag = column->by_position && (timed || column->position == *roles.parts);
        if (!tag && column->position != roles.value)
            return false;
    }
    return roles.declared;
}

static bool find(const struct window *window, struct layout *layout, struct error *error)
{
    bool wide = find_wide(window, layout, error);
    if (!window->is_record)
        return wide;
    struct layout other = *layout;
    size_t time = !wide || is_surely_long(window, layout) ? find_roles(window, &other) : 0;
    if (!time && window->options->tag_column)
        return error_set(error, ERROR_INVALID,
                         "it has no column of times, column of values and column \"%s\" of tags",
                         window->options->tag_column);
    if (!time)
        return wide &&
               (window->options->count == 0 || (times_check_single_series(window, layout, error) &&
                                                direction_choose(window, layout, error)));
    *layout = other;
    layout->count = 1;
    *layout->columns = (struct table_column){.position = layout->roles.value};
    header_describe(window, layout, layout->columns, 1);
    bind_time(window, layout, time);
    return formats_choose(window, layout, error);
}

bool layout_find(const struct window *window, struct layout *layout, struct error *error)
{
    if (find(window, layout, error))
        return true;
    if (window->count && memchr(window->lines->text.text, '\0', window->lines->text.length))
        return error_set(error, ERROR_INVALID, "it is not text; save a binary log as CSV first");
    return false;
}
