#include "proto/table/course.h"

#include <math.h>

#include "proto/table/header.h"

enum { FEWEST_EVEN_STEPS = 4 };
// The share of a step that a clock's jitter or rounding may take.
static const double JITTER = 0.05;

bool course_cell(const struct window *window, const struct layout *layout, size_t line,
                 size_t position, struct span *cell)
{
    size_t at = position - 1,
           count = layout_split_row(layout, window->lines[line].text, window->cells);
    *cell = at < count ? window->cells[at] : span_of("");
    return cell->length;
}

struct course course_follow(const struct window *window, const struct layout *layout,
                            size_t position, struct moment_reader *reader)
{
    struct course course = {.low = NAN, .high = NAN};
    double last = NAN, step = NAN;
    for (size_t i = layout->shape.first; i < layout->shape.body_end; i++) {
        struct span cell;
        if (!course_cell(window, layout, i, position, &cell))
            continue;
        double value =
            reader ? NAN : cell_read(cell, memchr(cell.text, ',', cell.length) ? ',' : '.').value;
        if (reader ? !moment_read(reader, cell, &value) : isnan(value))
            continue;
        if (course.read++ == 0)
            course.first = (struct line){cell, window->lines[i].number};
        course.dated += reader && reader->dated;
        course.clocked += reader && reader->clock_s > 0;
        course.rises += value > last;
        course.falls += value < last;
        course.even_steps += fabs(value - last - step) < JITTER * fabs(step);
        course.low = fmin(course.low, value);
        course.high = fmax(course.high, value);
        step = course.even_steps ? step : value - last;
        last = value;
    }
    return course;
}

enum table_direction course_direction(struct course course)
{
    return course.rises > ONE_WAY_MAJORITY * course.falls   ? TABLE_OLDEST_FIRST
           : course.falls > ONE_WAY_MAJORITY * course.rises ? TABLE_NEWEST_FIRST
                                                            : TABLE_DIRECTION_AUTO;
}

bool course_is_even(struct course course)
{
    return course.even_steps >= FEWEST_EVEN_STEPS && course_direction(course) &&
           course.even_steps > ONE_WAY_MAJORITY * (course.read - 2 - course.even_steps);
}

size_t course_next_position(const struct layout *layout, size_t position)
{
    size_t width = layout->shape.width;
    return position >= width ? 0 : position < COURSE_REACH ? position + 1 : width;
}

struct table_column course_column(const struct window *window, const struct layout *layout,
                                  size_t position)
{
    struct table_column column = {.position = position};
    header_describe(window, layout, &column, 1);
    return column;
}

bool course_is_wanted(const struct window *window, const struct layout *layout, size_t position)
{
    for (size_t i = 0; !layout->long_form && i < window->options->count; i++)
        if (layout->columns[i].position == position)
            return true;
    return false;
}
