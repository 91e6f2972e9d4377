#include "daemon/core/fit/subsample.h"

#include <string.h>
#include <sys/param.h>

enum { SUBSAMPLE_STRETCHES = 8, JUMP_CHOICES = 8, LONGEST_SHUFFLED_STRETCH = 128 };

// Half the period of the sine that has the same spread and the same steps from row to row.
double record_correlation_time(const struct record *record, const struct lags *lags)
{
    double correlation_time = 1;
    for (size_t channel = lags->inputs; channel < lags->inputs + lags->outputs; channel++) {
        double squares = 0, steps = 0;
        for (size_t t = 1; t < record->count; t++) {
            double step = record_row(record, t)[channel] - record_row(record, t - 1)[channel];
            squares += isnan(step) ? 0 : step * step;
            steps += !isnan(step);
        }
        if (squares > 0)
            correlation_time = fmax(correlation_time, M_PI * record_level(record, channel).spread /
                                                          sqrt(squares / steps));
    }
    return correlation_time;
}

static struct record stretch_of(const struct record *record, size_t first, size_t count)
{
    return (struct record){record_row(record, first), count, record->stride};
}

struct record record_most_excited(const struct record *record, size_t channel, size_t rows)
{
    struct record most_excited = stretch_of(record, 0, MIN(rows, record->count));
    double most = 0;
    for (size_t first = 0; first + rows <= record->count; first += rows / 2 + 1) {
        struct record stretch = stretch_of(record, first, rows);
        double spread = record_level(&stretch, channel).spread;
        most_excited = spread > most ? stretch : most_excited;
        most = fmax(most, spread);
    }
    return most_excited;
}

// Each stretch comes from a different place in its region, so that a rig which repeats itself shows
// every phase. One where the rig is at rest gives way to the region's most excited.
static struct record choose_stretch(const struct record *record, size_t channel, size_t index,
                                    size_t length)
{
    size_t rows = record->count / SUBSAMPLE_STRETCHES;
    struct record region = stretch_of(record, index * rows, rows);
    struct record most_excited = record_most_excited(&region, channel, length);
    struct record staggered =
        stretch_of(&region, (rows - length) * index / (SUBSAMPLE_STRETCHES - 1), length);
    return record_level(&staggered, channel).spread <
                   record_level(&most_excited, channel).spread / 3
               ? most_excited
               : staggered;
}

static void fill_missing(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
}

struct record record_subsample(const struct record *record, const struct lags *lags, size_t rows,
                               struct arena *arena)
{
    if (record->count <= rows)
        return *record;
    size_t stride = record->stride, length = rows / SUBSAMPLE_STRETCHES;
    double *copy = arena_doubles(arena, SUBSAMPLE_STRETCHES * (length + 1) * stride), *end = copy;
    for (size_t i = 0; copy && i < SUBSAMPLE_STRETCHES; i++, end += (length + 1) * stride) {
        struct record chosen = choose_stretch(record, lags->inputs, i, length);
        memcpy(end, chosen.rows, length * stride * sizeof *end);
        fill_missing(end + length * stride, stride);
    }
    return (struct record){copy, SUBSAMPLE_STRETCHES * (length + 1), stride};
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
    size_t stretch = MIN(LONGEST_SHUFFLED_STRETCH, record->count / 8 + 1), from_row = 0;
    double *copy = arena_doubles(arena, rows * stride);
    for (size_t t = 0; copy && t < rows; t++) {
        double *row = copy + t * stride;
        size_t age = t % (run + 1);
        from_row = (from_row + 1) % record->count;
        if (age == 0)
            from_row = random_bits(random) % (record->count - lead);
        else if (age >= lead && (from_row == 0 || random_bits(random) % stretch == 0))
            from_row = jump(record, lags, from_row ? from_row : record->count - 1, random);
        fill_missing(row, stride);
        size_t known = age == run ? 0 : lags->inputs + (age < lead ? lags->outputs : 0);
        memcpy(row, record_row(record, from_row), known * sizeof *row);
    }
    return (struct record){copy, rows, stride};
}
