#include "clients/cli/input/pivot.h"

#include <math.h>
#include <stdlib.h>

#include "clients/cli/base/interrupt.h"
#include "clients/cli/input/tag_series.h"
#include "clients/cli/output/print.h"
#include "proto/table/datetime.h"

// A session runs on through this many missing rows, and takes more as a gap.
enum { MOST_EMPTY_ROWS = 24, MOST_DENSE_ROWS = 1000000 };
// An output that is logged on change may be silent for this many rows before that is a gap.
enum { MOST_SILENT_ROWS = 1000 };
// Fewer values than this cannot show whether their tag is logged by the clock.
enum { FEWEST_VALUES_TO_JUDGE = 32 };
// A tag that is logged by the clock has dropped out after this many of its steps.
static const double DROPOUT_STEPS = 1.5;

bool pivot_take(struct pivot *pivot, const struct table_entry *entry, struct error *error)
{
    if (!pivot->tags && !(pivot->tags = calloc(pivot->count, sizeof *pivot->tags)))
        return error_no_memory(error);
    struct tag_series *tag = &pivot->tags[entry->column];
    if (entry->first) {
        row_buffer_clear(&tag->buffer);
        *tag = (struct tag_series){0};
    }
    pivot->interleaved |= !entry->first && entry->column != pivot->last_column;
    pivot->last_column = entry->column;
    return isnan(entry->time) || tag_series_add(tag, entry->time, entry->value, error);
}

struct sweep {
    struct tag_series *first, *outputs, *end, *leader;
    struct timeline *timeline;
    bool dense;
    bool gridded;         // the leader's times are uneven, so the rows have their own
    double *row, *values; // the stamp if any, the tags' values, and the time
    double last_time;
    uint64_t empty_rows;
};

// INFINITY at the end. Inputs alone make no rows before the leader's first value or after its last.
static double next_entry_time(const struct sweep *sweep)
{
    double earliest = tag_series_next_time(sweep->leader);
    bool within = sweep->dense || (!isnan(sweep->last_time) && earliest < INFINITY);
    for (const struct tag_series *tag = within ? sweep->first : sweep->outputs; tag < sweep->end;
         tag++)
        earliest = fmin(earliest, tag_series_next_time(tag));
    return earliest;
}

static double next_row_time(const struct sweep *sweep)
{
    double led = tag_series_next_time(sweep->leader), step = sweep->leader->spacing.step;
    double earliest = next_entry_time(sweep);
    if ((earliest == led && !sweep->gridded) || earliest == INFINITY || step == 0)
        return earliest;
    double anchor = isnan(sweep->last_time) ? led : sweep->last_time;
    double time = fmax(anchor + step * round((earliest - anchor) / step), sweep->last_time + step);
    // Rounding must not leave the earliest entry out of every row's reach.
    time = fabs(time - earliest) < step / 100 || !isfinite(time) || time + step / 2 < earliest
               ? earliest
               : time;
    return time > led - step / 2 && !sweep->gridded ? led : time;
}

// Starts a row with what each tag has if it gets no new value.
static void hold_values(struct sweep *sweep, double time)
{
    double row_step = sweep->leader->spacing.step;
    for (const struct tag_series *tag = sweep->first; tag < sweep->end; tag++) {
        // A few changes may be evenly spaced by chance, but hardly one in each row.
        bool clocked = tag->regular && (tag->count >= FEWEST_VALUES_TO_JUDGE ||
                                        fabs(tag->spacing.step - row_step) < row_step / 2);
        bool overdue = time - tag->value_time + row_step >= DROPOUT_STEPS * tag->spacing.step;
        bool holds = sweep->dense || (tag < sweep->outputs && !(clocked && overdue));
        sweep->values[tag - sweep->first] = holds ? tag->value : NAN;
    }
}

static bool give_row(struct sweep *sweep, double time, struct error *error)
{
    if (sweep->timeline->stamp)
        *sweep->row = time;
    sweep->values[sweep->end - sweep->first] = time;
    return timeline_row(sweep->timeline, sweep->row, error);
}

// Time that passed with no entry needs rows, to show it if no stamp does or to hold the inputs.
static bool fill_silence(struct sweep *sweep, double time, struct error *error)
{
    double step = sweep->leader->spacing.step, empty = round((time - sweep->last_time) / step) - 1;
    bool stamped = sweep->timeline->stamp;
    if ((stamped && !sweep->gridded) || step == 0 || !(empty > 0))
        return true;
    if (!sweep->dense && empty > (sweep->gridded ? MOST_SILENT_ROWS : MOST_EMPTY_ROWS)) {
        if (!stamped)
            timeline_gap(sweep->timeline);
        return true;
    }
    if (sweep->dense && (double)sweep->empty_rows + empty > MOST_DENSE_ROWS)
        return error_set(error, ERROR_LIMIT, "its times span more than %d steps", MOST_DENSE_ROWS);
    sweep->empty_rows += (uint64_t)empty;
    for (size_t i = 1; i <= (size_t)empty; i++) {
        hold_values(sweep, sweep->last_time + (double)i * step);
        if (!give_row(sweep, sweep->last_time + (double)i * step, error))
            return false;
    }
    return true;
}

