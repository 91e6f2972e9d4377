#include "daemon/core/model/series.h"

double *series_new_column(const struct series *series, struct arena *arena)
{
    double *column = arena_doubles(arena, SERIES_LEAD + series->count);
    return column ? column + SERIES_LEAD : NULL;
}

double series_mean(const struct series *series, const double *column)
{
    return series->kernel->dot(column, series->ones, series->count) / (double)series->count;
}

// Returns how many values were there.
static size_t fill(double *column, double *origin, const struct record *record, size_t channel)
{
    size_t known = 0, last = 0;
    for (size_t t = 0; t < record->count; t++) {
        double value = record_row(record, t)[channel];
        if (isnan(value)) {
            column[t] = column[last];
            continue;
        }
        if (known++ == 0)
            *origin = value;
        column[t] = value - *origin;
        for (size_t between = last + 1; between < t; between++)
            column[between] +=
                (column[t] - column[last]) * (double)(between - last) / (double)(t - last);
        last = t;
    }
    return known;
}

bool series_take(struct series *series, const struct record *record, size_t inputs, size_t output,
                 const struct kernel *kernel, struct arena *arena)
{
    *series = (struct series){kernel, inputs, record->count};
    for (size_t c = 0; c <= inputs; c++)
        if ((series->columns[c] = series_new_column(series, arena)))
            series->measured =
                fill(series->columns[c], &series->origins[c], record, c < inputs ? c : c + output);
    series->ones = series_new_column(series, arena);
    for (size_t t = 0; series->ones && t < series->count; t++)
        series->ones[t] = 1;
    return !arena->failed;
}
