#include "daemon/core/intake/order.h"

#include <math.h>
#include <string.h>

#include "daemon/core/base/sort.h"

// In steps: the next sample lies between the first two, and is uneven if it is off by the third.
static const double NEAREST = 0.5, FURTHEST = 1.5, UNEVEN = 0.2;
// A counter that falls has wrapped if that explains it with no more than this many samples lost.
static const double MOST_LOST_AT_WRAP = 32;

enum { FEWEST_STEPS = 3, STEP_INTERVAL = 16 };

static void forget_stamps(struct order *order)
{
    order->last = NAN;
    for (size_t i = 0; i < ORDER_RECENT; i++)
        order->recent[i][0] = NAN;
}

void order_init(struct order *order, struct arena *arena)
{
    order->held = arena_doubles(arena, (order->window + 1) * order->width);
    order->stray = arena_doubles(arena, order->width);
    order->step = order->is_counter;
    forget_stamps(order);
}

static double *held_at(const struct order *order, size_t index)
{
    return order->held + index * order->width;
}

// Equal samples have equal digests, which are whole numbers that a double holds exactly.
static double digest(const struct order *order, const double *sample)
{
    uint64_t hash = 0, bits = 0;
    for (size_t i = 1; i < order->width; i++) {
        memcpy(&bits, &sample[i], sizeof bits);
        hash = (hash ^ bits ^ (bits >> 32)) * 0x9e3779b97f4a7c15U;
    }
    return (double)(hash >> 12);
}

static double difference(const struct order *order, double later, double earlier)
{
    return order->modulus > 0 ? remainder(later - earlier, order->modulus) : later - earlier;
}

// In steps. While the step is unknown, any later stamp is the next.
static double distance(const struct order *order, double later, double earlier)
{
    double span = difference(order, later, earlier);
    if (order->step > 0)
        return span / order->step;
    return fabs(span) > 0 ? copysign(1, span) : span;
}

