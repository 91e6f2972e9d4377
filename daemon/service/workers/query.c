#include "daemon/service/workers/query.h"

#include <sys/param.h>

#include "daemon/service/base/counter.h"
#include "proto/base/now.h"

// After a query has held a rig's session, the session is left alone for this many times as long.
enum { REST_RATIO = 4, LOOK_AHEAD = 8, RETRY_MS = 1 };

GAUGE(waiting_queries, "Requests that only read, and are waiting for their share")
COUNTER(abandoned_queries, "Requests that only read, dropped because their client had left")

static void schedule(struct service *service);

static void end(struct task *task)
{
    struct service *service = task->service;
    task->query.steps.next(task);
    schedule(service);
}

static void cancel(struct task *task)
{
    abandoned_queries_counter.value++;
    error_record(&task->error, ERROR_CANCELLED, NULL, "the client has left");
}

static void answer(struct task *task)
{
    task->query.steps.answer(task);
}

static void end_answer(struct task *task)
{
    task->service->queries->answering--;
    task->client->query_ns += (uint64_t)task->worker_ns;
    end(task);
}

static void start_answer(struct task *task)
{
    if (task->client->closed)
        cancel(task);
    task->worker_ns = 0;
    task->priority = task->service->config->is_private ? PRIORITY_AWAITED : PRIORITY_READING;
    if (!task->error.code && threads_run(&task->service->queries->threads, task))
        return;
    if (!task->error.code)
        error_record(&task->error, ERROR_IO, NULL, "cannot start a thread");
    end_answer(task);
}

static void end_take(struct task *task)
{
    struct service *service = task->service;
    struct hosted_session *hosted = task->hosted;
    uint64_t now_ns = uv_hrtime(), held_ns = now_ns - task->query.turn_ns;
    service->queries->taking--;
    hosted->queries--;
    hosted->rests_until_ns = now_ns + REST_RATIO * held_ns;
    task->client->query_ns += held_ns;
    if (!task->query.steps.answer) {
        end(task);
        return;
    }
    task_let_go(task);
    start_answer(task);
    schedule(service);
}

// Only now does it count as under way: the session may have been busy for long.
static void take_turn(struct task *task)
{
    task->service->queries->taking++;
    task->service->queries->answering += task->query.steps.answer != NULL;
    task->query.turn_ns = uv_hrtime();
    if (task->query.steps.note)
        task->query.steps.note(task);
    task_work(task, task->query.steps.take, task->query.steps.take_ns, end_take);
}

static void end_without_turn(struct task *task)
{
    task->hosted->queries--;
    end(task);
}

static void stop_waiting(struct task *task)
{
    struct client *client = task->client;
    TAILQ_REMOVE(&client->queries, task, query.link);
    TAILQ_REMOVE(&task->service->queries->clients, client, query_link);
    if (!TAILQ_EMPTY(&client->queries))
        TAILQ_INSERT_TAIL(&task->service->queries->clients, client, query_link);
    waiting_queries_counter.value--;
}

static void abandon(struct task *task)
{
    cancel(task);
    task->query.steps.next(task);
}

static void begin(struct task *task)
{
    stop_waiting(task);
    if (task->query.steps.take) {
        task->hosted->queries++;
        task->abort = end_without_turn;
        task_enqueue(task, take_turn);
    } else {
        task->service->queries->answering++;
        start_answer(task);
    }
}

static void on_retry(uv_timer_t *timer)
{
    schedule(timer->data);
}

static bool may_begin(const struct task *task, uint64_t now_ns)
{
    struct queries *queries = task->service->queries;
    const struct hosted_session *hosted = task->hosted;
    if (task->query.steps.answer && queries->answering >= queries->threads.most)
        return false;
    if (!task->query.steps.take)
        return true;
    if (queries->taking >= queries->threads.most || hosted->queries)
        return false;
    if (!hosted->writer || hosted->writer == task->client || now_ns >= hosted->rests_until_ns)
        return true;
    uv_timer_start(&queries->retry, on_retry, RETRY_MS, 0);
    return false;
}

// A client gains no credit for time in which it asked for nothing.
static struct task *choose(struct queries *queries)
{
    struct task *chosen = NULL;
    uint64_t now_ns = uv_hrtime();
    struct client *client;
    TAILQ_FOREACH(client, &queries->clients, query_link)
    {
        client->query_ns = MAX(client->query_ns, queries->share_ns);
        if (chosen && chosen->client->query_ns <= client->query_ns)
            continue;
        struct task *task = TAILQ_FIRST(&client->queries);
        for (size_t seen = 1; task && !may_begin(task, now_ns); seen++)
            task = seen < LOOK_AHEAD ? TAILQ_NEXT(task, query.link) : NULL;
        chosen = task ? task : chosen;
    }
    return chosen;
}

static bool has_left(const struct task *task)
{
    const struct client *client = task->client;
    return task->query.has_waited && client->callbacks->has_left &&
           client->callbacks->has_left(client->context);
}

// A loop, so that a long line of cheap queries does not nest.
static void schedule(struct service *service)
{
    struct queries *queries = service->queries;
    if (queries->is_scheduling)
        return;
    queries->is_scheduling = true;
    for (struct task *task; (task = choose(queries));) {
        if (has_left(task)) {
            stop_waiting(task);
            abandon(task);
        } else {
            queries->share_ns = task->client->query_ns;
            begin(task);
        }
    }
    queries->is_scheduling = false;
}

void query_start(struct task *task, struct query_steps steps)
{
    struct client *client = task->client;
    task->query.steps = steps;
    if (client->closed) {
        abandon(task);
        return;
    }
    if (TAILQ_EMPTY(&client->queries))
        TAILQ_INSERT_TAIL(&task->service->queries->clients, client, query_link);
    TAILQ_INSERT_TAIL(&client->queries, task, query.link);
    waiting_queries_counter.value++;
    client->tasks++; // or it could be freed with its last query
    schedule(task->service);
    if (!TAILQ_EMPTY(&client->queries))
        TAILQ_LAST(&client->queries, query_list)->query.has_waited = true;
    client_end_task(client, 0);
}

void query_start_waiting(struct client *client, const struct hosted_session *hosted)
{
    for (struct task *task = TAILQ_FIRST(&client->queries); task;) {
        if (task->hosted == hosted && task->query.steps.take) {
            begin(task); // which may begin others too
            task = TAILQ_FIRST(&client->queries);
        } else {
            task = TAILQ_NEXT(task, query.link);
        }
    }
}

void query_cancel_all(struct client *client)
{
    for (struct task *task; (task = TAILQ_FIRST(&client->queries));) {
        stop_waiting(task);
        abandon(task);
    }
}

// They leave a core to the samples.
void queries_open(struct service *service)
{
    struct queries *queries = service->queries;
    TAILQ_INIT(&queries->clients);
    uv_timer_init(service->loop, &queries->retry);
    queries->retry.data = service;
    queries->threads =
        (struct threads){"narxd-query", MAX(1, uv_available_parallelism() - 1), answer, end_answer};
    threads_open(&queries->threads, service->loop);
}

void queries_close(struct service *service)
{
    threads_close(&service->queries->threads);
}
