#include "daemon/service/service.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/feeds/feed.h"
#include "daemon/service/recovery/load.h"
#include "daemon/service/requests/access.h"
#include "daemon/service/requests/lifecycle.h"
#include "daemon/service/serving/health.h"
#include "daemon/service/state/arrivals.h"
#include "daemon/service/state/unavailable.h"
#include "daemon/service/workers/query.h"

enum { STOP_GRACE_MS = 2000, STOP_TICK_MS = 5 };

GAUGE(memory_bytes, "Memory counted against limits.memory_bytes")
COUNTER(refused_memory, "Requests refused by limits.memory_bytes")

uv_loop_t *service_loop(const struct service *service)
{
    return service->loop;
}

const struct config *service_config(const struct service *service)
{
    return service->config;
}

// These do not depend on what other sessions use, or a replay could take another course.
struct session_limits service_session_limits(const struct config *config)
{
    return (struct session_limits){config->limits.parameters, config->limits.memory_bytes};
}

const char *service_trouble(const struct service *service)
{
    const char *trouble = journal_trouble(&service->journal);
    return trouble || LIST_EMPTY(&service->unavailable)
               ? trouble
               : LIST_FIRST(&service->unavailable)->trouble.text;
}

void service_set_address(struct service *service, enum endpoint endpoint, const char *address)
{
    snprintf(service->addresses[endpoint], sizeof service->addresses[endpoint], "%s", address);
}

void service_charge(struct service *service, size_t *charged, size_t bytes)
{
    service->memory_bytes += bytes - *charged;
    *charged = bytes;
    memory_bytes_counter.value = service->memory_bytes;
}

size_t service_spare_memory(const struct service *service)
{
    size_t limit = service->config->limits.memory_bytes;
    return limit - MIN(service->memory_bytes, limit);
}

bool service_has_memory(struct service *service, size_t bytes, struct error *error)
{
    if (bytes <= service_spare_memory(service))
        return true;
    refused_memory_counter.value++;
    return error_set(error, ERROR_LIMIT,
                     "this needs %zu bytes and only %zu are spare; delete sessions, or raise "
                     "limits.memory_bytes",
                     bytes, service_spare_memory(service));
}

static void free_data(uv_work_t *job)
{
    free(job->data);
}

static void free_job(uv_work_t *job, int status)
{
    (void)status;
    free(job);
}

void service_discard(struct service *service, msgpack_sbuffer *buffer)
{
    uv_work_t *job = buffer->alloc > MEBIBYTE ? malloc(sizeof *job) : NULL;
    if (job) {
        job->data = msgpack_sbuffer_release(buffer);
        uv_queue_work(service->loop, job, free_data, free_job);
    }
    free(msgpack_sbuffer_release(buffer));
}

static void keep_awake(uv_idle_t *idle)
{
    (void)idle;
}

static void before_sleep(uv_prepare_t *prepare)
{
    struct service *service = prepare->data;
    feed_end_turn(service);
    clients_run_woken(service);
    spread_end_turn(service);
    if (TAILQ_EMPTY(&service->woken) && !service->batched_pushes)
        uv_idle_stop(&service->stay_awake);
    else
        uv_idle_start(&service->stay_awake, keep_awake);
}

bool service_configure(struct service *service, const struct config *config, struct error *error)
{
    const struct config *previous = service->config;
    struct tokens tokens = service->tokens;
    service->config = config;
    if (!access_load(config, &tokens, error) || !lifecycle_open_configured(service, error)) {
        service->config = previous;
        return false;
    }
    access_install(service, &tokens);
    clients_disk_caught_up(service);
    health_check_store(service);
    return true;
}

// The store's thread starts last, so that a database which fails to load is never written to.
static bool start(struct service *service, struct error *error)
{
    struct journal *journal = &service->journal;
    if (!journal_open(service, error) || (journal->store && !recovery_load(service, error)))
        return false;
    journal->is_running = journal->store && store_start(journal->store, error);
    return (journal->is_running || !journal->store) &&
           service_configure(service, service->config, error);
}

struct service *service_open(uv_loop_t *loop, const struct config *config, struct error *error)
{
    struct service *service = calloc(1, sizeof *service);
    if (!service) {
        error_record(error, ERROR_MEMORY, NULL, "out of memory");
        return NULL;
    }
    service->loop = loop;
    service->config = config;
    service->started_ms = uv_now(loop);
    TAILQ_INIT(&service->woken);
    STAILQ_INIT(&service->replays.waiting);
    uv_prepare_init(loop, &service->before_sleep);
    uv_idle_init(loop, &service->stay_awake);
    uv_timer_init(loop, &service->feed_timer);
    service->before_sleep.data = service->stay_awake.data = service->feed_timer.data = service;
    uv_prepare_start(&service->before_sleep, before_sleep);
    clock_start(service);
    queries_open(service);
    spread_open(service);
    if (start(service, error))
        return service;
    service_close(service);
    return NULL;
}

static void on_closed(uv_handle_t *handle)
{
    struct service *service = handle->data;
    if (--service->open_handles)
        return;
    writer_free(&service->reply);
    effects_free(&service->effects);
    msgpack_sbuffer_destroy(&service->samples);
    msgpack_sbuffer_destroy(&service->batched);
    msgpack_sbuffer_destroy(&service->thinned);
    free(service->sessions);
    free(service);
}

static void wake_loop(uv_timer_t *timer)
{
    (void)timer;
}

bool service_close(struct service *service)
{
    service->stopping = true;
    service->give_up_ms = uv_now(service->loop) + (service->journal.store ? STOP_GRACE_MS : 0);
    clock_stop(service);
    // A turn of the loop can finish the last work and still go to sleep.
    uv_timer_start(&service->tick, wake_loop, STOP_TICK_MS, STOP_TICK_MS);
    bool stored = journal_close(service);
    queries_close(service);
    spread_close(service);
    while (service->session_count)
        hosted_remove(service->sessions[service->session_count - 1]);
    while (!LIST_EMPTY(&service->unavailable))
        unavailable_remove(LIST_FIRST(&service->unavailable));
    void *handles[] = {&service->before_sleep,
                       &service->stay_awake,
                       &service->each_second,
                       &service->tick,
                       &service->journal.timer,
                       &service->journal.finished,
                       &service->feed_timer,
                       &service->queries.retry,
                       &service->queries.threads.finished,
                       &service->spread.threads.finished};
    service->open_handles = sizeof handles / sizeof *handles;
    for (size_t i = 0; i < sizeof handles / sizeof *handles; i++)
        uv_close(handles[i], on_closed);
    return stored;
}
