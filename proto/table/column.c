#include "proto/table/column.h"

#include <math.h>

#include "proto/table/header.h"

enum { FEWEST_EVEN_STEPS = 4 };
// The share of a step that a clock's jitter or rounding may take.
static const double JITTER = 0.05;

bool column_cell(const struct preview *preview, const struct table_layout *layout, size_t line,
                 size_t position, struct span *cell)
{
    size_t at = position - 1,
           count = layout_split_row(layout, preview->lines[line].text, preview->cells);
    *cell = at < count ? preview->cells[at] : span_of("");
    return cell->length;
}

struct column_stats column_stats(const struct preview *preview, const struct table_layout *layout,
                                 size_t position, struct moment_reader *reader)
{
    struct column_stats stats = {.low = NAN, .high = NAN};
    double last = NAN, step = NAN;
    for (size_t i = layout->grid.first; i < layout->grid.body_end; i++) {
        struct span cell;
        if (!column_cell(preview, layout, i, position, &cell))
            continue;
        double value =
            reader ? NAN : cell_read(cell, memchr(cell.text, ',', cell.length) ? ',' : '.').value;
        if (reader ? !moment_read(reader, cell, &value) : isnan(value))
            continue;
        if (stats.read++ == 0)
            stats.first = (struct line){cell, preview->lines[i].number};
        stats.dated += reader && reader->dated;
        stats.clocked += reader && reader->clock_s > 0;
        stats.rises += value > last;
        stats.falls += value < last;
        stats.even_steps += fabs(value - last - step) < JITTER * fabs(step);
        stats.low = fmin(stats.low, value);
        stats.high = fmax(stats.high, value);
        step = stats.even_steps ? step : value - last;
        last = value;
    }
    return stats;
}

enum table_direction column_direction(struct column_stats stats)
{
    return stats.rises > ONE_WAY_MAJORITY * stats.falls   ? TABLE_OLDEST_FIRST
           : stats.falls > ONE_WAY_MAJORITY * stats.rises ? TABLE_NEWEST_FIRST
                                                          : TABLE_DIRECTION_AUTO;
}

bool column_is_even(struct column_stats stats)
{
    return stats.even_steps >= FEWEST_EVEN_STEPS && column_direction(stats) &&
           stats.even_steps > ONE_WAY_MAJORITY * (stats.read - 2 - stats.even_steps);
}

size_t column_next_position(const struct table_layout *layout, size_t position)
{
    size_t width = layout->grid.width;
    return position >= width ? 0 : position < TIME_SEARCH_COLUMNS ? position + 1 : width;
}

struct table_column column_heading(const struct preview *preview, const struct table_layout *layout,
                                   size_t position)
{
    struct table_column column = {.position = position};
    header_describe(preview, layout, &column, 1);
    return column;
}

bool column_is_wanted(const struct preview *preview, const struct table_layout *layout,
                      size_t position)
{
    for (size_t i = 0; !layout->long_form && i < preview->options->count; i++)
        if (layout->columns[i].position == position)
            return true;
    return false;
}
