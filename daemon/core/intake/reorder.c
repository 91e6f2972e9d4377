#include "daemon/core/intake/reorder.h"

#include <math.h>
#include <string.h>

#include "daemon/core/base/sort.h"

// In steps: the next sample lies between the first two, and is uneven if it is off by the third.
static const double NEAREST = 0.5, FURTHEST = 1.5, UNEVEN = 0.2;
// A counter that falls has wrapped if that explains it with no more than this many samples lost.
static const double MOST_LOST_AT_WRAP = 32;

enum { FEWEST_STEPS = 3, STEP_INTERVAL = 16 };

static void forget_stamps(struct reorder *reorder)
{
    reorder->last = NAN;
    for (size_t i = 0; i < REORDER_RECENT; i++)
        reorder->recent[i][0] = NAN;
}

void reorder_init(struct reorder *reorder, struct arena *arena)
{
    reorder->held = arena_doubles(arena, (reorder->window + 1) * reorder->width);
    reorder->stray = arena_doubles(arena, reorder->width);
    reorder->step = reorder->is_counter;
    forget_stamps(reorder);
}

static double *held_at(const struct reorder *reorder, size_t index)
{
    return reorder->held + index * reorder->width;
}

// Equal samples have equal digests, which are whole numbers that a double holds exactly.
static double digest(const struct reorder *reorder, const double *sample)
{
    uint64_t hash = 0, bits = 0;
    for (size_t i = 1; i < reorder->width; i++) {
        memcpy(&bits, &sample[i], sizeof bits);
        hash = (hash ^ bits ^ (bits >> 32)) * 0x9e3779b97f4a7c15U;
    }
    return (double)(hash >> 12);
}

static double difference(const struct reorder *reorder, double later, double earlier)
{
    return reorder->modulus > 0 ? remainder(later - earlier, reorder->modulus) : later - earlier;
}

// In steps. While the step is unknown, any later stamp is the next.
static double distance(const struct reorder *reorder, double later, double earlier)
{
    double span = difference(reorder, later, earlier);
    if (reorder->step > 0)
        return span / reorder->step;
    return fabs(span) > 0 ? copysign(1, span) : span;
}

static void notice_wrap(struct reorder *reorder, double stamp)
{
    static const double moduli[] = {0x1p8, 0x1p10, 0x1p12, 0x1p15, 0x1p16, 0x1p24, 0x1p31, 0x1p32};
    for (size_t i = 0; i < sizeof moduli / sizeof *moduli && reorder->modulus == 0; i++) {
        double onward = stamp + moduli[i] - reorder->last;
        if (reorder->highest < moduli[i] && onward > 0 &&
            onward <= fmin(MOST_LOST_AT_WRAP * reorder->step, moduli[i] / 32))
            reorder->modulus = moduli[i];
    }
}

// Rounded stamps make steps such as 3, 3, 4, whose median is too short.
static double mean_near_median(const double *sorted, size_t count)
{
    double median = sorted[count / 2], excess = 0, near = 0;
    for (size_t i = 0; i < count; i++)
        if (sorted[i] > NEAREST * median && sorted[i] < FURTHEST * median) {
            excess += sorted[i] - median;
            near++;
        }
    return near > 0 ? median + excess / near : median;
}

static bool has_step(const double *steps, size_t count, double step)
{
    for (size_t i = 0; i < count; i++)
        if (fabs(steps[i] - step) < UNEVEN * step)
            return true;
    return false;
}

// A counter's step is its least, since losses only lengthen steps. Times jitter both ways, so
// theirs is near the median, unless that is longer than a step that some still take.
static void learn_step(struct reorder *reorder, double step)
{
    reorder->steps[reorder->step_count++ % REORDER_STEPS] = step;
    size_t count = reorder->step_count < REORDER_STEPS ? reorder->step_count : REORDER_STEPS;
    if (count < FEWEST_STEPS ||
        (reorder->step_count > REORDER_STEPS && reorder->step_count % STEP_INTERVAL))
        return;
    double sorted[REORDER_STEPS];
    memcpy(sorted, reorder->steps, sizeof sorted);
    sort_ascending(sorted, count);
    double usual = reorder->is_counter ? *sorted : mean_near_median(sorted, count);
    if (!reorder->is_counter && usual >= FURTHEST * reorder->step &&
        has_step(sorted, count, reorder->step))
        return;
    bool steady =
        !reorder->is_counter && fabs(usual - reorder->step) < FURTHEST * UNEVEN * reorder->step;
    reorder->step = steady ? reorder->step + (usual - reorder->step) / 8 : usual;
}

static void let_through(struct reorder *reorder, const double *sample, double lost)
{
    double stamp = sample[0], steps = distance(reorder, stamp, reorder->last);
    if (steps > 0) {
        reorder->counts.wraps += stamp < reorder->last;
        learn_step(reorder, difference(reorder, stamp, reorder->last));
    }
    if (steps >= FURTHEST)
        lost = round(steps) - 1;
    reorder->counts.uneven += !reorder->is_counter && steps < FURTHEST && fabs(steps - 1) > UNEVEN;
    double *recent = reorder->recent[reorder->passed++ % REORDER_RECENT];
    recent[0] = reorder->last = stamp;
    recent[1] = digest(reorder, sample);
    reorder->highest = fmax(reorder->highest, stamp);
    reorder->outlet(reorder->context, sample, lost);
}

