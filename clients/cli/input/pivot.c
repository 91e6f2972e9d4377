#include "clients/cli/input/pivot.h"

#include <math.h>
#include <stdlib.h>

#include "clients/cli/pace.h"
#include "clients/cli/print.h"

enum { TIME, VALUE, ENTRY_WIDTH };
// A session runs on through this many missing rows, and takes more as a gap.
enum { MOST_EMPTY_ROWS = 24, MOST_DENSE_ROWS = 1000000 };

// One tag's entries.
struct track {
    struct spool spool;
    struct spacing spacing;
    uint64_t count, rises, falls, placed, crowded_out;
    double last_time;
};

bool pivot_take(struct pivot *pivot, const struct table_entry *entry, struct error *error)
{
    if (!pivot->tracks && !(pivot->tracks = calloc(pivot->count, sizeof *pivot->tracks)))
        return error_no_memory(error);
    struct track *track = &pivot->tracks[entry->column];
    if (entry->first) {
        spool_clear(&track->spool);
        *track = (struct track){{ENTRY_WIDTH}, .last_time = NAN};
    }
    if (isnan(entry->time))
        return true;
    double *row = spool_add(&track->spool, error);
    if (!row)
        return false;
    track->count++;
    track->rises += entry->time > track->last_time;
    track->falls += entry->time < track->last_time;
    row[TIME] = track->last_time = entry->time;
    row[VALUE] = entry->value;
    return true;
}

static void space_block(struct track *track)
{
    spacing_take(&track->spacing, track->spool.block, track->spool.held, ENTRY_WIDTH);
}

static bool rewind_track(struct track *track, struct error *error)
{
    if (!spool_rewind(&track->spool, track->falls > track->rises, error) ||
        (track->rises && track->falls && !spool_sort(&track->spool, error)))
        return false;
    space_block(track);
    return true;
}

static double next_time(const struct track *track)
{
    return spool_row(&track->spool) ? spool_row(&track->spool)[TIME] : INFINITY;
}

// Takes the next entry if it is nearest to this row, and any more that are not past it.
static bool take_value(struct track *track, double row_time, double reach, double *value,
                       struct error *error)
{
    for (double taken = NAN; next_time(track) <= row_time + (isnan(taken) ? reach : 0);) {
        const double *entry = spool_row(&track->spool);
        track->crowded_out += !isnan(taken) && entry[VALUE] != *value;
        track->placed += isnan(taken);
        taken = entry[TIME];
        *value = entry[VALUE];
        if (!spool_advance(&track->spool, error))
            return false;
        if (track->spool.taken == 0)
            space_block(track);
    }
    return true;
}

struct sweep {
    struct track *first, *end, *leader;
    struct timeline *timeline;
    bool dense;
    double *row, *values; // the stamp if any, the tags' values, and the time
    double last_time;
    uint64_t empty_rows;
};

// INFINITY at the end.
static double next_row_time(const struct sweep *sweep)
{
    double led = next_time(sweep->leader), step = sweep->leader->spacing.step, earliest = led;
    for (const struct track *track = sweep->first; track < sweep->end; track++)
        earliest = fmin(earliest, next_time(track));
    if (earliest == led || step == 0)
        return earliest;
    double anchor = isnan(sweep->last_time) ? led : sweep->last_time;
    double time = fmax(anchor + step * round((earliest - anchor) / step), sweep->last_time + step);
    // Rounding must not leave the earliest entry out of every row's reach.
    time = fabs(time - earliest) < step / 100 || !isfinite(time) || time + step / 2 < earliest
               ? earliest
               : time;
    return time > led - step / 2 ? led : time;
}

static bool give_row(struct sweep *sweep, double time, struct error *error)
{
    if (sweep->timeline->stamp)
        *sweep->row = time;
    sweep->values[sweep->end - sweep->first] = time;
    return timeline_row(sweep->timeline, sweep->row, error);
}

