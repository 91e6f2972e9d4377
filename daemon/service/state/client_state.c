#include "daemon/service/state/client_state.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/state/service_state.h"

COUNTER(request_errors, "Requests that were refused or failed")

void client_free_if_unused(struct client *client)
{
    if (!client->closed || client->tasks)
        return;
    if (client->backup >= 0)
        close(client->backup);
    free(client);
}

void client_end_task(struct client *client, size_t bytes)
{
    client->tasks--;
    client->task_bytes -= bytes;
    client_wake(client);
    client_free_if_unused(client);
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
