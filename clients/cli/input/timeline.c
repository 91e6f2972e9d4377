#include "clients/cli/input/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "clients/cli/base/interrupt.h"
#include "clients/cli/output/print.h"
#include "proto/table/datetime.h"

enum { FEWEST_LIVE_ROWS = 16 };             // to give a period, when more are to come
static const double LONGEST_PERIOD_S = 1e9; // that a session takes

static bool has_time(const struct timeline *timeline)
{
    return timeline->outline.time.position;
}

static struct phrase time_name(const struct timeline *timeline)
{
    const struct table_column *time = &timeline->outline.time;
    return *time->name ? phrase_format("\"%s\"", time->name)
                       : phrase_format("column%zu", time->position);
}

bool timeline_begin(struct timeline *timeline, struct table_outline outline,
                    const struct table_column *columns, struct error *error)
{
    timeline->outline = outline;
    timeline->buffer.width = outline.count + 2;
    timeline->last_clock_s = timeline->last_time_s = NAN;
    timeline->columns = calloc(outline.count, sizeof *columns);
    if (!timeline->columns)
        return error_no_memory(error);
    memcpy(timeline->columns, columns, outline.count * sizeof *columns);
    return true;
}

static double first_time(const struct row_buffer *buffer)
{
    double time = NAN;
    for (size_t i = 0; i < buffer->held && isnan(time); i++)
        time = buffer->block[i * buffer->width];
    return time;
}

static void convert_times(struct timeline *timeline)
{
    const struct row_buffer *buffer = &timeline->buffer;
    for (size_t i = 0; i < buffer->held; i++) {
        double *time = buffer->block + i * buffer->width;
        *time = timescale_seconds(&timeline->scale, *time);
        if (!timeline->newest_first || !timeline->outline.time.time_of_day || isnan(*time))
            continue;
        // The table counted the days from the wrong end.
        double last_s = isnan(timeline->last_clock_s) ? fmod(*time, DAY_S) : timeline->last_clock_s;
        timeline->last_clock_s = *time += DAY_S * round((last_s - *time) / DAY_S);
    }
}

bool timeline_refuse_overlap(const struct timeline *timeline, double stamp, struct error *error)
{
    const struct table_column *time = &timeline->outline.time;
    struct timescale scale = timescale_find(time, timeline->unit, stamp);
    return error_set(error, ERROR_INVALID,
                     "%s: near %s, the same times come twice with other values, as when clocks go "
                     "back in autumn or a logger restarts; export the times in UTC or with their "
                     "zone, or split the file there",
                     timeline->name, timescale_phrase(&scale, time, stamp).text);
}

bool timeline_check_hour(const struct timeline *timeline, const struct spacing *spacing,
                         struct error *error)
{
    return !timeline->outline.time.time || spacing->doubled_hour == 0 ||
           timeline_refuse_overlap(timeline, spacing->doubled_hour, error);
}

static void explain_time(const struct timeline *timeline, double first, bool whole)
{
    const struct timescale *scale = &timeline->scale;
    double step = timeline->spacing.step;
    const char *name = timeline->name;
    struct phrase time = time_name(timeline), period = phrase_number(step, 6);
    if (scale->unix_unit && scale->unit_s < 1)
        print_note("%s: %s is taken as Unix time in %s", name, time.text, scale->unix_unit);
    if (timeline->stamp == TABLE_TIME && !scale->known && step > 0)
        print_note("%s: %s is taken as seconds, which gives a period of %s s; if it is in %s, give "
                   "--time-unit",
                   name, time.text, period.text,
                   timescale_is_like_days(first, step) ? "days" : "another unit");
    size_t rows = timeline->buffer.held;
    bool uneven = !timeline->outline.time.unsure && rows >= FEWEST_LIVE_ROWS &&
                  timeline->spacing.jumps == JUMPS_OF_UNEVEN_ROWS;
    if (timeline->spacing.jumps == JUMPS_OF_LATE_STAMPS)
        print_note("%s: %s jitters about a steady rate, so the rows are taken as evenly spaced",
                   name, time.text);
    if (uneven)
        print_note("%s: %s is too uneven for one period, so time constants will be off; in long "
                   "form, the values would go to evenly spaced rows",
                   name, time.text);
    if (timeline->stamp == TABLE_TIME || !timeline->period_s || uneven)
        return;
    if (!scale->known) {
        print_note("%s: %s looks like the time, but has no unit; give --time-unit to take the "
                   "period from it",
                   name, time.text);
    } else if (step > 0 && step <= LONGEST_PERIOD_S && (whole || rows >= FEWEST_LIVE_ROWS)) {
        *timeline->period_s = step;
        print_note("%s: the period is %s s, from %s", name, period.text, time.text);
    } else {
        print_note("%s: %s looks like the time; name it with --time to take the period from it",
                   name, time.text);
    }
}

// A session finds the gaps in its own stamp, and long form has rows for them.
static bool mark_jump(struct timeline *timeline, double time_s, struct error *error)
{
    const struct table_outline *outline = &timeline->outline;
    if (!timeline->lost || timeline->stamp || !has_time(timeline) || outline->long_form ||
        outline->time.unsure)
        return true;
    double lost = spacing_count_lost(&timeline->spacing, time_s - timeline->last_time_s);
    timeline->last_time_s = isnan(time_s) ? timeline->last_time_s + timeline->spacing.step : time_s;
    enum spacing_jumps jumps = timeline->spacing.jumps;
    if (lost == 0 || jumps == JUMPS_UNKNOWN || jumps == JUMPS_OF_UNEVEN_ROWS)
        return true;
    timeline->marked++;
    return timeline->lost(timeline->handler.context, lost, error);
}