// With no stamp to show it, time that passed with no entry must be told in another way.
static bool bridge(struct sweep *sweep, double time, struct error *error)
{
    double step = sweep->leader->spacing.step, empty = round((time - sweep->last_time) / step) - 1;
    if (sweep->timeline->stamp || step == 0 || !(empty > 0))
        return true;
    if (!sweep->dense && empty > MOST_EMPTY_ROWS) {
        timeline_gap(sweep->timeline);
        return true;
    }
    if (sweep->dense && (double)sweep->empty_rows + empty > MOST_DENSE_ROWS)
        return error_set(error, ERROR_LIMIT, "its times span more than %d steps", MOST_DENSE_ROWS);
    sweep->empty_rows += (uint64_t)empty;
    for (size_t i = 1; i <= (size_t)empty; i++)
        if (!give_row(sweep, sweep->last_time + (double)i * step, error))
            return false;
    return true;
}

static bool give_rows(struct sweep *sweep, struct error *error)
{
    for (double time; (time = next_row_time(sweep)) < INFINITY && !pace_interrupted();
         sweep->last_time = time) {
        for (struct track *track = sweep->first; track < sweep->end && !sweep->dense; track++)
            sweep->values[track - sweep->first] = NAN;
        if (!bridge(sweep, time, error) ||
            !take_value(sweep->leader, time, 0, &sweep->values[sweep->leader - sweep->first],
                        error))
            return false;
        double reach = fmin(sweep->leader->spacing.step, next_time(sweep->leader) - time) / 2;
        for (struct track *track = sweep->first; track < sweep->end; track++)
            if (track != sweep->leader &&
                !take_value(track, time, reach, &sweep->values[track - sweep->first], error))
                return false;
        if (!give_row(sweep, time, error))
            return false;
    }
    return true;
}

static void explain(const struct pivot *pivot, const struct sweep *sweep)
{
    const struct timeline *timeline = sweep->timeline;
    const char *leader = timeline->columns[sweep->leader - pivot->tracks].name;
    for (const struct track *track = sweep->first; track < sweep->end; track++) {
        const char *name = timeline->columns[track - pivot->tracks].name;
        if (track->rises && track->falls)
            print_note("%s: the values of %s were sorted by their times", timeline->name, name);
        if (track->spacing.rounded)
            print_note("%s: the times of %s are rounded, so its values are spaced evenly",
                       timeline->name, name);
        if (track->placed != sweep->leader->placed)
            print_note("%s: %s has %s where %s has %s, and each went to the nearest row",
                       timeline->name, name, phrase_counted((double)track->placed, "value").text,
                       leader, phrase_count((double)sweep->leader->placed).text);
        if (track->crowded_out)
            print_note("%s: %s of %s gave way to a later one in the same row", timeline->name,
                       phrase_counted((double)track->crowded_out, "value").text, name);
    }
}

bool pivot_finish(struct pivot *pivot, struct timeline *timeline, struct error *error)
{
    size_t stamps = timeline->stamp != TABLE_UNSTAMPED;
    double row[2 * CHANNEL_LIMIT + 2];
    for (size_t i = 0; i <= pivot->count; i++)
        row[i] = NAN;
    struct sweep sweep = {pivot->tracks + stamps, pivot->tracks + pivot->count,
                          pivot->tracks + stamps, timeline,
                          pivot->dense,           row,
                          row + stamps,           NAN};
    for (struct track *track = sweep.first; track < sweep.end; track++) {
        if (!rewind_track(track, error))
            return false;
        sweep.leader = track->count >= sweep.leader->count ? track : sweep.leader;
    }
    if (!give_rows(&sweep, error))
        return false;
    explain(pivot, &sweep);
    return true;
}

void pivot_free(struct pivot *pivot)
{
    for (size_t i = 0; pivot->tracks && i < pivot->count; i++)
        spool_clear(&pivot->tracks[i].spool);
    free(pivot->tracks);
}
