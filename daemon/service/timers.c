#include "daemon/service/timers.h"

#include <sys/param.h>

#include "daemon/service/durable/schedule.h"
#include "daemon/service/feeds/tests.h"
#include "daemon/service/requests/command.h"
#include "daemon/service/serving/health.h"
#include "daemon/service/serving/publish.h"
#include "daemon/service/state/arrivals.h"

enum { TICK_MS = 20, SECOND_MS = 1000, VISITS_AT_ONCE = 200 };

// Thousands of sessions are visited in parts, so that no reply waits long.
static void on_second(uv_timer_t *timer)
{
    struct timers *timers = timer->data;
    struct service *service = timers->service;
    size_t end = MIN(timers->visited + VISITS_AT_ONCE, service->session_count);
    for (; timers->visited < end; timers->visited++) {
        struct hosted_session *hosted = service->sessions[timers->visited];
        if (arrivals_check(hosted, uv_now(service->loop)))
            publish_event(hosted, "silent", "no sample has arrived for %.1f s",
                          arrivals_idle_s(hosted));
        timers->snapshots += timers->snapshots < SCHEDULE_AT_ONCE && schedule_if_old(hosted);
    }
    if (end < service->session_count) {
        uv_timer_start(timer, on_second, 1, SECOND_MS);
        return;
    }
    timers->visited = timers->snapshots = 0;
    schedule_each_second(service);
    health_check_store(service);
}

static void check_held(struct hosted_session *hosted, uint64_t now_ms)
{
    struct arrivals *arrivals = &hosted->arrivals;
    if (!hosted->facts.held || hosted->holder || !arrivals->held_since_ms ||
        arrivals->held_seq != hosted->facts.seq) {
        arrivals->held_seq = hosted->facts.seq;
        arrivals->held_since_ms = hosted->facts.held ? now_ms : 0;
    } else if (now_ms - arrivals->held_since_ms >= arrivals_reorder_wait_ms(hosted)) {
        arrivals->held_since_ms = 0;
        command_for_daemon(hosted, "flush");
    }
}

static void on_tick(uv_timer_t *timer)
{
    struct service *service = ((struct timers *)timer->data)->service;
    struct hosted_session *hosted = service->revisited, *next;
    for (service->revisited = NULL; hosted; hosted = next) {
        next = hosted->next_revisited;
        hosted->is_revisited = false;
        if (!hosted->deleted && !service->stopping) {
            check_held(hosted, uv_now(service->loop));
            if (feed_send_tests(hosted) || hosted->facts.held)
                hosted_revisit(hosted);
        }
        hosted_release(hosted);
    }
}

void timers_start(struct timers *timers, struct service *service)
{
    timers->service = service;
    uv_timer_init(service->loop, &timers->each_second);
    uv_timer_init(service->loop, &timers->tick);
    timers->each_second.data = timers->tick.data = timers;
    uv_timer_start(&timers->each_second, on_second, SECOND_MS, SECOND_MS);
}

void timers_end_turn(struct timers *timers)
{
    if (timers->service->revisited && !uv_is_active((uv_handle_t *)&timers->tick))
        uv_timer_start(&timers->tick, on_tick, TICK_MS, 0);
}

void timers_stop(struct timers *timers)
{
    uv_timer_stop(&timers->each_second);
    on_tick(&timers->tick);
}
