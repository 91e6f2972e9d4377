#include "clients/mqtt/relay.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "clients/mqtt/batcher.h"
#include "clients/mqtt/delivery.h"
#include "clients/mqtt/publisher.h"
#include "proto/base/now.h"

enum { RETRY_MS = 100, SHUTDOWN_S = 2, PUSH_BYTES = 256 << 10 };

// An entry of `samples`.
struct route {
    struct batcher batcher;
    struct delivery delivery;
    bool is_open, was_ever_open;
    uint64_t retry_ms;
    struct throttle log_throttle;
};

struct relay {
    const struct bridge_settings *settings;
    struct spool *spool;
    struct outbox *outbox;
    pthread_t thread;
    int wakeup;
    atomic_bool stopping, has_failed;
    struct error error;
    struct narx *narx; // for all samples; NULL while narxd is away
    size_t message_bytes;
    bool is_waiting, was_ever_reached;
    struct route routes[ROUTE_LIMIT];
    struct publisher publishers[ROUTE_LIMIT];
};

// Returns false.
static bool take_error(struct relay *relay, const struct narx *narx)
{
    if (!narx)
        return error_no_memory(&relay->error);
    relay->error = *narx_last_error(narx);
    return false;
}

// A refusal at first contact is a fault in the settings. A later one is taken to be temporary.
static bool is_misconfigured(const struct error *error)
{
    return error->code == ERROR_INVALID || error->code == ERROR_EXISTS ||
           error->code == ERROR_DENIED;
}

static bool connect_narxd(struct relay *relay, struct narx **narx)
{
    const struct bridge_settings *settings = relay->settings;
    if ((*narx = narx_new()) && narx_connect(*narx, *settings->narxd ? settings->narxd : NULL,
                                             *settings->token ? settings->token : NULL))
        return true;
    take_error(relay, *narx);
    narx_free(*narx);
    *narx = NULL;
    return false;
}

// The library's own resending lasts only as long as the process, so the bridge names the producer.
static bool greet(struct relay *relay)
{
    struct writer hello = {0};
    writer_text(request_begin(&hello, NULL), "producer", spool_producer(relay->spool));
    writer_end(&hello);
    narx_set_reconnect_ms(relay->narx, 0);
    const msgpack_object *reply = narx_request(relay->narx, "hello", &hello);
    writer_free(&hello);
    relay->message_bytes = reply ? (size_t)value_number(value_get(reply, "message_bytes")) : 0;
    return reply || take_error(relay, relay->narx);
}

static bool open_session(struct relay *relay, struct route *route)
{
    const struct sample_topic *settings = route->batcher.settings;
    struct writer request = {0};
    request_begin(&request, settings->session);
    if (settings->settings)
        writer_value(&request, "settings", settings->settings);
    writer_end(&request);
    const msgpack_object *layout = narx_request(relay->narx, "open", &request);
    writer_free(&request);
    if (!layout) {
        take_error(relay, relay->narx);
        relay->error.where = settings->map;
        return false;
    }
    size_t result_bytes = MAX(value_count(value_get(layout, "columns")), 1) * sizeof(double);
    delivery_start(&route->delivery, relay->narx,
                   MAX(MIN(PUSH_BYTES, relay->message_bytes / 2) / result_bytes, 1));
    spool_begin(relay->spool);
    route->is_open = batcher_open(&route->batcher, layout, &relay->error);
    spool_commit(relay->spool);
    route->was_ever_open |= route->is_open;
    return route->is_open;
}

// A session that refuses holds up only its own queue. False if the trouble is wider than that.
static bool suspend_route(struct relay *relay, struct route *route)
{
    route->is_open = false;
    if (narx_descriptor(relay->narx) < 0)
        return false;
    if (!route->was_ever_open && is_misconfigured(&relay->error)) {
        yaml_locate(relay->settings->file, &relay->error);
        relay->has_failed = true;
        return false;
    }
    route->retry_ms = now_steady_ms() + RETRY_MS;
    log_message(&route->log_throttle, "%s takes no samples, so they wait: %s",
                route->delivery.session, relay->error.text);
    return true;
}

static bool open_sessions(struct relay *relay)
{
    for (struct route *route = relay->routes;
         route < relay->routes + relay->settings->sample_topic_count; route++)
        if (!route->is_open && now_steady_ms() >= route->retry_ms && !open_session(relay, route) &&
            !suspend_route(relay, route))
            return false;
    return true;
}

static bool open_publishers(struct relay *relay)
{
    for (struct publisher *publisher = relay->publishers;
         publisher < relay->publishers + relay->settings->feed_topic_count; publisher++) {
        if (publisher->narx ||
            (connect_narxd(relay, &publisher->narx) && publisher_open(publisher, &relay->error)))
            continue;
        publisher_close(publisher);
        return false;
    }
    return true;
}

static bool connect_all(struct relay *relay)
{
    if (!connect_narxd(relay, &relay->narx) || !greet(relay) || !open_sessions(relay) ||
        !open_publishers(relay)) {
        if (!relay->was_ever_reached && is_misconfigured(&relay->error))
            relay->has_failed = true;
        return false;
    }
    log_message(NULL, "reached narxd");
    relay->is_waiting = false;
    return relay->was_ever_reached = true;
}

