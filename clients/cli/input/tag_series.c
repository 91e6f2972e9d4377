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

bool track_add(struct track *track, double time, double value, struct error *error)
{
    track->spool.width = ENTRY_WIDTH;
    double *row = spool_add(&track->spool, error);
    if (!row)
        return false;
    if (track->count++ == 0)
        track->first_time = track->last_time = time;
    if (!track->rises || !track->falls)
        track->turn = track->last_time;
    track->rises += time > track->last_time;
    track->falls += time < track->last_time;
    row[TIME] = track->last_time = time;
    row[VALUE] = value;
    return true;
}

static void space_block(struct track *track)
{
    if (track->regular)
        spacing_take(&track->spacing, track->spool.block, track->spool.held, ENTRY_WIDTH);
}

static int compare_numbers(const void *one, const void *other)
{
    double first = *(const double *)one, second = *(const double *)other;
    return (first > second) - (first < second);
}

// A step short enough to give nearly each entry a row of its own. `steps` is scratch.
static double short_step(const struct spool *spool, double *steps)
{
    size_t count = 0;
    for (size_t i = 1; i < spool->held; i++) {
        steps[count] = spool->block[i * ENTRY_WIDTH] - spool->block[(i - 1) * ENTRY_WIDTH];
        count += steps[count] > 0 && isfinite(steps[count]);
    }
    qsort(steps, count, sizeof *steps, compare_numbers);
    return count ? fmax(steps[count * SHORT_STEP_PERCENTILE / 100],
                        steps[count / 2] / MOST_ROWS_IN_MEDIAN_STEP)
                 : 0;
}

bool track_rewind(struct track *track, struct error *error)
{
    struct spool *spool = &track->spool;
    track->value = NAN;
    if (!spool_rewind(spool, track->falls > track->rises, error) ||
        (track->rises && track->falls && !spool_sort(spool, &track->crossings, error)))
        return false;
    if (spool->held == 0)
        return true;
    // The spacing is tried on a copy, since it may change the times.
    size_t size = spool->held * ENTRY_WIDTH * sizeof *spool->block;
    double *copy = malloc(size);
    if (!copy)
        return error_no_memory(error);
    struct spacing trial = {0};
    spacing_take(&trial, memcpy(copy, spool->block, size), spool->held, ENTRY_WIDTH);
    track->regular = !spacing_is_irregular(&trial, spool->held);
    if (!track->regular)
        track->spacing.step = short_step(spool, copy);
    free(copy);
    space_block(track);
    return true;
}

bool track_overlaps(const struct track *track)
{
    uint64_t setbacks = MIN(track->rises, track->falls);
    return track->count > ENTRIES_FOR_EACH_SETBACK * setbacks &&
           track->crossings > (int64_t)(CROSSINGS_FOR_EACH_SETBACK * setbacks);
}

double track_next_time(const struct track *track)
{
    return spool_row(&track->spool) ? spool_row(&track->spool)[TIME] + track->offset : INFINITY;
}

bool track_take(struct track *track, double row_time, double reach, double *value,
                struct error *error)
{
    for (bool taken = false; track_next_time(track) <= row_time + (taken ? 0 : reach);
         taken = true) {
        double next = spool_row(&track->spool)[VALUE];
        track->crowded_out += taken && next != *value;
        track->placed += !taken;
        track->value = *value = next;
        track->value_time = track_next_time(track);
        if (!spool_advance(&track->spool, error))
            return false;
        if (track->spool.taken == 0)
            space_block(track);
    }
    return true;
}
