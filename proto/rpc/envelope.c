#include "proto/rpc/envelope.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MOST_CELLS = 1 << 15, ERROR_POINTS = 256, ERROR_STEP = 16 };

// A view of one point. An empty range runs from +infinity down to -infinity.
struct point {
    double *low, *high;     // by column
    double *square, *known; // by output: the sum of the squared residuals, and their number
};

static size_t point_size(const struct envelope *envelope)
{
    return 2 * (envelope->width + envelope->layout.outputs);
}

static struct point point_at(const struct envelope *envelope, size_t index)
{
    double *low = envelope->points + index % envelope->capacity * point_size(envelope);
    double *square = low + 2 * envelope->width;
    return (struct point){low, low + envelope->width, square, square + envelope->layout.outputs};
}

static size_t oldest_point(const struct envelope *envelope)
{
    return envelope->begun - MIN(envelope->begun, envelope->capacity);
}

// Even, so that points can merge in pairs.
static size_t affordable_points(size_t points, size_t width)
{
    return MAX(2, MIN(points, MOST_CELLS / width)) / 2 * 2;
}

static bool allocate(struct envelope *envelope)
{
    envelope->filled = envelope->step;
    envelope->points = calloc(envelope->capacity, point_size(envelope) * sizeof(double));
    return envelope->points;
}

bool envelope_of_latest(struct envelope *envelope, const struct row_layout *layout, size_t width,
                        size_t span, size_t points)
{
    size_t step = howmany(span, affordable_points(points, width));
    // One more, because the newest may be nearly empty.
    *envelope = (struct envelope){*layout, width, howmany(span, step) + (step > 1), step};
    return allocate(envelope);
}

bool envelope_of_all(struct envelope *envelope, const struct row_layout *layout, size_t width,
                     size_t points)
{
    *envelope = (struct envelope){*layout, width, MAX(2, points / 2 * 2), 1, true};
    return allocate(envelope);
}

bool envelope_of_errors(struct envelope *envelope, const struct row_layout *layout, size_t width)
{
    bool made = envelope_of_all(envelope, layout, width, affordable_points(ERROR_POINTS, width));
    envelope->filled = envelope->step = ERROR_STEP;
    return made;
}

void envelope_free(struct envelope *envelope)
{
    free(envelope->points);
    *envelope = (struct envelope){0};
}

size_t envelope_bytes(const struct envelope *envelope)
{
    return envelope->capacity * point_size(envelope) * sizeof(double);
}

// A NaN loses every comparison, so unknowns leave the range alone.
static void widen(struct point point, const char *lows, const char *highs, size_t width)
{
    double had = point.high[RESULT_FLAGS], flags;
    for (size_t c = 0; c < width; c++) {
        double low, high;
        memcpy(&low, lows + c * sizeof low, sizeof low);
        memcpy(&high, highs + c * sizeof high, sizeof high);
        point.low[c] = low < point.low[c] ? low : point.low[c];
        point.high[c] = high > point.high[c] ? high : point.high[c];
    }
    memcpy(&flags, highs + RESULT_FLAGS * sizeof flags, sizeof flags);
    if (had > 0 && flags > 0)
        point.high[RESULT_FLAGS] = (unsigned)had | (unsigned)flags;
}

static void merge_pairs(struct envelope *envelope)
{
    envelope->begun /= 2;
    envelope->step *= 2;
    envelope->written = 0;
    for (size_t i = 0; i < envelope->begun; i++) {
        struct point merged = point_at(envelope, i), second = point_at(envelope, 2 * i + 1);
        memmove(merged.low, point_at(envelope, 2 * i).low, point_size(envelope) * sizeof(double));
        widen(merged, (char *)second.low, (char *)second.high, envelope->width);
        for (size_t o = 0; o < envelope->layout.outputs; o++) {
            merged.square[o] += second.square[o];
            merged.known[o] += second.known[o];
        }
    }
}

static void begin_point(struct envelope *envelope)
{
    if (envelope->whole && envelope->begun == envelope->capacity)
        merge_pairs(envelope);
    struct point point = point_at(envelope, envelope->begun++);
    for (size_t c = 0; c < envelope->width; c++) {
        point.low[c] = INFINITY;
        point.high[c] = -INFINITY;
    }
    memset(point.square, 0, 2 * envelope->layout.outputs * sizeof(double));
    envelope->filled = 0;
}

static void add_row(const struct envelope *envelope, struct point point, const char *row)
{
    widen(point, row, row, envelope->width);
    for (size_t o = 0; o < envelope->layout.outputs; o++) {
        size_t column = layout_output_column(&envelope->layout, o) + RESULT_RESIDUAL;
        double residual;
        memcpy(&residual, row + column * sizeof residual, sizeof residual);
        if (isfinite(residual)) {
            point.square[o] += residual * residual;
            point.known[o]++;
        }
    }
}

void envelope_add(struct envelope *envelope, const void *rows, size_t count)
{
    for (const char *row = rows; count > 0;) {
        if (envelope->filled == envelope->step)
            begin_point(envelope);
        struct point point = point_at(envelope, envelope->begun - 1);
        size_t run = MIN(count, envelope->step - envelope->filled);
        for (size_t i = 0; i < run; i++, row += envelope->width * sizeof(double))
            add_row(envelope, point, row);
        envelope->filled += run;
        count -= run;
    }
}

const double *envelope_point(const struct envelope *envelope, size_t index)
{
    return point_at(envelope, index).low;
}

static void write_side(const struct envelope *envelope, bool high, struct writer *writer)
{
    writer_list(writer, high ? "high" : "low");
    for (size_t i = MAX(envelope->written, oldest_point(envelope)); i < envelope->begun; i++) {
        struct point point = point_at(envelope, i);
        writer_numbers(writer, NULL, high ? point.high : point.low, envelope->width);
    }
    writer_end(writer);
}

void envelope_write_ranges(struct envelope *envelope, struct writer *writer)
{
    writer_integer(writer, "step", (int64_t)envelope->step);
    write_side(envelope, false, writer);
    if (envelope->step > 1)
        write_side(envelope, true, writer);
    envelope->written = envelope->begun - (envelope->filled < envelope->step);
}

void envelope_write_errors(const struct envelope *envelope, struct writer *writer)
{
    // The mean of a few rows would make the line's end jump about.
    size_t end = envelope->begun - (envelope->filled < envelope->step / 2);
    writer_list(writer, "seq");
    for (size_t i = oldest_point(envelope); i < end; i++)
        writer_number(writer, NULL, point_at(envelope, i).high[RESULT_SEQ]);
    writer_end(writer);
    writer_list(writer, "rmse");
    for (size_t o = 0; o < envelope->layout.outputs; o++) {
        writer_list(writer, NULL);
        for (size_t i = oldest_point(envelope); i < end; i++) {
            struct point point = point_at(envelope, i);
            writer_number(writer, NULL, sqrt(point.square[o] / point.known[o]));
        }
        writer_end(writer);
    }
    writer_end(writer);
}
