#include "daemon/service/workers/task.h"

#include <stdlib.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/state/memory.h"
#include "daemon/service/state/session_status.h"
#include "proto/base/now.h"

COUNTER(worker_jobs, "Pieces of work that ran on a worker thread")

static struct task *task_new(struct service *service, struct hosted_session *hosted, size_t size)
{
    struct task *task = calloc(1, size);
    if (!task)
        return NULL;
    task->service = service;
    task->hosted = hosted ? hosted_retain(hosted) : NULL;
    task->limits = config_session_limits(service->config);
    writer_map(&task->reply, NULL);
    service->tasks++;
    return task;
}

void *task_for_session(struct hosted_session *hosted, size_t size)
{
    return task_new(hosted->service, hosted, size);
}

void *task_for_request(struct request *request, struct hosted_session *hosted, size_t size,
                       size_t bytes)
{
    // Small tasks are bounded by their number, and must go on when sessions fill the memory.
    bytes += size;
    if (bytes > MEBIBYTE && !service_has_memory(request->service, bytes, request->error))
        return NULL;
    struct task *task = task_new(request->service, hosted, size);
    if (!task) {
        error_record(request->error, ERROR_MEMORY, NULL, "out of memory");
        return NULL;
    }
    task->client = request->client;
    task->tag = request->tag;
    task->bytes = bytes;
    service_charge(task->service, &task->charged, bytes);
    request->client->tasks++;
    request->client->task_bytes += bytes;
    request->is_deferred = true;
    return task;
}

// A loop, so that a long line of cheap tasks does not nest.
static void advance(struct hosted_session *hosted)
{
    if (hosted->is_advancing)
        return;
    hosted_retain(hosted)->is_advancing = true;
    while (!hosted->holder && (hosted->holder = STAILQ_FIRST(&hosted->waiting))) {
        STAILQ_REMOVE_HEAD(&hosted->waiting, link);
        struct task *task = hosted->holder;
        // A replay that failed has left the core half-way.
        if (hosted->trouble.code && hosted->core) {
            task->error = hosted->trouble;
            task->next = task->abort ? task->abort : task_finish;
        }
        task->next(task);
    }
    hosted->is_advancing = false;
    hosted_release(hosted);
}

void task_enqueue(struct task *task, task_step *turn)
{
    task->next = turn;
    STAILQ_INSERT_TAIL(&task->hosted->waiting, task, link);
    advance(task->hosted);
}

void task_enqueue_first(struct task *task, task_step *turn)
{
    task->next = turn;
    STAILQ_INSERT_HEAD(&task->hosted->waiting, task, link);
}

void task_let_go(struct task *task)
{
    if (task->hosted && task->hosted->holder == task) {
        task->hosted->holder = NULL;
        advance(task->hosted);
    }
}

enum priority task_priority(const struct service *service)
{
    return service->config->is_private ? PRIORITY_AWAITED : PRIORITY_BEHIND;
}

void task_run(struct task *task, task_step *work)
{
    static _Thread_local bool is_set_up;
    if (!is_set_up)
        priority_set(task->priority);
    is_set_up = true;
    int64_t start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    work(task);
    task->worker_ns = (double)(now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

static void run_job(uv_work_t *job)
{
    struct task *task = job->data;
    task_run(task, task->work);
}

static void end_job(uv_work_t *job, int status)
{
    (void)status;
    struct task *task = job->data;
    task->next(task);
}

void task_work(struct task *task, task_step *work, double cost_ns, task_step *next)
{
    task->worker_ns = 0;
    if (cost_ns <= TASK_CHEAP_NS) {
        if (task->client)
            client_spend(task->client, cost_ns);
        work(task);
        next(task);
        return;
    }
    if (task->hosted && task->hosted->holder == task)
        status_remember(task->hosted);
    worker_jobs_counter.value++;
    task->priority = task_priority(task->service);
    task->work = work;
    task->next = next;
    task->job.data = task;
    uv_queue_work(task->service->loop, &task->job, run_job, end_job);
}

void task_finish(struct task *task)
{
    if (task->client) {
        if (!task->error.code)
            writer_end(&task->reply);
        task->error.where = NULL;
        client_answer(task->client, task->tag, task->error.code ? &task->error : NULL,
                      &task->reply);
    }
    if (task->cleanup)
        task->cleanup(task);
    task_let_go(task);
    if (task->client)
        client_end_task(task->client, task->bytes);
    service_charge(task->service, &task->charged, 0);
    task->service->tasks--;
    hosted_release(task->hosted);
    service_discard(task->service, &task->reply.buffer);
    effects_free(&task->effects);
    free(task);
}
