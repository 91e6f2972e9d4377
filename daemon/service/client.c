#include "daemon/service/client.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/durable/journal.h"
#include "daemon/service/feeds/subscription.h"
#include "daemon/service/requests/access.h"
#include "daemon/service/requests/push.h"
#include "daemon/service/requests/push_pipeline.h"
#include "daemon/service/workers/query.h"

enum { TURN_NS = 200000, MOST_TASKS = 256 };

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

void client_close(struct client *client)
{
    if (!client)
        return;
    static const struct client_callbacks nothing = {0};
    struct service *service = client->service;
    client->callbacks = &nothing;
    subscription_end_all(client);
    query_cancel_all(client);
    client->closed = true;
    while (!LIST_EMPTY(&client->claims))
        hosted_set_writer(LIST_FIRST(&client->claims), NULL);
    if (client->is_woken)
        TAILQ_REMOVE(&service->woken, client, woken_link);
    LIST_REMOVE(client, link);
    client_free_if_unused(client);
}

enum access client_access(const struct client *client)
{
    return client->access;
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

struct client_task {
    struct task task;
    void (*work)(void *context);
    void (*done)(void *context, const struct error *error);
    void *context;
};

static void run_client_task(struct task *task)
{
    const struct client_task *own = (struct client_task *)task;
    own->work(own->context);
}

static void end_client_task(struct task *task)
{
    const struct client_task *own = (struct client_task *)task;
    own->done(own->context, task->error.code ? &task->error : NULL);
    task->error.code = ERROR_NONE;
    task_finish(task);
}

void client_work(struct client *client, void (*work)(void *context),
                 void (*done)(void *context, const struct error *error), void *context)
{
    struct error error;
    struct request request = {client->service, client, CLIENT_NO_REPLY, .error = &error};
    struct client_task *own = task_for_request(&request, NULL, sizeof *own, 0);
    if (!own) {
        done(context, &error);
        return;
    }
    *own = (struct client_task){own->task, work, done, context};
    query_start(&own->task,
                (struct query_steps){.answer = run_client_task, .next = end_client_task});
}

void client_push(struct client *client, uint64_t tag, const char *session, const double *samples,
                 size_t count, size_t width, bool wants_results)
{
    msgpack_object bin = {MSGPACK_OBJECT_BIN,
                          .via.bin = {count * width * sizeof *samples, (const char *)samples}};
    struct push_parameters parameters = {
        .samples = &bin, .offset = PUSH_NO_OFFSET, .results = wants_results};
    memcpy(parameters.session, session, strnlen(session, sizeof parameters.session - 1));
    push_directly(client, tag, &parameters, width);
}

size_t client_push_messages(struct client *client, const char *bytes, size_t size)
{
    return push_pipeline(client, bytes, size);
}

bool client_present_token(struct client *client, const char *token, size_t length)
{
    return access_present_token(client, token, length);
}

void client_has_room(struct client *client)
{
    if (client->has_missed)
        feed_report_missed(client);
}
