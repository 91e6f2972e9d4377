#include "daemon/service/state/arrivals.h"

#include <math.h>
#include <sys/param.h>

#include "daemon/service/durable/schedule.h"
#include "daemon/service/feeds/feed.h"
#include "daemon/service/serving/health.h"
#include "daemon/service/state/request.h"
#include "proto/base/now.h"

enum { TICK_MS = 20, SECOND_MS = 1000, VISITS_AT_ONCE = 200 };
// A rig is late once it has been quiet for this many of its usual gaps.
enum { SILENT_GAPS = 5, REORDER_GAPS = 3 };

static uint64_t patience_ms(const struct hosted *hosted, double least_s, double gaps)
{
    double gap_ms = MAX((double)hosted->clock.gap_ms, hosted->facts.period_s * SECOND_MS);
    return (uint64_t)MIN(MAX(least_s * SECOND_MS, gaps * gap_ms), 0x1p53);
}

static uint64_t silence_ms(const struct hosted *hosted)
{
    return patience_ms(hosted, hosted->service->config->silence_s, SILENT_GAPS);
}

double clock_idle_s(const struct hosted *hosted)
{
    const struct hosted_clock *clock = &hosted->clock;
    if (!clock->received && !clock->stored_arrival_s)
        return NAN;
    return clock->earlier_s +
           (double)(uv_now(hosted->service->loop) - clock->arrival_ms) / SECOND_MS;
}

void clock_write(const struct hosted *hosted, struct writer *snapshot)
{
    writer_map(snapshot, "rig");
    writer_flag(snapshot, "expected", hosted->clock.is_expected);
    writer_flag(snapshot, "silent", hosted->clock.is_silent);
    writer_number(snapshot, "arrival", now_unix_s() - clock_idle_s(hosted));
    writer_integer(snapshot, "gap_ms", (int64_t)hosted->clock.gap_ms);
    writer_end(snapshot);
}

void clock_read(struct hosted *hosted, const msgpack_object *snapshot)
{
    const msgpack_object *rig = value_get(snapshot, "rig");
    hosted->clock.is_expected = value_is_true(value_get(rig, "expected"));
    hosted->clock.is_silent = value_is_true(value_get(rig, "silent"));
    hosted->clock.stored_arrival_s = fmax(value_number(value_get(rig, "arrival")), 0);
    hosted->clock.gap_ms = (uint64_t)fmin(fmax(value_number(value_get(rig, "gap_ms")), 0), 0x1p53);
}

// A rig that was sending gets its usual time to come back, counted from now.
void clock_restore(struct hosted *hosted)
{
    struct hosted_clock *clock = &hosted->clock;
    clock->arrival_ms = clock->rated_ms = uv_now(hosted->service->loop);
    clock->earlier_s =
        clock->stored_arrival_s ? fmax(now_unix_s() - clock->stored_arrival_s, 0) : 0;
    if (hosted->facts.held)
        clock_watch(hosted);
}

void clock_note_arrival(struct hosted *hosted, size_t count)
{
    struct hosted_clock *clock = &hosted->clock;
    uint64_t now_ms = uv_now(hosted->service->loop), gap_ms = now_ms - clock->arrival_ms;
    clock->received += count;
    if (clock->is_expected && !gap_ms && !clock->stored_arrival_s)
        return;
    if (clock->is_silent)
        hosted_announce(hosted, "resumed", "samples are arriving again after %.1f s",
                        clock_idle_s(hosted));
    clock->stored_arrival_s = clock->earlier_s = 0;
    // The usual gap follows the longest of late. One outage raises it only so far.
    if (clock->is_expected)
        clock->gap_ms = MAX(MIN(gap_ms, 2 * silence_ms(hosted)), clock->gap_ms * 9 / 10);
    if (!clock->is_expected || clock->is_silent) {
        clock->rated = clock->received;
        clock->rated_ms = now_ms;
    }
    clock->arrival_ms = now_ms;
    clock->is_expected = true;
    clock->is_silent = false;
}

static void check_arrivals(struct hosted *hosted, uint64_t now_ms)
{
    struct hosted_clock *clock = &hosted->clock;
    if (clock->arrival_ms > clock->rated_ms) {
        clock->rate = (double)(clock->received - clock->rated) * SECOND_MS /
                      (double)(clock->arrival_ms - clock->rated_ms);
        clock->rated = clock->received;
        clock->rated_ms = clock->arrival_ms;
    }
    // A producer that is being held back has not fallen silent.
    if (clock->is_expected && !clock->is_silent && !hosted->holder &&
        now_ms - clock->arrival_ms > silence_ms(hosted)) {
        clock->is_silent = true;
        hosted_announce(hosted, "silent", "no sample has arrived for %.1f s", clock_idle_s(hosted));
    }
    if (clock->is_silent || !clock->is_expected)
        clock->rate = 0;
}

// Thousands of sessions are visited in parts, so that no reply waits long.
static void on_second(uv_timer_t *timer)
{
    struct service *service = timer->data;
    struct round *round = &service->round;
    size_t end = MIN(round->visited + VISITS_AT_ONCE, service->session_count);
    for (; round->visited < end; round->visited++) {
        struct hosted *hosted = service->sessions[round->visited];
        check_arrivals(hosted, uv_now(service->loop));
        round->snapshots += round->snapshots < SCHEDULE_AT_ONCE && schedule_if_old(hosted);
    }
    if (end < service->session_count) {
        uv_timer_start(timer, on_second, 1, SECOND_MS);
        return;
    }
    *round = (struct round){0};
    schedule_each_second(service);
    upkeep_run(service);
}

static void check_held(struct hosted *hosted, uint64_t now_ms)
{
    struct hosted_clock *clock = &hosted->clock;
    if (!hosted->facts.held || hosted->holder || !clock->held_since_ms ||
        clock->held_seq != hosted->facts.seq) {
        clock->held_seq = hosted->facts.seq;
        clock->held_since_ms = hosted->facts.held ? now_ms : 0;
    } else if (now_ms - clock->held_since_ms >=
               patience_ms(hosted, hosted->service->config->reorder_wait_s, REORDER_GAPS)) {
        clock->held_since_ms = 0;
        command_for_daemon(hosted, "flush");
    }
}

static void on_tick(uv_timer_t *timer)
{
    struct service *service = timer->data;
    struct hosted *hosted = service->watched, *next;
    for (service->watched = NULL; hosted; hosted = next) {
        next = hosted->clock.next_watched;
        hosted->clock.is_watched = false;
        if (!hosted->deleted && !service->stopping) {
            check_held(hosted, uv_now(service->loop));
            if (feed_send_tests(hosted) || hosted->facts.held)
                clock_watch(hosted);
        }
        hosted_release(hosted);
    }
}

void clock_watch(struct hosted *hosted)
{
    struct service *service = hosted->service;
    if (hosted->clock.is_watched || service->stopping)
        return;
    hosted->clock.is_watched = true;
    hosted->clock.next_watched = service->watched;
    if (!service->watched)
        uv_timer_start(&service->tick, on_tick, TICK_MS, 0);
    service->watched = hosted_retain(hosted);
}

void clock_start(struct service *service)
{
    uv_timer_init(service->loop, &service->each_second);
    uv_timer_init(service->loop, &service->tick);
    service->each_second.data = service->tick.data = service;
    uv_timer_start(&service->each_second, on_second, SECOND_MS, SECOND_MS);
}

void clock_stop(struct service *service)
{
    uv_timer_stop(&service->each_second);
    on_tick(&service->tick);
}