// Lets the first `count` held samples through, and then those that follow on.
static void release(struct reorder *reorder, size_t count)
{
    size_t taken = 0;
    for (; taken < reorder->held_count; taken++) {
        if (taken >= count &&
            distance(reorder, *held_at(reorder, taken), reorder->last) >= FURTHEST)
            break;
        let_through(reorder, held_at(reorder, taken), 0);
    }
    reorder->held_count -= taken;
    memmove(reorder->held, held_at(reorder, taken),
            reorder->held_count * reorder->width * sizeof(double));
}

static void hold(struct reorder *reorder, const double *sample)
{
    size_t place = reorder->held_count, bytes = reorder->width * sizeof *sample;
    while (place > 0 && difference(reorder, sample[0], *held_at(reorder, place - 1)) < 0)
        place--;
    if (place > 0 && !reorder->coarse && memcmp(sample, held_at(reorder, place - 1), bytes) == 0) {
        reorder->counts.duplicates++;
        return;
    }
    reorder->counts.reordered += place < reorder->held_count;
    memmove(held_at(reorder, place + 1), held_at(reorder, place),
            (reorder->held_count++ - place) * bytes);
    memcpy(held_at(reorder, place), sample, bytes);
    release(reorder, reorder->held_count > reorder->window);
}

static void drop_stray(struct reorder *reorder)
{
    reorder->counts.late += reorder->has_stray;
    reorder->has_stray = false;
}

void reorder_flush(struct reorder *reorder)
{
    release(reorder, reorder->held_count);
}

void reorder_restart(struct reorder *reorder)
{
    reorder_flush(reorder);
    drop_stray(reorder);
    forget_stamps(reorder);
}

// Whether the stamp falls in a gap between recent samples.
static bool fills_recent_gap(const struct reorder *reorder, double stamp)
{
    bool follows_one = false;
    for (size_t i = 0; i < REORDER_RECENT; i++) {
        double steps = distance(reorder, stamp, reorder->recent[i][0]);
        if (fabs(steps) < NEAREST)
            return false;
        follows_one = follows_one || steps > 0;
    }
    return follows_one;
}

static bool is_repeat(const struct reorder *reorder, const double *sample)
{
    double own = digest(reorder, sample);
    for (size_t i = 0; i < REORDER_RECENT; i++)
        if (reorder->recent[i][0] == sample[0] && reorder->recent[i][1] == own)
            return true;
    return false;
}

static void take_backward(struct reorder *reorder, const double *sample)
{
    double onward = reorder->has_stray ? distance(reorder, sample[0], reorder->stray[0]) : NAN;
    if (onward > 0 && onward < MOST_LOST_AT_WRAP) {
        reorder->has_stray = false;
        reorder->counts.restarts++;
        reorder_restart(reorder);
        let_through(reorder, reorder->stray, INFINITY);
        hold(reorder, sample);
    } else if (is_repeat(reorder, sample)) {
        reorder->counts.duplicates++;
    } else if (fills_recent_gap(reorder, sample[0])) {
        reorder->counts.late++;
    } else {
        drop_stray(reorder);
        memcpy(reorder->stray, sample, reorder->width * sizeof *sample);
        reorder->has_stray = true;
    }
}

void reorder_take(struct reorder *reorder, const double *sample)
{
    if (!isfinite(sample[0])) {
        reorder_flush(reorder);
        reorder->last += reorder->step;
        reorder->outlet(reorder->context, sample, 0);
        return;
    }
    if (reorder->is_counter && sample[0] < reorder->last)
        notice_wrap(reorder, sample[0]);
    double steps = distance(reorder, sample[0], reorder->last);
    // A coarse clock gives several samples one time. Once it has, equal samples are no repeats.
    bool shares_time =
        steps == 0 && !reorder->is_counter && (reorder->coarse || !is_repeat(reorder, sample));
    reorder->coarse |= shares_time;
    if (steps <= 0 && !shares_time) {
        take_backward(reorder, sample);
        return;
    }
    drop_stray(reorder);
    if (reorder->held_count || steps >= FURTHEST)
        hold(reorder, sample);
    else
        let_through(reorder, sample, 0);
}

void reorder_archive(struct reorder *reorder, const struct archive *archive)
{
    ARCHIVE(archive, reorder, modulus);
    ARCHIVE(archive, reorder, last);
    ARCHIVE(archive, reorder, highest);
    ARCHIVE(archive, reorder, step);
    ARCHIVE_ARRAY(archive, reorder, steps, REORDER_STEPS);
    ARCHIVE(archive, reorder, step_count);
    ARCHIVE(archive, reorder, passed);
    archive_doubles(archive, "recent", (double *)reorder->recent, 2 * (size_t)REORDER_RECENT);
    archive_bounded(archive, "held_count", &reorder->held_count, reorder->window);
    ARCHIVE_ARRAY(archive, reorder, held, reorder->held_count * reorder->width);
    ARCHIVE_ARRAY(archive, reorder, stray, reorder->width);
    ARCHIVE(archive, reorder, has_stray);
    ARCHIVE(archive, reorder, coarse);
    ARCHIVE(archive, &reorder->counts, duplicates);
    ARCHIVE(archive, &reorder->counts, reordered);
    ARCHIVE(archive, &reorder->counts, late);
    ARCHIVE(archive, &reorder->counts, wraps);
    ARCHIVE(archive, &reorder->counts, restarts);
    ARCHIVE(archive, &reorder->counts, uneven);
}
