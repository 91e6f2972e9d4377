// What the service and its clients hold, for the files of this folder alone.
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "daemon/service/client.h"
#include "daemon/service/durable/journal.h"
#include "daemon/service/state/hosted.h"
#include "daemon/service/workers/spread.h"
#include "proto/rpc/wire.h"

// With this much under way, a client is congested.
enum { CLIENT_TASK_BYTES = 4 * MEBIBYTE };

struct client {
    struct service *service;
    const struct client_callbacks *callbacks;
    void *context;
    uint64_t serial; // newer clients have higher ones
    enum access access;
    bool by_token, closed, has_pushed, has_missed;
    char producer[WIRE_PRODUCER_SIZE];
    LIST_HEAD(, hosted_session) claims; // the sessions that it writes
    LIST_HEAD(, subscription) subscriptions;
    size_t tasks, task_bytes; // under way; a closed client is freed after the last
    uint64_t turn;
    double spent_ns;                      // of the loop's time in that turn
    TAILQ_HEAD(query_list, task) queries; // that wait for their share
    uint64_t query_ns;                    // the time that its queries have had
    TAILQ_ENTRY(client) query_link;
    int backup; // a descriptor, or -1
    bool is_woken, waits_for_disk;
    uint64_t woken_turn;
    TAILQ_ENTRY(client) woken_link;
    LIST_ENTRY(client) link;
};

enum { TOKEN_WRITE, TOKEN_READ, TOKEN_KINDS };

struct tokens {
    char of[TOKEN_KINDS][TOKEN_SIZE];
};

struct service {
    uv_loop_t *loop;
    const struct config *config;
    struct tokens tokens;
    char addresses[ENDPOINT_COUNT][ADDRESS_TEXT_SIZE];
    uint64_t started_ms;
    atomic_bool stopping;
    uint64_t give_up_ms; // when stopping, pushes that are still waiting then are refused

    struct hosted_session **sessions; // in order of name
    size_t session_count, session_capacity;
    LIST_HEAD(, hosted_session) unavailable;
    size_t memory_bytes, tasks, open_handles;
    size_t searches; // on workers
    bool backing_up;

    LIST_HEAD(, client) clients;
    TAILQ_HEAD(, client) woken; // to be attended to
    uint64_t turn, last_serial;
    uv_prepare_t before_sleep;
    uv_idle_t stay_awake;

    LIST_HEAD(, subscription) subscriptions;
    size_t subscription_count;
    struct hosted_session
        *batched_session; // whose results are in `batched`, waiting to be sent together
    msgpack_sbuffer batched, thinned;
    size_t batched_pushes; // in this turn
    uv_timer_t feed_timer;

    uv_timer_t each_second, tick;
    struct sweep {
        size_t visited, snapshots;
    } sweep;                          // of the sessions, which `each_second` begins
    struct hosted_session *revisited; // those that `tick` looks at

    struct journal journal;
    struct spread spread;

    struct queries {
        TAILQ_HEAD(, client) clients; // with queries that wait
        uint64_t share_ns;            // the `query_ns` of the last to be chosen
        size_t taking, answering;
        bool is_scheduling;
        uv_timer_t retry;
        struct threads threads;
    } queries;

    struct replay_queue {
        STAILQ_HEAD(, task) waiting;
        size_t running;
    } replays;

    struct fit_queue {
        struct fit_task *first; // of those that wait
        size_t running;
        bool is_starting;
    } fits;

    // Reused by each request that is answered at once.
    struct writer reply;
    struct effects effects;
    msgpack_sbuffer samples;
};

// Has `wake` called before the loop sleeps.
void client_wake(struct client *client);
void client_answer(struct client *client, uint64_t tag, const struct error *error,
                   struct writer *reply);
// Counts time that the loop has spent for it.
void client_spend(struct client *client, double ns);
void client_end_task(struct client *client, size_t bytes);
void clients_run_woken(struct service *service);
void clients_disk_caught_up(struct service *service);

struct session_limits service_session_limits(const struct config *config);
