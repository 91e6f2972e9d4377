#include "proto/table/direction.h"

#include <sys/param.h>

#include "proto/table/column.h"
#include "proto/table/names.h"
#include "proto/table/times.h"

static bool is_elapsed_name(const char *name)
{
    return times_is_name(span_of(name)) ||
           (strcasestr(name, "time") && !strcasestr(name, "remain") && !strcasestr(name, "left"));
}

// Of a column that was not taken as the time, since it goes both ways.
static bool is_unordered_time(const struct preview *preview, const struct table_layout *layout,
                              size_t position)
{
    if (layout->grid.kinds[position - 1] != CELL_TIME)
        return false;
    struct table_column column = column_heading(preview, layout, position);
    struct column_stats day =
        column_stats(preview, layout, position, &(struct moment_reader){TABLE_DAY_FIRST});
    struct column_stats month =
        column_stats(preview, layout, position, &(struct moment_reader){TABLE_MONTH_FIRST});
    struct column_stats stats = month.read > day.read ? month : day;
    return times_is_name(span_of(column.name)) && stats.dated && !column_direction(stats) &&
           MIN(stats.rises, stats.falls) > ONE_WAY_MAJORITY;
}

static bool refuse(const struct preview *preview, struct table_column column, const char *problem,
                   const char *choice, struct error *error)
{
    const char *prefix = preview->options->option_prefix;
    return error_set(error, ERROR_INVALID, "column %zu (\"%s\") %s%sorder to %s", column.position,
                     column.name, problem, prefix ? prefix : "", choice);
}

bool direction_choose(const struct preview *preview, struct table_layout *layout,
                      struct error *error)
{
    const struct table_options *options = preview->options;
    if (layout->direction || options->stamp || layout->pairs)
        return true;
    const struct table_column *time = layout_time(layout);
    struct table_column falling = {0};
    if (time->position) {
        struct moment_reader datetimes = layout->formats[layout->time].datetimes;
        struct column_stats stats =
            column_stats(preview, layout, time->position, time->time ? &datetimes : NULL);
        bool sure = time->time || is_elapsed_name(time->name) || times_unix_unit(stats.low);
        if (column_direction(stats) == TABLE_NEWEST_FIRST && !sure)
            falling = *time;
        else if (column_direction(stats) && sure)
            return true;
    }
    for (size_t position = 0; (position = column_next_position(layout, position));) {
        if (!time->position && is_unordered_time(preview, layout, position))
            return refuse(preview, column_heading(preview, layout, position),
                          "is out of order; sort the rows by it, or set ",
                          "oldest-first if they are in order", error);
        if (layout->grid.kinds[position - 1] != CELL_NUMBER ||
            column_is_wanted(preview, layout, position))
            continue;
        struct column_stats stats = column_stats(preview, layout, position, NULL);
        struct table_column column = column_heading(preview, layout, position);
        if (name_is_counter(column.name) && column_is_even(stats)) {
            layout->direction = column_direction(stats);
            return true;
        }
        if (!falling.position && column_is_even(stats) && stats.falls > stats.rises)
            falling = column;
    }
    return !falling.position || refuse(preview, falling, "falls steadily; set ",
                                       "newest-first if it is a time or a record number, or to "
                                       "oldest-first if it counts down",
                                       error);
}