static bool take_values(struct sweep *sweep, double time, struct error *error)
{
    struct tag_series *leader = sweep->gridded ? NULL : sweep->leader;
    double reach = sweep->leader->spacing.step / 2;
    hold_values(sweep, time);
    if (leader && !tag_series_take(leader, time, 0, &sweep->values[leader - sweep->first], error))
        return false;
    reach = leader ? fmin(reach, (tag_series_next_time(leader) - time) / 2) : reach;
    for (struct tag_series *tag = sweep->first; tag < sweep->end; tag++)
        if ((tag != leader &&
             !tag_series_take(tag, time, reach, &sweep->values[tag - sweep->first], error)) ||
            !timeline_check_hour(sweep->timeline, &tag->spacing, error))
            return false;
    return true;
}

static bool give_rows(struct sweep *sweep, struct error *error)
{
    for (double time; (time = next_row_time(sweep)) < INFINITY && !interrupt_signal();
         sweep->last_time = time)
        if (!fill_silence(sweep, time, error) || !take_values(sweep, time, error) ||
            !give_row(sweep, time, error))
            return false;
    return true;
}

static void explain(const struct pivot *pivot, const struct sweep *sweep)
{
    const struct timeline *timeline = sweep->timeline;
    const char *leader = timeline->columns[sweep->leader - pivot->tags].name;
    if (sweep->gridded)
        print_note("%s: the times of %s are uneven, so each value went to the nearest of evenly "
                   "spaced rows",
                   timeline->name, leader);
    for (const struct tag_series *tag = sweep->first; tag < sweep->end; tag++) {
        const char *name = timeline->columns[tag - pivot->tags].name;
        if (tag->rises && tag->falls)
            print_note("%s: the values of %s were sorted by their times", timeline->name, name);
        if (tag->spacing.rounded)
            print_note("%s: the times of %s are rounded, so its values are spaced evenly",
                       timeline->name, name);
        if (tag->placed != sweep->leader->placed)
            print_note("%s: %s has %s where %s has %s, and each went to the nearest row",
                       timeline->name, name, phrase_counted((double)tag->placed, "value").text,
                       leader, phrase_count((double)sweep->leader->placed).text);
        if (tag->crowded_out)
            print_note("%s: %s of %s gave way to a later one in the same row", timeline->name,
                       phrase_counted((double)tag->crowded_out, "value").text, name);
    }
}

bool pivot_finish(struct pivot *pivot, struct timeline *timeline, struct error *error)
{
    size_t stamps = timeline->stamp != TABLE_UNSTAMPED;
    double row[2 * CHANNEL_LIMIT + 2];
    for (size_t i = 0; i <= pivot->count; i++)
        row[i] = NAN;
    struct sweep sweep = {.first = pivot->tags + stamps,
                          .outputs = pivot->tags + stamps + pivot->inputs,
                          .end = pivot->tags + pivot->count,
                          .leader = pivot->tags + stamps,
                          .timeline = timeline,
                          .dense = pivot->dense,
                          .row = row,
                          .values = row + stamps,
                          .last_time = NAN};
    for (struct tag_series *tag = sweep.first; tag < sweep.end; tag++) {
        if (!tag_series_rewind(tag, error))
            return false;
        if (tag_series_overlaps(tag))
            return timeline_refuse_overlap(timeline, tag->turn, error);
        // The table counted a day more for each block of bare times that started over.
        if (timeline->outline.time.time_of_day && !pivot->interleaved)
            tag->offset = DAY_S * round((sweep.first->first_time - tag->first_time) / DAY_S);
        sweep.leader = tag->count >= sweep.leader->count ? tag : sweep.leader;
    }
    sweep.gridded = !sweep.leader->regular && sweep.leader->count >= FEWEST_VALUES_TO_JUDGE;
    if (!give_rows(&sweep, error))
        return false;
    explain(pivot, &sweep);
    return true;
}

void pivot_free(struct pivot *pivot)
{
    for (size_t i = 0; pivot->tags && i < pivot->count; i++)
        row_buffer_clear(&pivot->tags[i].buffer);
    free(pivot->tags);
}
