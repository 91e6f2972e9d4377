#include "daemon/core/fit/excerpt.h"

#include <float.h>
#include <string.h>
#include <sys/param.h>

enum {
    EXCERPT_STRETCHES = 8,

    JUMP_CHOICES = 8,
    LONGEST_SHUFFLED_STRETCH = 128
};

// How many times its range an output may stray past it before a free run counts as unstable.
static const double LEEWAY = 10;

struct extent record_extent(const struct record *record, size_t channel)
{
    struct extent extent = {INFINITY, -INFINITY};
    for (size_t t = 0; t < record->count; t++) {
        double value = record_row(record, t)[channel];
        extent.low = value < extent.low ? value : extent.low;
        extent.high = value > extent.high ? value : extent.high;
    }
    return extent;
}

void record_ranges(const struct record *record, const struct lags *lags,
                   struct output_range *ranges)
{
    for (size_t o = 0; o < lags->outputs; o++) {
        struct extent extent = record_extent(record, lags->inputs + o);
        double low = extent.low, high = extent.high;
        double floor = fmax(DBL_EPSILON * fmax(fabs(low), fabs(high)), 1e-150);
        double margin = LEEWAY * (high - low) + 1e6 * floor;
        ranges[o] = (struct output_range){low - margin, high + margin, floor};
    }
}

struct level record_level(const struct record *record, size_t channel)
{
    double mean = 0, squares = 0, known = 0;
    for (size_t t = 0; t < record->count; t++) {
        double value = record_row(record, t)[channel], offset = value - mean;
        if (isnan(value))
            continue;
        mean += offset / ++known;
        squares += offset * (value - mean);
    }
    return (struct level){mean, known > 0 ? sqrt(squares / known) : 0};
}

// Half the period of the sine that has the same spread and the same steps from row to row.
double record_memory(const struct record *record, const struct lags *lags)
{
    double memory = 1;
    for (size_t channel = lags->inputs; channel < lags->inputs + lags->outputs; channel++) {
        double squares = 0, steps = 0;
        for (size_t t = 1; t < record->count; t++) {
            double step = record_row(record, t)[channel] - record_row(record, t - 1)[channel];
            squares += isnan(step) ? 0 : step * step;
            steps += !isnan(step);
        }
        if (squares > 0)
            memory =
                fmax(memory, M_PI * record_level(record, channel).spread / sqrt(squares / steps));
    }
    return memory;
}

static struct record stretch_of(const struct record *record, size_t first, size_t count)
{
    return (struct record){record_row(record, first), count, record->stride};
}

struct record record_liveliest(const struct record *record, size_t channel, size_t rows)
{
    struct record liveliest = stretch_of(record, 0, MIN(rows, record->count));
    double most = 0;
    for (size_t first = 0; first + rows <= record->count; first += rows / 2 + 1) {
        struct record stretch = stretch_of(record, first, rows);
        double spread = record_level(&stretch, channel).spread;
        liveliest = spread > most ? stretch : liveliest;
        most = fmax(most, spread);
    }
    return liveliest;
}

// Each stretch comes from a different place in its region, so that a rig which repeats itself shows
// every phase. One where the rig is at rest gives way to the region's liveliest.
static struct record choose_stretch(const struct record *record, size_t channel, size_t index,
                                    size_t length)
{
    size_t rows = record->count / EXCERPT_STRETCHES;
    struct record region = stretch_of(record, index * rows, rows);
    struct record liveliest = record_liveliest(&region, channel, length);
    struct record staggered =
        stretch_of(&region, (rows - length) * index / (EXCERPT_STRETCHES - 1), length);
    return record_level(&staggered, channel).spread < record_level(&liveliest, channel).spread / 3
               ? liveliest
               : staggered;
}

struct record record_of_output(const struct record *record, const struct lags *lags, size_t output,
                               struct arena *arena)
{
    size_t inputs = lags->inputs, stride = inputs + 3;
    double *rows = arena_doubles(arena, record->count * stride);
    for (size_t t = 0; rows && t < record->count; t++) {
        const double *row = record_row(record, t);
        double *own = memcpy(rows + t * stride, row, inputs * sizeof *row);
        own[inputs] = row[inputs + output];
        own[inputs + 1] = row[inputs + lags->outputs + output];
        own[inputs + 2] = row[record->stride - 1];
    }
    return (struct record){rows, record->count, stride};
}

static void fill_missing(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
}

struct record record_excerpt(const struct record *record, const struct lags *lags, size_t rows,
                             struct arena *arena)
{
    if (record->count <= rows)
        return *record;
    size_t stride = record->stride, length = rows / EXCERPT_STRETCHES;
    double *copy = arena_doubles(arena, EXCERPT_STRETCHES * (length + 1) * stride), *end = copy;
    for (size_t i = 0; copy && i < EXCERPT_STRETCHES; i++, end += (length + 1) * stride) {
        struct record chosen = choose_stretch(record, lags->inputs, i, length);
        memcpy(end, chosen.rows, length * stride * sizeof *end);
        fill_missing(end + length * stride, stride);
    }
    return (struct record){copy, EXCERPT_STRETCHES * (length + 1), stride};
}

// Of some random rows, the one whose inputs are most like those at `from`, so that a smooth input
// stays smooth.
static size_t jump(const struct record *record, const struct lags *lags, size_t from,
                   struct random *random)
{
    size_t nearest = from;
    double least = INFINITY;
    for (size_t i = 0; i < JUMP_CHOICES; i++) {
        size_t row = random_bits(random) % record->count, input = from % MAX(lags->inputs, 1);
        double distance = fabs(record_row(record, row)[input] - record_row(record, from)[input]);
        if (!(distance >= least)) {
            nearest = row;
            least = distance;
        }
    }
    return nearest;
}

struct record record_shuffle(const struct record *record, const struct lags *lags, size_t rows,
                             size_t lead, size_t length, struct random *random, struct arena *arena)
{
    size_t stride = record->stride, run = lead + length;
    size_t stretch = MIN(LONGEST_SHUFFLED_STRETCH, record->count / 8 + 1), source = 0;
    double *copy = arena_doubles(arena, rows * stride);
    for (size_t t = 0; copy && t < rows; t++) {
        double *row = copy + t * stride;
        size_t age = t % (run + 1);
        source = (source + 1) % record->count;
        if (age == 0)
            source = random_bits(random) % (record->count - lead);
        else if (age >= lead && (source == 0 || random_bits(random) % stretch == 0))
            source = jump(record, lags, source ? source : record->count - 1, random);
        fill_missing(row, stride);
        size_t known = age == run ? 0 : lags->inputs + (age < lead ? lags->outputs : 0);
        memcpy(row, record_row(record, source), known * sizeof *row);
    }
    return (struct record){copy, rows, stride};
}
