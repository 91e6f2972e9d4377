#include "proto/table/direction.h"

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

static bool refuse(const struct window *window, const struct table_column *column,
                   struct error *error)
{
    const char *prefix = window->options->option_prefix;
    return error_set(error, ERROR_INVALID,
                     "column %zu (\"%s\") falls steadily; set %sorder to newest-first if it is a "
                     "time or a record number, or to oldest-first if it counts down",
                     column->position, column->name, prefix ? prefix : "");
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
        bool sure = time->time || times_is_name(span_of(time->name)) || times_unix_unit(course.low);
        if (course_direction(course) == TABLE_NEWEST_FIRST && !sure)
            falling = *time;
        else if (course_direction(course) && sure)
            return true;
    }
    for (size_t position = 0; (position = course_next_position(layout, position));) {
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
    return !falling.position || refuse(window, &falling, error);
}
