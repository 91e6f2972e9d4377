#include "clients/cli/input/spacing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/table/datetime.h"

// As in a session, a change of stamp is a gap if it is this many times what its rows account for.
static const double GAP = 1.5;
// Rows were lost from a record kept by the clock if its other steps agree within the first factor,
// and the losses lengthen the mean step by less than the second.
static const double PRECISE = 1.25, MOST_THINNING = 3;
// Even times that drift from their stamps are corrected by this share of each step.
static const double CORRECTION = 1.0 / 32;

enum {
    MOST_PASSES = 16,
    MOST_WEIGHT = 16384,
    FEWEST_UNEQUAL_STEPS = 32,
    ROWS_FOR_EACH_GAP = 10,
    ROWS_FOR_EACH_MISTAKE = 200,
    FEWEST_LIVE_ROWS = 256
};

bool spacing_is_newest_first(const double *rows, size_t count, size_t width)
{
    size_t rises = 0, falls = 0;
    double last = NAN;
    for (size_t i = 0; i < count; i++) {
        double stamp = rows[i * width];
        rises += stamp > last;
        falls += stamp < last;
        last = isnan(stamp) ? last : stamp;
    }
    return falls > 2 * rises + 1;
}

struct block {
    double *rows;
    size_t count, width;
};

static double *row_at(const struct block *block, size_t index)
{
    return block->rows + index * block->width;
}

// How many rows from `first` on share its stamp. They are called a group.
static size_t count_group(const struct block *block, size_t first)
{
    size_t end = first + 1;
    while (end < block->count && *row_at(block, end) == *row_at(block, first))
        end++;
    return end - first;
}

static bool follows_on(double change, size_t before, size_t after, double step)
{
    return change > 0 && change < GAP * step * (double)MAX(before, after);
}

// Of the changes of stamp that are no gaps.
struct measure {
    size_t changes, left_out;
    double least, most;
    double span, rows; // of the groups between two such changes, from the middle of each
};

static struct measure measure_with(const struct block *block, double step)
{
    struct measure measure = {.least = INFINITY};
    double entry = NAN; // the change into the group before
    for (size_t at = count_group(block, 0), before = at, after; at < block->count;
         at += after, before = after) {
        double change = *row_at(block, at) - *row_at(block, at - 1);
        after = count_group(block, at);
        if (!follows_on(change, before, after, step)) {
            measure.left_out += change > 0;
            entry = NAN;
            continue;
        }
        measure.changes++;
        measure.least = MIN(measure.least, change);
        measure.most = MAX(measure.most, change);
        if (entry > 0) {
            measure.span += (entry + change) / 2;
            measure.rows += (double)before;
        }
        entry = change;
    }
    return measure;
}

// Gaps lengthen the mean step, so they are left out until no more show, or most steps would go.
// Rows may come in bursts of `burst`.
static struct measure measure_block(const struct block *block, double burst)
{
    struct measure measure = measure_with(block, INFINITY);
    for (int pass = 0; pass < MOST_PASSES && measure.rows > 0; pass++) {
        struct measure next = measure_with(block, burst * measure.span / measure.rows);
        if (next.changes == measure.changes || next.changes < next.left_out || next.rows == 0)
            break;
        measure = next;
    }
    return measure;
}

static bool rows_differ(const struct block *block, size_t first, size_t count)
{
    return memcmp(row_at(block, first), row_at(block, first + 1),
                  (count - 1) * block->width * sizeof(double)) != 0;
}

// A few rows that come twice, or a few pairs with one stamp, are mistakes and no sign of rounding.
static bool shows_rounding(const struct block *block, const struct measure *measure)
{
    size_t repeats = 0, pairs = 0;
    for (size_t at = 0, size; at < block->count; at += size) {
        size = count_group(block, at);
        bool differ = rows_differ(block, at, size);
        if (differ && size > 2)
            return true;
        pairs += differ;
        repeats += size - 1;
    }
    // As where steps of 1.5 ms are written as 1 and 2.
    bool unequal =
        measure->changes >= FEWEST_UNEQUAL_STEPS && fabs(measure->most / measure->least - 2) < 0.01;
    return pairs > 1 + block->count / ROWS_FOR_EACH_MISTAKE || 2 * repeats > block->count ||
           unequal;
}

// The number with the fewest digits within `tolerance` of this one.
static double simplest_near(double number, double tolerance)
{
    for (int places = -(int)ceil(log10(number)), digits = 0; digits < 15; places++, digits++) {
        double scale = pow(10, abs(places));
        double simple = places < 0 ? round(number / scale) * scale : round(number * scale) / scale;
        if (simple > 0 && fabs(simple - number) <= tolerance)
            return simple;
    }
    return number;
}

static void learn_step(struct spacing *spacing, const struct block *block)
{
    struct measure measure = measure_block(block, 1);
    if (!(measure.span > 0) || !isfinite(measure.span))
        return;
    if (!spacing->rounded && (!spacing->live || measure.rows >= FEWEST_LIVE_ROWS))
        spacing->rounded = shows_rounding(block, &measure);
    double kept = fmin(spacing->weight, fmax(MOST_WEIGHT - (double)block->count, 0));
    spacing->weight = kept + measure.rows;
    double step = (kept * spacing->step + measure.span) / spacing->weight;
    // Each end of the span is known to half a step, or a little worse.
    double scatter = spacing->rounded ? 1.25 * step : measure.most - measure.least;
    spacing->step = simplest_near(step, fmax(scatter / spacing->weight, step * 1e-12));
    spacing->tick = fmax(measure.most, kept > 0 ? spacing->tick : 0);
}

