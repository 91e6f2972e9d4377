#include "proto/table/direction.h"

#include <sys/param.h>

#include "proto/table/course.h"
#include "proto/table/names.h"
#include "proto/table/times.h"

bool direction_is_counter_name(const char *name)
{
    static const char *const words[] = {
        "no",       "nr",     "num",          "number",       "index",   "idx",   "id",
        "row",      "record", "recordno",     "recordnumber", "recno",   "scan",  "seq",
        "sequence", "sample", "samplenumber", "sampleno",     "entryid", "lfdnr", NULL};
    return strcmp(name, "#") == 0 || name_is_among(span_of(name), words);
}

static bool is_elapsed_name(const char *name)
{
    return times_is_name(span_of(name)) ||
           (strcasestr(name, "time") && !strcasestr(name, "remain") && !strcasestr(name, "left"));
}

// Of a column that was not taken as the time, since it goes both ways.
static bool is_unordered_time(const struct window *window, const struct layout *layout,
                              size_t position)
{
    if (layout->shape.kinds[position - 1] != CELL_TIME)
        return false;
    struct table_column column = course_column(window, layout, position);
    struct course day =
        course_follow(window, layout, position, &(struct moment_reader){TABLE_DAY_FIRST});
    struct course month =
        course_follow(window, layout, position, &(struct moment_reader){TABLE_MONTH_FIRST});
    struct course course = month.read > day.read ? month : day;
    return times_is_name(span_of(column.name)) && course.dated && !course_direction(course) &&
           MIN(course.rises, course.falls) > ONE_WAY_MAJORITY;
}

static bool refuse(const struct window *window, struct table_column column, const char *problem,
                   const char *choice, struct error *error)
{
    const char *prefix = window->options->option_prefix;
    return error_set(error, ERROR_INVALID, "column %zu (\"%s\") %s%sorder to %s", column.position,
                     column.name, problem, prefix ? prefix : "", choice);
}

bool direction_choose(const struct window *window, struct layout *layout, struct error *error)
{
    const struct table_options *options = window->options;
    if (layout->direction || options->stamp || layout->pairs)
        return true;
    const struct table_column *time = layout_time(layout);
    struct table_column falling = {0};
    if (time->position) {
        struct moment_reader moments = layout->formats[layout->time].moments;
        struct course course =
            course_follow(window, layout, time->position, time->time ? &moments : NULL);
        bool sure = time->time || is_elapsed_name(time->name) || times_unix_unit(course.low);
        if (course_direction(course) == TABLE_NEWEST_FIRST && !sure)
            falling = *time;
        else if (course_direction(course) && sure)
            return true;
    }
    for (size_t position = 0; (position = course_next_position(layout, position));) {
        if (!time->position && is_unordered_time(window, layout, position))
            return refuse(window, course_column(window, layout, position),
                          "is out of order; sort the rows by it, or set ",
                          "oldest-first if they are in order", error);
        if (layout->shape.kinds[position - 1] != CELL_NUMBER ||
            course_is_wanted(window, layout, position))
            continue;
        struct course course = course_follow(window, layout, position, NULL);
        struct table_column column = course_column(window, layout, position);
        if (direction_is_counter_name(column.name) && course_is_even(course)) {
            layout->direction = course_direction(course);
            return true;
        }
        if (!falling.position && course_is_even(course) && course.falls > course.rises)
            falling = column;
    }
    return !falling.position || refuse(window, falling, "falls steadily; set ",
                                       "newest-first if it is a time or a record number, or to "
                                       "oldest-first if it counts down",
                                       error);
}
