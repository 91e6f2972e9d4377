// What the service holds of a client, and how it answers and wakes one.
#pragma once

#include <sys/queue.h>

#include "daemon/service/base/callbacks.h"
#include "daemon/service/base/config.h"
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

// Has `wake` called before the loop sleeps.
void client_wake(struct client *client);
void client_answer(struct client *client, uint64_t tag, const struct error *error,
                   struct writer *reply);
// Counts time that the loop has spent for it.
void client_spend(struct client *client, double ns);
void client_end_task(struct client *client, size_t bytes);
// A closed client lasts until its last task has ended.
void client_free_if_unused(struct client *client);

// Calls `wake` for each client that was woken before this turn.
void clients_run_woken(struct service *service);
// Wakes those that were held back for the disk.
void clients_disk_caught_up(struct service *service);
