#include "clients/cli/input/tag_series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { TIME, VALUE, ENTRY_WIDTH };
// Sorting one late value, or one stretch that fills a hole, changes between runs at most this
// often.
enum { CROSSINGS_FOR_EACH_SETBACK = 4 };
// With fewer entries for each step against their order, they are in no order at all.
enum { ENTRIES_FOR_EACH_SETBACK = 8 };
enum { SHORT_STEP_PERCENTILE = 10, MOST_ROWS_IN_MEDIAN_STEP = 8 };

bool tag_series_add(struct tag_series *tag, double time, double value, struct error *error)
{
    tag->buffer.width = ENTRY_WIDTH;
    double *row = row_buffer_add(&tag->buffer, error);
    if (!row)
        return false;
    if (tag->count++ == 0)
        tag->first_time = tag->last_time = time;
    if (!tag->rises || !tag->falls)
        tag->turn = tag->last_time;
    tag->rises += time > tag->last_time;
    tag->falls += time < tag->last_time;
    row[TIME] = tag->last_time = time;
    row[VALUE] = value;
    return true;
}

static void space_block(struct tag_series *tag)
{
    if (tag->regular)
        spacing_take(&tag->spacing, tag->buffer.block, tag->buffer.held, ENTRY_WIDTH);
}

static int compare_numbers(const void *one, const void *other)
{
    double first = *(const double *)one, second = *(const double *)other;
    return (first > second) - (first < second);
}

// A step short enough to give nearly each entry a row of its own. `steps` is scratch.
static double short_step(const struct row_buffer *buffer, double *steps)
{
    size_t count = 0;
    for (size_t i = 1; i < buffer->held; i++) {
        steps[count] = buffer->block[i * ENTRY_WIDTH] - buffer->block[(i - 1) * ENTRY_WIDTH];
        count += steps[count] > 0 && isfinite(steps[count]);
    }
    qsort(steps, count, sizeof *steps, compare_numbers);
    return count ? fmax(steps[count * SHORT_STEP_PERCENTILE / 100],
                        steps[count / 2] / MOST_ROWS_IN_MEDIAN_STEP)
                 : 0;
}

bool tag_series_rewind(struct tag_series *tag, struct error *error)
{
    struct row_buffer *buffer = &tag->buffer;
    tag->value = NAN;
    if (!row_buffer_rewind(buffer, tag->falls > tag->rises, error) ||
        (tag->rises && tag->falls && !row_buffer_sort(buffer, &tag->crossings, error)))
        return false;
    if (buffer->held == 0)
        return true;
    // The spacing is tried on a copy, since it may change the times.
    size_t size = buffer->held * ENTRY_WIDTH * sizeof *buffer->block;
    double *copy = malloc(size);
    if (!copy)
        return error_no_memory(error);
    struct spacing tentative = {0};
    spacing_take(&tentative, memcpy(copy, buffer->block, size), buffer->held, ENTRY_WIDTH);
    tag->regular = !spacing_is_irregular(&tentative, buffer->held);
    if (!tag->regular)
        tag->spacing.step = short_step(buffer, copy);
    free(copy);
    space_block(tag);
    return true;
}

bool tag_series_overlaps(const struct tag_series *tag)
{
    uint64_t setbacks = MIN(tag->rises, tag->falls);
    return tag->count > ENTRIES_FOR_EACH_SETBACK * setbacks &&
           tag->crossings > (int64_t)(CROSSINGS_FOR_EACH_SETBACK * setbacks);
}

double tag_series_next_time(const struct tag_series *tag)
{
    return row_buffer_row(&tag->buffer) ? row_buffer_row(&tag->buffer)[TIME] + tag->offset
                                        : INFINITY;
}

bool tag_series_take(struct tag_series *tag, double row_time, double reach, double *value,
                     struct error *error)
{
    for (bool taken = false; tag_series_next_time(tag) <= row_time + (taken ? 0 : reach);
         taken = true) {
        double next = row_buffer_row(&tag->buffer)[VALUE];
        tag->crowded_out += taken && next != *value;
        tag->placed += !taken;
        tag->value = *value = next;
        tag->value_time = tag_series_next_time(tag);
        if (!row_buffer_advance(&tag->buffer, error))
            return false;
        if (tag->buffer.taken == 0)
            space_block(tag);
    }
    return true;
}
