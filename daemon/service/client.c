#include "daemon/service/client.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/feeds/feed.h"
#include "daemon/service/workers/query.h"

enum { TURN_NS = 200000, MOST_TASKS = 256 };

COUNTER(request_errors, "Requests that were refused or failed")
COUNTER(disk_waits, "Times that a producer was held back for the disk")

struct client *client_open(struct service *service, const struct client_callbacks *callbacks,
                           void *context, enum access access)
{
    struct client *client = malloc(sizeof *client);
    if (!client)
        return NULL;
    *client = (struct client){.service = service,
                              .callbacks = callbacks,
                              .context = context,
                              .access = access,
                              .serial = ++service->last_serial,
                              .backup = -1};
    TAILQ_INIT(&client->queries);
    LIST_INSERT_HEAD(&service->clients, client, link);
    return client;
}

static void free_if_unused(struct client *client)
{
    if (!client->closed || client->tasks)
        return;
    if (client->backup >= 0)
        close(client->backup);
    free(client);
}

void client_close(struct client *client)
{
    if (!client)
        return;
    static const struct client_callbacks nothing = {0};
    struct service *service = client->service;
    client->callbacks = &nothing;
    feed_unsubscribe_all(client);
    query_cancel_all(client);
    client->closed = true;
    while (!LIST_EMPTY(&client->claims))
        hosted_set_writer(LIST_FIRST(&client->claims), NULL);
    if (client->is_woken)
        TAILQ_REMOVE(&service->woken, client, woken_link);
    LIST_REMOVE(client, link);
    free_if_unused(client);
}

void client_end_task(struct client *client, size_t bytes)
{
    client->tasks--;
    client->task_bytes -= bytes;
    client_wake(client);
    free_if_unused(client);
}

enum access client_access(const struct client *client)
{
    return client->access;
}

void client_wake(struct client *client)
{
    if (client->is_woken || client->closed)
        return;
    client->is_woken = true;
    client->woken_turn = client->service->turn;
    TAILQ_INSERT_TAIL(&client->service->woken, client, woken_link);
}

// Those woken meanwhile wait for the next turn, after the loop has looked at its sockets.
void clients_run_woken(struct service *service)
{
    service->turn++;
    for (struct client *client;
         (client = TAILQ_FIRST(&service->woken)) && client->woken_turn < service->turn;) {
        TAILQ_REMOVE(&service->woken, client, woken_link);
        client->is_woken = false;
        if (client->callbacks->wake)
            client->callbacks->wake(client->context);
    }
}

void clients_disk_caught_up(struct service *service)
{
    struct client *client;
    LIST_FOREACH (client, &service->clients, link) {
        if (client->waits_for_disk)
            client_wake(client);
        client->waits_for_disk = false;
    }
}

void client_answer(struct client *client, uint64_t tag, const struct error *error,
                   struct writer *reply)
{
    static const struct error no_memory = {
        ERROR_MEMORY, .text = "out of memory for the reply; the request itself took effect"};
    if (!error && tag == CLIENT_NO_REPLY)
        return;
    if (!error && reply->failed)
        error = &no_memory;
    request_errors_counter.value += error != NULL;
    if (!error && reply->buffer.size > MEBIBYTE && client->callbacks->large_reply)
        client->callbacks->large_reply(client->context, tag, &reply->buffer);
    else if (client->callbacks->reply)
        client->callbacks->reply(client->context, tag, error, error ? NULL : reply->buffer.data,
                                 error ? 0 : reply->buffer.size);
    client_wake(client);
}

void client_spend(struct client *client, double ns)
{
    client->spent_ns = client->turn == client->service->turn ? client->spent_ns + ns : ns;
    client->turn = client->service->turn;
}

bool client_is_congested(struct client *client)
{
    if (client->tasks >= MOST_TASKS || client->task_bytes >= CLIENT_TASK_BYTES ||
        (client->tasks && !service_spare_memory(client->service)))
        return true;
    if (client->has_pushed && journal_is_behind(client->service)) {
        disk_waits_counter.value += !client->waits_for_disk;
        return client->waits_for_disk = true;
    }
    if (client->turn != client->service->turn || client->spent_ns < TURN_NS)
        return false;
    client_wake(client);
    return true;
}

bool client_is_waiting(const struct client *client)
{
    return client->tasks > 0;
}

bool client_is_engaged(const struct client *client)
{
    return !LIST_EMPTY(&client->claims) || !LIST_EMPTY(&client->subscriptions);
}

void client_request_encoded(struct client *client, uint64_t tag, const char *method,
                            const struct writer *parameters)
{
    msgpack_unpacked tree = {0};
    const msgpack_object *map = writer_decode(parameters, &tree);
    if (map)
        client_request(client, tag, method, strlen(method), map);
    else
        client_answer(client, tag, &(struct error){ERROR_MEMORY, .text = "out of memory"}, NULL);
    msgpack_unpacked_destroy(&tree);
}