// Gives a group even times, from `last_time` on.
static void spread(struct spacing *spacing, const struct block *block, size_t first, size_t count)
{
    double start = spacing->last_time, step = spacing->step;
    double ahead = spacing->repeats ? 0 : start + step - *row_at(block, first);
    // The rig has changed its rate.
    if (fabs(ahead) > 2 * spacing->tick)
        step = spacing->tick / (double)count;
    if (fabs(ahead) > spacing->tick)
        step *= 1 - copysign(CORRECTION, ahead);
    for (size_t i = 0; i < count; i++)
        spacing->last_time = *row_at(block, first + i) = start + (double)(i + 1) * step;
}

// Sorted by local time, the hour that the clocks repeat in autumn has two rows for each stamp.
static void end_group(struct spacing *spacing)
{
    if (spacing->repeats == 2) {
        spacing->doubled_from = spacing->doubled++ ? spacing->doubled_from : spacing->last_stamp;
        return;
    }
    if (spacing->unlike > 1 && spacing->last_stamp - spacing->doubled_from == HOUR_S)
        spacing->doubled_hour = spacing->doubled_from;
    spacing->doubled = spacing->unlike = 0;
}

double spacing_count_lost(const struct spacing *spacing, double change)
{
    if (change < 0)
        return INFINITY;
    return spacing->step > 0 && change >= GAP * spacing->step ? round(change / spacing->step) - 1
                                                              : 0;
}

void spacing_take(struct spacing *spacing, double *rows, size_t count, size_t width)
{
    const struct block block = {rows, count, width};
    if (count > 0)
        learn_step(spacing, &block);
    for (size_t at = 0, size; at < count; at += size) {
        double stamp = *row_at(&block, at), step = spacing->step;
        double change = spacing->repeats ? stamp - spacing->last_stamp : NAN;
        size = count_group(&block, at);
        if (isnan(stamp)) {
            spacing->last_stamp += step;
            spacing->last_time += step;
            continue;
        }
        if (change != 0) {
            bool gap = change > 0 && step > 0 && !follows_on(change, spacing->repeats, size, step);
            spacing->gaps += gap;
            spacing->setbacks += change < 0;
            if (gap || !(change > 0))
                spacing->last_time = gap ? fmax(stamp - step, spacing->last_time) : stamp - step;
            end_group(spacing);
            spacing->repeats = 0;
        }
        spacing->unlike += size == 2 && rows_differ(&block, at, size);
        spacing->last_stamp = stamp;
        if (spacing->rounded)
            spread(spacing, &block, at, size);
        else
            spacing->last_time = stamp;
        spacing->repeats += size;
    }
}

// How many rows from `first` on follow one another within `longest`. They are called a run.
static size_t count_run(const struct block *block, size_t first, double longest)
{
    size_t end = first + 1;
    for (; end < block->count; end++) {
        double change = *row_at(block, end) - *row_at(block, end - 1);
        if (!(change >= 0 && change <= longest))
            break;
    }
    return end - first;
}

// Late stamps catch up, so they keep near a straight line. Those of uneven rows wander from it.
static bool keeps_pace(const struct block *block, const struct measure *bursts)
{
    for (size_t at = 0, size; at < block->count; at += size) {
        size = count_run(block, at, bursts->most);
        double start = *row_at(block, at), span = *row_at(block, at + size - 1) - start;
        double earliest = 0, latest = 0;
        for (size_t i = 1; i < size; i++) {
            double late = *row_at(block, at + i) - start - span * (double)i / (double)(size - 1);
            earliest = fmin(earliest, late);
            latest = fmax(latest, late);
        }
        if (latest - earliest > 2 * bursts->most)
            return false;
    }
    return block->count >= FEWEST_LIVE_ROWS * (bursts->left_out + 1);
}

static void space_runs(struct spacing *spacing, const struct block *block, double step)
{
    double longest = GAP * ROWS_FOR_EACH_GAP * step;
    for (size_t at = 0, size; at < block->count; at += size) {
        size = count_run(block, at, longest);
        double start = *row_at(block, at), end = *row_at(block, at + size - 1), own = step;
        if (at == 0 && spacing->repeats && fabs(start - spacing->last_time) < longest)
            start = spacing->last_time + step;
        if (size >= FEWEST_LIVE_ROWS && end > start)
            own = simplest_near((end - start) / (double)(size - 1), longest / 2 / (double)size);
        for (size_t i = 0; i < size; i++)
            *row_at(block, at + i) = start + (double)i * own;
    }
}

void spacing_explain_jumps(struct spacing *spacing, double *rows, size_t count, size_t width)
{
    const struct block block = {rows, count, width};
    if (count < FEWEST_LIVE_ROWS && spacing->jumps == JUMPS_OF_LATE_STAMPS) {
        space_runs(spacing, &block, spacing->step);
        return;
    }
    spacing->jumps = spacing->live && count < FEWEST_LIVE_ROWS ? JUMPS_UNKNOWN : JUMPS_OF_LOST_ROWS;
    if (count == 0)
        return;
    struct measure steps = measure_block(&block, 1);
    if (ROWS_FOR_EACH_GAP * steps.left_out <= count)
        return;
    struct measure bursts = measure_block(&block, ROWS_FOR_EACH_GAP);
    double mean_step = bursts.span / bursts.rows;
    if (steps.most < PRECISE * steps.least && mean_step < MOST_THINNING * steps.least)
        return;
    spacing->jumps =
        mean_step > 0 && keeps_pace(&block, &bursts) ? JUMPS_OF_LATE_STAMPS : JUMPS_OF_UNEVEN_ROWS;
    if (spacing->jumps == JUMPS_OF_LATE_STAMPS)
        space_runs(spacing, &block, mean_step);
}

bool spacing_is_irregular(const struct spacing *spacing, size_t rows)
{
    return ROWS_FOR_EACH_GAP * spacing->gaps > rows;
}