static void hang_up(struct relay *relay)
{
    narx_free(relay->narx);
    relay->narx = NULL;
    for (size_t i = 0; i < relay->settings->sample_topic_count; i++)
        relay->routes[i].is_open = false;
}

// One transaction decodes for every session. Returns whether messages are left.
static bool decode(struct relay *relay, void (*step)(struct batcher *batcher))
{
    bool has_more = false;
    spool_begin(relay->spool);
    for (size_t i = 0; i < relay->settings->sample_topic_count; i++) {
        if (relay->routes[i].is_open) {
            step(&relay->routes[i].batcher);
            has_more |= relay->routes[i].batcher.has_more;
        }
    }
    spool_commit(relay->spool);
    return has_more;
}

static bool deliver(struct relay *relay, bool (*step)(struct delivery *delivery))
{
    for (struct route *route = relay->routes;
         route < relay->routes + relay->settings->sample_topic_count; route++) {
        if (!route->is_open || step(&route->delivery))
            continue;
        take_error(relay, relay->narx);
        if (!suspend_route(relay, route))
            return false;
    }
    return true;
}

static void wait_for_work(const struct relay *relay, int timeout_ms)
{
    struct pollfd wanted[ROUTE_LIMIT + 1] = {{relay->wakeup, POLLIN}};
    size_t count = 1;
    for (size_t i = 0; outbox_has_room(relay->outbox) && i < relay->settings->feed_topic_count;
         i++) {
        timeout_ms = relay->publishers[i].more ? 0 : timeout_ms;
        wanted[count++] = (struct pollfd){narx_descriptor(relay->publishers[i].narx), POLLIN};
    }
    if (poll(wanted, count, timeout_ms) > 0 && wanted->revents)
        eventfd_read(wanted->fd, &(eventfd_t){0});
}

// Feeds come first, so that after a restart of narxd they are there to hear the first results.
static bool serve(struct relay *relay)
{
    if (!narx_next(relay->narx, 0, &(struct narx_notice){0}))
        return take_error(relay, relay->narx);
    for (size_t i = 0; i < relay->settings->feed_topic_count; i++)
        publisher_serve(&relay->publishers[i]);
    if (!open_sessions(relay))
        return false;
    bool has_more = decode(relay, batcher_decode);
    if (!deliver(relay, delivery_send))
        return false;
    wait_for_work(relay, has_more ? 0 : DECODER_TICK_MS);
    return true;
}

static void finish(struct relay *relay)
{
    for (bool has_more = true; has_more;) {
        has_more = decode(relay, batcher_finish);
        if (!deliver(relay, delivery_send))
            return;
    }
    deliver(relay, delivery_finish);
}

static void *run(void *context)
{
    struct relay *relay = context;
    while (!relay->stopping) {
        if (relay->narx ? serve(relay) : connect_all(relay))
            continue;
        hang_up(relay);
        if (relay->has_failed)
            return NULL;
        if (!relay->is_waiting)
            log_message(NULL, "waiting, with messages kept in the spool: %s", relay->error.text);
        relay->is_waiting = true;
        poll(NULL, 0, RETRY_MS);
    }
    if (relay->narx)
        finish(relay);
    return NULL;
}

static void free_relay(struct relay *relay)
{
    for (size_t i = 0; i < relay->settings->sample_topic_count; i++) {
        batcher_close(&relay->routes[i].batcher);
        delivery_close(&relay->routes[i].delivery);
    }
    for (size_t i = 0; i < relay->settings->feed_topic_count; i++)
        publisher_close(&relay->publishers[i]);
    narx_free(relay->narx);
    close(relay->wakeup);
    free(relay);
}

// Signals are for the main thread.
static int start_thread(struct relay *relay)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int status = pthread_create(&relay->thread, NULL, run, relay);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

struct relay *relay_start(struct intake *intake, struct outbox *outbox, struct error *error)
{
    const struct bridge_settings *settings = intake->settings;
    struct relay *relay = calloc(1, sizeof *relay);
    if (!relay) {
        error_record(error, ERROR_MEMORY, NULL, "out of memory");
        return NULL;
    }
    relay->settings = settings;
    relay->spool = intake->spool;
    relay->outbox = outbox;
    for (size_t i = 0; i < settings->sample_topic_count; i++)
        relay->routes[i] = (struct route){
            {&settings->sample_topics[i], &intake->queues[i]},
            {settings->sample_topics[i].session, &intake->queues[i], bridge_spool_share(settings)}};
    for (size_t i = 0; i < settings->feed_topic_count; i++)
        relay->publishers[i] = (struct publisher){&settings->feed_topics[i], outbox};
    relay->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int status = relay->wakeup < 0 ? errno : start_thread(relay);
    if (!status)
        return relay;
    error_record(error, ERROR_IO, NULL, "cannot start a thread: %s", strerror(status));
    free_relay(relay);
    return NULL;
}

void relay_wake(struct relay *relay)
{
    eventfd_write(relay->wakeup, 1);
}

const struct error *relay_failure(const struct relay *relay)
{
    return relay->has_failed ? &relay->error : NULL;
}

bool relay_stop(struct relay *relay)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += SHUTDOWN_S;
    relay->stopping = true;
    relay_wake(relay);
    if (pthread_timedjoin_np(relay->thread, NULL, &deadline))
        return false;
    free_relay(relay);
    return true;
}