static void notice_wrap(struct order *order, double stamp)
{
    static const double moduli[] = {0x1p8, 0x1p10, 0x1p12, 0x1p15, 0x1p16, 0x1p24, 0x1p31, 0x1p32};
    for (size_t i = 0; i < sizeof moduli / sizeof *moduli && order->modulus == 0; i++) {
        double onward = stamp + moduli[i] - order->last;
        if (order->highest < moduli[i] && onward > 0 &&
            onward <= fmin(MOST_LOST_AT_WRAP * order->step, moduli[i] / 32))
            order->modulus = moduli[i];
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

// A counter's step is its least, since losses only lengthen steps. Times jitter both ways.
static void learn_step(struct order *order, double step)
{
    order->steps[order->step_count++ % ORDER_STEPS] = step;
    size_t count = order->step_count < ORDER_STEPS ? order->step_count : ORDER_STEPS;
    if (count < FEWEST_STEPS ||
        (order->step_count > ORDER_STEPS && order->step_count % STEP_INTERVAL))
        return;
    double sorted[ORDER_STEPS];
    memcpy(sorted, order->steps, sizeof sorted);
    sort_ascending(sorted, count);
    double usual = order->is_counter ? *sorted : mean_near_median(sorted, count);
    bool steady = !order->is_counter && fabs(usual - order->step) < FURTHEST * UNEVEN * order->step;
    order->step = steady ? order->step + (usual - order->step) / 8 : usual;
}

static void let_through(struct order *order, const double *sample, double lost)
{
    double stamp = sample[0], steps = distance(order, stamp, order->last);
    if (steps > 0) {
        order->counts.wraps += stamp < order->last;
        learn_step(order, difference(order, stamp, order->last));
    }
    if (steps >= FURTHEST)
        lost = round(steps) - 1;
    order->counts.uneven += !order->is_counter && steps < FURTHEST && fabs(steps - 1) > UNEVEN;
    double *recent = order->recent[order->passed++ % ORDER_RECENT];
    recent[0] = order->last = stamp;
    recent[1] = digest(order, sample);
    order->highest = fmax(order->highest, stamp);
    order->outlet(order->context, sample, lost);
}

// Lets the first `count` held samples through, and then those that follow on.
static void release(struct order *order, size_t count)
{
    size_t taken = 0;
    for (; taken < order->held_count; taken++) {
        if (taken >= count && distance(order, *held_at(order, taken), order->last) >= FURTHEST)
            break;
        let_through(order, held_at(order, taken), 0);
    }
    order->held_count -= taken;
    memmove(order->held, held_at(order, taken), order->held_count * order->width * sizeof(double));
}

static void hold(struct order *order, const double *sample)
{
    size_t place = order->held_count, bytes = order->width * sizeof *sample;
    while (place > 0 && difference(order, sample[0], *held_at(order, place - 1)) < 0)
        place--;
    if (place > 0 && !order->coarse && memcmp(sample, held_at(order, place - 1), bytes) == 0) {
        order->counts.duplicates++;
        return;
    }
    order->counts.reordered += place < order->held_count;
    memmove(held_at(order, place + 1), held_at(order, place),
            (order->held_count++ - place) * bytes);
    memcpy(held_at(order, place), sample, bytes);
    release(order, order->held_count > order->window);
}

static void drop_stray(struct order *order)
{
    order->counts.late += order->has_stray;
    order->has_stray = false;
}

void order_flush(struct order *order)
{
    release(order, order->held_count);
}

void order_restart(struct order *order)
{
    order_flush(order);
    drop_stray(order);
    forget_stamps(order);
}

// Whether the stamp falls in a gap between recent samples.
static bool fills_recent_gap(const struct order *order, double stamp)
{
    bool follows_one = false;
    for (size_t i = 0; i < ORDER_RECENT; i++) {
        double steps = distance(order, stamp, order->recent[i][0]);
        if (fabs(steps) < NEAREST)
            return false;
        follows_one = follows_one || steps > 0;
    }
    return follows_one;
}

static bool is_repeat(const struct order *order, const double *sample)
{
    double own = digest(order, sample);
    for (size_t i = 0; i < ORDER_RECENT; i++)
        if (order->recent[i][0] == sample[0] && order->recent[i][1] == own)
            return true;
    return false;
}

static void take_backward(struct order *order, const double *sample)
{
    double onward = order->has_stray ? distance(order, sample[0], order->stray[0]) : NAN;
    if (onward > 0 && onward < MOST_LOST_AT_WRAP) {
        order->has_stray = false;
        order->counts.restarts++;
        order_restart(order);
        let_through(order, order->stray, INFINITY);
        hold(order, sample);
    } else if (is_repeat(order, sample)) {
        order->counts.duplicates++;
    } else if (fills_recent_gap(order, sample[0])) {
        order->counts.late++;
    } else {
        drop_stray(order);
        memcpy(order->stray, sample, order->width * sizeof *sample);
        order->has_stray = true;
    }
}

void order_take(struct order *order, const double *sample)
{
    if (!isfinite(sample[0])) {
        order_flush(order);
        order->last += order->step;
        order->outlet(order->context, sample, 0);
        return;
    }
    if (order->is_counter && sample[0] < order->last)
        notice_wrap(order, sample[0]);
    double steps = distance(order, sample[0], order->last);
    // A coarse clock gives several samples one time. Once it has, equal samples are no repeats.
    bool shares_time =
        steps == 0 && !order->is_counter && (order->coarse || !is_repeat(order, sample));
    order->coarse |= shares_time;
    if (steps <= 0 && !shares_time) {
        take_backward(order, sample);
        return;
    }
    drop_stray(order);
    if (order->held_count || steps >= FURTHEST)
        hold(order, sample);
    else
        let_through(order, sample, 0);
}

void order_archive(struct order *order, const struct archive *archive)
{
    ARCHIVE(archive, order, modulus);
    ARCHIVE(archive, order, last);
    ARCHIVE(archive, order, highest);
    ARCHIVE(archive, order, step);
    ARCHIVE_ARRAY(archive, order, steps, ORDER_STEPS);
    ARCHIVE(archive, order, step_count);
    ARCHIVE(archive, order, passed);
    archive_doubles(archive, "recent", (double *)order->recent, 2 * (size_t)ORDER_RECENT);
    archive_bounded(archive, "held_count", &order->held_count, order->window);
    ARCHIVE_ARRAY(archive, order, held, order->held_count * order->width);
    ARCHIVE_ARRAY(archive, order, stray, order->width);
    ARCHIVE(archive, order, has_stray);
    ARCHIVE(archive, order, coarse);
    ARCHIVE(archive, &order->counts, duplicates);
    ARCHIVE(archive, &order->counts, reordered);
    ARCHIVE(archive, &order->counts, late);
    ARCHIVE(archive, &order->counts, wraps);
    ARCHIVE(archive, &order->counts, restarts);
    ARCHIVE(archive, &order->counts, uneven);
}
