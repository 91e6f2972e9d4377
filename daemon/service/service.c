#include "daemon/service/service.h"

#include <stdio.h>
#include <stdlib.h>

#include "daemon/service/durable/commits.h"
#include "daemon/service/feeds/feed.h"
#include "daemon/service/recovery/load.h"
#include "daemon/service/recovery/upgrade.h"
#include "daemon/service/requests/access.h"
#include "daemon/service/requests/lifecycle.h"
#include "daemon/service/serving/health.h"
#include "daemon/service/serving/serving.h"
#include "daemon/service/state/unavailable.h"
#include "daemon/service/timers.h"
#include "daemon/service/workers/query.h"
#include "daemon/service/workers/spread.h"

enum { STOP_GRACE_MS = 2000, STOP_TICK_MS = 5 };

// The service, with the parts that it points to and those that only this file uses.
struct whole_service {
    struct service service;
    struct spread spread;
    struct queries queries;
    struct journal journal;
    struct timers timers;
    uv_prepare_t before_sleep;
    uv_idle_t stay_awake;
    size_t open_handles;
};

bool service_check(const struct config *config, struct error *error)
{
    return lifecycle_check_configured(config, error);
}

const char *service_trouble(const struct service *service)
{
    return health_trouble(service);
}

uv_loop_t *service_loop(const struct service *service)
{
    return service->loop;
}

const struct config *service_config(const struct service *service)
{
    return service->config;
}

void service_set_address(struct service *service, enum endpoint endpoint, const char *address)
{
    snprintf(service->addresses[endpoint], sizeof service->addresses[endpoint], "%s", address);
}

static void keep_awake(uv_idle_t *idle)
{
    (void)idle;
}

static void before_sleep(uv_prepare_t *prepare)
{
    struct whole_service *whole = prepare->data;
    struct service *service = &whole->service;
    feed_end_turn(service);
    clients_run_woken(service);
    spread_end_turn(service);
    timers_end_turn(&whole->timers);
    if (TAILQ_EMPTY(&service->woken) && !service->batched_pushes)
        uv_idle_stop(&whole->stay_awake);
    else
        uv_idle_start(&whole->stay_awake, keep_awake);
}

bool service_configure(struct service *service, const struct config *config, struct error *error)
{
    const struct config *previous = service->config;
    struct tokens tokens = service->tokens;
    service->config = config;
    if (!tokens_load(config, &tokens, error) || !lifecycle_open_configured(service, error)) {
        service->config = previous;
        return false;
    }
    access_install(service, &tokens);
    clients_disk_caught_up(service);
    health_check_store(service);
    return true;
}

// The store's thread starts last, so that a database which fails to load is never written to.
static bool recover(struct service *service, struct error *error)
{
    struct journal *journal = service->journal;
    if (store_is_outdated(journal->store) && !upgrade_store(journal, error))
        return false;
    journal->next_id = store_first_free_id(journal->store);
    journal->settled_id = journal->next_id - 1;
    journal->is_running = load_sessions(service, error) && store_start(journal->store, error);
    return journal->is_running;
}

struct service *service_open(uv_loop_t *loop, const struct config *config, struct error *error)
{
    struct whole_service *whole = calloc(1, sizeof *whole);
    if (!whole) {
        (void)error_no_memory(error);
        return NULL;
    }
    struct service *service = &whole->service;
    service->loop = loop;
    service->config = config;
    service->started_ms = uv_now(loop);
    service->spread = &whole->spread;
    service->queries = &whole->queries;
    service->journal = &whole->journal;
    TAILQ_INIT(&service->woken);
    STAILQ_INIT(&service->replays.waiting);
    uv_prepare_init(loop, &whole->before_sleep);
    uv_idle_init(loop, &whole->stay_awake);
    uv_timer_init(loop, &service->feed_timer);
    whole->before_sleep.data = whole;
    service->feed_timer.data = service;
    uv_prepare_start(&whole->before_sleep, before_sleep);
    timers_start(&whole->timers, service);
    queries_open(service);
    spread_open(service);
    if (commits_open(service, error) && (!service->journal->store || recover(service, error)) &&
        service_configure(service, config, error))
        return service;
    service_close(service);
    return NULL;
}

static void on_closed(uv_handle_t *handle)
{
    struct whole_service *whole = handle->data;
    struct service *service = &whole->service;
    if (--whole->open_handles)
        return;
    writer_free(&service->reply);
    effects_free(&service->effects);
    msgpack_sbuffer_destroy(&service->samples);
    msgpack_sbuffer_destroy(&service->batched);
    msgpack_sbuffer_destroy(&service->thinned);
    free(service->sessions);
    free(whole);
}

static void wake_loop(uv_timer_t *timer)
{
    (void)timer;
}

bool service_close(struct service *service)
{
    struct whole_service *whole = (struct whole_service *)service;
    service->stopping = true;
    service->give_up_ms = uv_now(service->loop) + (service->journal->store ? STOP_GRACE_MS : 0);
    timers_stop(&whole->timers);
    // A turn of the loop can finish the last work and still go to sleep.
    uv_timer_start(&whole->timers.tick, wake_loop, STOP_TICK_MS, STOP_TICK_MS);
    bool stored = commits_close(service);
    queries_close(service);
    spread_close(service);
    while (service->session_count)
        serving_end(service->sessions[service->session_count - 1]);
    while (!LIST_EMPTY(&service->unavailable))
        unavailable_remove(LIST_FIRST(&service->unavailable));
    void *handles[] = {&whole->before_sleep,
                       &whole->stay_awake,
                       &whole->timers.each_second,
                       &whole->timers.tick,
                       &whole->journal.timer,
                       &whole->journal.finished,
                       &service->feed_timer,
                       &whole->queries.retry,
                       &whole->queries.threads.finished,
                       &whole->spread.threads.finished};
    whole->open_handles = sizeof handles / sizeof *handles;
    for (size_t i = 0; i < sizeof handles / sizeof *handles; i++) {
        uv_handle_set_data(handles[i], whole);
        uv_close(handles[i], on_closed);
    }
    return stored;
}
