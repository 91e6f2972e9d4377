#include "proto/table/detect.h"

#include <string.h>
#include <sys/param.h>

#include "proto/table/direction.h"
#include "proto/table/formats.h"
#include "proto/table/header.h"
#include "proto/table/names.h"
#include "proto/table/split.h"
#include "proto/table/times.h"

static bool refuse_name(const char *typed, const struct span *names, size_t count,
                        struct error *error)
{
    struct name_list list = {0};
    for (size_t i = 0; i < count; i++)
        name_list_add(&list, names[i]);
    return error_set(error, ERROR_NOT_FOUND, "no column is named \"%s\"; the columns are %s", typed,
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
        return error_set(error, ERROR_NOT_FOUND,
                         "\"%s\" could be column %zu (\"%s\") or column %zu (\"%s\"); give its "
                         "full name, or write column%zu or column%zu",
                         typed, found[0] + 1, name_clean(names[found[0]], first, sizeof first),
                         found[1] + 1, name_clean(names[found[1]], second, sizeof second),
                         found[0] + 1, found[1] + 1);
    }
    if (column->position == 0 && count > 0)
        return refuse_name(typed, names, count, error);
    if (column->position == 0)
        return error_set(error, ERROR_NOT_FOUND,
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
                         size_t count, size_t width, struct table_layout *layout,
                         struct error *error)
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
static size_t find_pairs(const struct preview *preview, const struct grid *grid, size_t *rows)
{
    size_t best = NO_LINE, best_score = 0, found[2];
    char first[CHANNEL_NAME_SIZE];
    for (size_t i = 0; i < preview->count; i++) {
        size_t count = split_labels(preview->lines[i].text, preview->cells);
        size_t score = count + TABLE_COLUMN_LIMIT *
                                   header_count_matches(preview->options, preview->cells, count);
        if (count > 0 && score >= best_score) {
            best = i;
            best_score = score;
            name_clean(preview->cells[0], first, sizeof first);
        }
    }
    *rows = 0;
    for (size_t i = 0; best != NO_LINE && i < preview->count; i++)
        *rows += name_find(first, preview->cells,
                           split_labels(preview->lines[i].text, preview->cells), found) > 0;
    return *rows >= grid->rows ? best : NO_LINE;
}

static bool bind_pairs(const struct preview *preview, size_t fullest, struct table_layout *layout,
                       struct error *error)
{
    size_t count = split_labels(preview->lines[fullest].text, preview->cells);
    if (!bind_columns(preview->options, preview->cells, count, count, layout, error))
        return false;
    size_t *first = &layout->grid.first;
    while (*first < fullest &&
           !layout_pick_pairs(layout, preview->lines[*first].text, preview->cells))
        ++*first;
    return true;
}

static bool bind_in_order(const struct table_options *options, struct table_layout *layout,
                          struct error *error)
{
    size_t width = layout->grid.value_width;
    if (width > options->count || layout->grid.width < options->count)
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
static bool check_positions(const struct preview *preview, const struct table_layout *layout,
                            struct error *error)
{
    for (size_t i = 0, found[2]; i < preview->options->count; i++) {
        const char *typed = preview->options->names[i];
        size_t position = is_digit(*typed) ? name_position(typed) : 0;
        if (!position || name_find(typed, preview->cells, header_split(preview, layout), found))
            continue;
        size_t channel = header_find_channel(preview, layout, position);
        if (channel && channel != position)
            return error_set(error, ERROR_INVALID,
                             "\"%s\" could be a position, or the channel of that number; write "
                             "column%zu for the position, or column%zu for the channel",
                             typed, position, channel);
    }
    return true;
}

static bool bind_table(const struct preview *preview, struct table_layout *layout,
                       struct error *error)
{
    const struct table_options *options = preview->options;
    struct grid *grid = &layout->grid;
    if (grid->width > TABLE_COLUMN_LIMIT)
        return error_set(error, ERROR_LIMIT, "the rows have more than %d columns",
                         TABLE_COLUMN_LIMIT);
    header_find(preview, layout);
    if (layout->header == NO_LINE && options->order && options->count &&
        !(is_digit(**options->names) && name_position(*options->names)))
        return bind_in_order(options, layout, error);
    if (!check_positions(preview, layout, error))
        return false;
    size_t count = header_split(preview, layout);
    if (!bind_columns(options, preview->cells, count, grid->width, layout, error))
        return false;
    // Rows may leave out named cells at their end, such as a comment.
    grid->most_width = MAX(grid->most_width, split_filled(preview->cells, count));
    header_describe(preview, layout, layout->columns, layout->count);
    return true;
}

static void bind_time(const struct preview *preview, struct table_layout *layout, size_t position)
{
    struct table_column *time = &layout->columns[layout->count];
    layout->time = preview->options->stamp == TABLE_TIME && !layout->long_form ? 0 : layout->count;
    *time = (struct table_column){.position = position, .by_position = true};
    if (position)
        header_describe(preview, layout, time, 1);
}

static bool find_wide(const struct preview *preview, struct table_layout *layout,
                      struct error *error)
{
    layout->header = layout->units = NO_LINE;
    layout->long_form = false;
    layout->direction = preview->options->direction;
    if (!grid_find(preview, &layout->grid))
        return error_no_memory(error);
    size_t rows = 0, fullest = find_pairs(preview, &layout->grid, &rows);
    layout->pairs = fullest != NO_LINE;
    if (layout->pairs)
        layout->grid = (struct grid){.rows = rows, .body_end = preview->count};
    if (layout->grid.rows == 0) {
        char quoted[NAME_QUOTE_SIZE];
        if (preview->count == 0)
            return error_set(error, ERROR_INVALID, "it is empty");
        return error_set(error, ERROR_INVALID,
                         "no rows of numbers were found; it must be a table in text, and it starts "
                         "with \"%s\"",
                         name_clean(preview->lines[0].text, quoted, sizeof quoted));
    }
    bool bound = layout->pairs ? bind_pairs(preview, fullest, layout, error)
                               : bind_table(preview, layout, error);
    if (!bound)
        return false;
    bool sought = preview->options->find_time && preview->options->stamp != TABLE_TIME;
    bind_time(preview, layout, sought && !layout->pairs ? times_find(preview, layout) : 0);
    return formats_choose(preview, layout, error);
}

// The stamp's name may be a session's, which is "time" where the file says "_time".
static size_t find_long_time(const struct preview *preview, const struct table_layout *layout)
{
    const struct table_options *options = preview->options;
    size_t found[2], count = header_split(preview, layout);
    if (options->stamp && name_find(*options->names, preview->cells, count, found))
        return found[0] + 1;
    size_t position = options->stamp ? name_position(*options->names) : 0;
    if (position)
        return position <= layout->grid.width ? position : 0;
    return !options->stamp || times_is_name(span_of(*options->names)) ? times_find(preview, layout)
                                                                      : 0;
}

// Sets all that does not lie in the caller's memory, and returns the time's position or 0.
static size_t find_roles(const struct preview *preview, struct table_layout *layout)
{
    // The wanted names are in the rows, where they would be taken for a header.
    struct preview nameless = *preview;
    nameless.options = &(struct table_options){.value_column = preview->options->value_column};
    layout->long_form = true;
    layout->direction = TABLE_DIRECTION_AUTO;
    layout->pairs = false;
    if (!grid_find(&nameless, &layout->grid) || layout->grid.rows == 0 ||
        layout->grid.width > TABLE_COLUMN_LIMIT)
        return 0;
    header_find(&nameless, layout);
    size_t time = find_long_time(preview, layout), count = header_split(preview, layout);
    layout->grid.most_width = MAX(layout->grid.most_width, split_filled(preview->cells, count));
    return roles_find(preview->options, preview->cells, count, &layout->grid, time, &layout->roles)
               ? time
               : 0;
}

// Read as a wide table, it would mix all tags, or take their numbers for positions.
static bool is_surely_long(const struct preview *preview, const struct table_layout *wide)
{
    const struct table_options *options = preview->options;
    struct tag_roles roles;
    size_t count = wide->pairs ? 0 : header_split(preview, wide),
           time = layout_time(wide)->position;
    roles_find(options, preview->cells, count, &wide->grid, time, &roles);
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

static bool find(const struct preview *preview, struct table_layout *layout, struct error *error)
{
    bool wide = find_wide(preview, layout, error);
    if (!preview->is_file)
        return wide;
    struct table_layout other = *layout;
    size_t time = !wide || is_surely_long(preview, layout) ? find_roles(preview, &other) : 0;
    if (!time && preview->options->tag_column)
        return error_set(error, ERROR_INVALID,
                         "it has no column of times, column of values and column \"%s\" of tags",
                         preview->options->tag_column);
    if (!time)
        return wide && (preview->options->count == 0 ||
                        (times_check_single_series(preview, layout, error) &&
                         direction_choose(preview, layout, error)));
    *layout = other;
    layout->count = 1;
    *layout->columns = (struct table_column){.position = layout->roles.value};
    header_describe(preview, layout, layout->columns, 1);
    bind_time(preview, layout, time);
    return formats_choose(preview, layout, error);
}

bool detect_layout(const struct preview *preview, struct table_layout *layout, struct error *error)
{
    if (find(preview, layout, error))
        return true;
    if (preview->count && memchr(preview->lines->text.text, '\0', preview->lines->text.length))
        return error_set(error, ERROR_INVALID, "it is not text; save a binary log as CSV first");
    return false;
}
