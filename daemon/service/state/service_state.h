// What the service holds. Only the files of daemon/service look inside.
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>
#include <uv.h>

#include "daemon/service/base/tokens.h"
#include "daemon/service/state/effects.h"

struct service {
    uv_loop_t *loop;
    const struct config *config;
    struct tokens tokens;
    char addresses[ENDPOINT_COUNT][ADDRESS_TEXT_SIZE];
    uint64_t started_ms;
    atomic_bool stopping;
    uint64_t give_up_ms; // when stopping, pushes that are still waiting then are refused
    size_t memory_bytes;

    struct hosted_session **sessions; // in order of name
    size_t session_count, session_capacity;
    LIST_HEAD(, hosted_session) unavailable;
    struct hosted_session *revisited; // see hosted_revisit

    LIST_HEAD(, client) clients;
    TAILQ_HEAD(, client) woken;
    uint64_t turn, last_serial;

    // Reused by each request that is answered at once.
    struct writer reply;
    struct effects effects;
    msgpack_sbuffer samples;

    // workers/
    size_t tasks;
    struct spread *spread;
    struct queries *queries;

    // durable/
    struct journal *journal;

    // feeds/
    LIST_HEAD(, subscription) subscriptions;
    size_t subscription_count;
    struct hosted_session *batched_session; // whose results wait in `batched`, to be sent together
    msgpack_sbuffer batched, thinned;
    size_t batched_pushes; // in this turn
    uv_timer_t feed_timer;

    // serving/
    size_t searches; // on workers
    struct fit_queue {
        struct fit_task *first; // of those that wait
        size_t running;
        bool is_starting;
    } fits;

    // recovery/
    struct replay_queue {
        STAILQ_HEAD(, task) waiting;
        size_t running;
    } replays;

    // requests/
    bool backing_up;
};