static bool pass_rows(struct timeline *timeline, struct error *error)
{
    const struct table_handler *handler = &timeline->handler;
    struct row_buffer *buffer = &timeline->buffer;
    for (size_t i = 0; i < buffer->held; i++) {
        double *row = buffer->block + i * buffer->width;
        bool marked = row[buffer->width - 1] > 0;
        // Backwards, the text that came before a row follows it.
        bool gap = timeline->newest_first ? timeline->interrupted : marked;
        timeline->interrupted = timeline->newest_first ? marked : timeline->interrupted;
        timeline->last_time_s = gap ? NAN : timeline->last_time_s;
        if (timeline->stamp == TABLE_TIME)
            row[1] = row[0];
        if ((gap && handler->gap && !handler->gap(handler->context, error)) ||
            !mark_jump(timeline, row[0], error) || !handler->row(handler->context, row + 1, error))
            return false;
    }
    return true;
}

// `whole` says that it was not cut short by a pause.
static bool pass_block(struct timeline *timeline, bool whole, struct error *error)
{
    const struct table_handler *handler = &timeline->handler;
    struct row_buffer *buffer = &timeline->buffer;
    bool first = !timeline->begun, was_rounded = timeline->spacing.rounded;
    timeline->begun = true;
    if (first)
        timeline->scale =
            timescale_find(&timeline->outline.time, timeline->unit, first_time(buffer));
    if (has_time(timeline)) {
        convert_times(timeline);
        timeline->spacing.live = !whole;
        if (!timeline->outline.long_form)
            spacing_explain_jumps(&timeline->spacing, buffer->block, buffer->held, buffer->width);
        spacing_take(&timeline->spacing, buffer->block, buffer->held, buffer->width);
    }
    timeline->refused = !timeline_check_hour(timeline, &timeline->spacing, error);
    if (timeline->refused)
        return false;
    if (first && has_time(timeline))
        explain_time(timeline, first_time(buffer), whole);
    else if (first && timeline->unit)
        print_note("%s: --time-unit has no effect, since no time is named with --time",
                   timeline->name);
    if (timeline->spacing.rounded && !was_rounded && timeline->stamp == TABLE_TIME)
        print_note("%s: %s is rounded, so the rows are given even times, %s s apart",
                   timeline->name, time_name(timeline).text,
                   phrase_number(timeline->spacing.step, 6).text);
    bool passed =
        (!first || !handler->begin || handler->begin(handler->context, timeline->columns, error)) &&
        pass_rows(timeline, error);
    buffer->held = 0;
    timeline->refused = !passed;
    return passed;
}

static bool release(struct timeline *timeline, bool whole, struct error *error)
{
    const struct row_buffer *buffer = &timeline->buffer;
    enum table_direction direction = timeline->outline.direction;
    if (!timeline->begun && !timeline->newest_first &&
        (direction ? direction == TABLE_NEWEST_FIRST
                   : spacing_is_newest_first(buffer->block, buffer->held, buffer->width))) {
        timeline->newest_first = true;
        print_note("%s: the newest row comes first, so it is read from its end", timeline->name);
    }
    return timeline->newest_first || buffer->held == 0 || pass_block(timeline, whole, error);
}

bool timeline_release(struct timeline *timeline, struct error *error)
{
    return release(timeline, false, error);
}

bool timeline_row(struct timeline *timeline, const double *values, struct error *error)
{
    struct row_buffer *buffer = &timeline->buffer;
    size_t count = timeline->outline.count;
    double *row = row_buffer_add(buffer, error);
    if (!row)
        return false;
    // A counter shows the direction too.
    row[0] = values[has_time(timeline) || !timeline->stamp ? count : 0];
    memcpy(row + 1, values, count * sizeof *values);
    row[count + 1] = timeline->interrupted;
    timeline->interrupted = false;
    bool ordered = has_time(timeline) || timeline->stamp;
    return (ordered && buffer->held < BUFFER_BLOCK_ROWS) || release(timeline, true, error);
}

void timeline_gap(struct timeline *timeline)
{
    timeline->interrupted = true;
}

bool timeline_finish(struct timeline *timeline, struct error *error)
{
    struct row_buffer *buffer = &timeline->buffer;
    if (!release(timeline, true, error) ||
        (timeline->newest_first && !row_buffer_rewind(buffer, true, error)))
        return false;
    while (buffer->held && !interrupt_signal())
        if (!pass_block(timeline, true, error) || !row_buffer_load(buffer, error))
            return false;
    if (timeline->marked)
        print_note("%s: %s has %s, where rows count as lost; give --even if none were",
                   timeline->name, time_name(timeline).text,
                   phrase_counted((double)timeline->marked, "jump").text);
    return timeline->begun || interrupt_signal() || pass_block(timeline, true, error);
}

void timeline_free(struct timeline *timeline)
{
    row_buffer_clear(&timeline->buffer);
    free(timeline->columns);
}
