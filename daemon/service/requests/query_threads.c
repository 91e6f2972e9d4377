#include "daemon/service/requests/query_threads.h"

#include <pthread.h>

#include "daemon/service/task.h"

static void answer_queries(void *context)
{
    struct query_threads *threads = context;
    pthread_setname_np(pthread_self(), "narxd-query");
    uv_mutex_lock(&threads->lock);
    while (!threads->is_closing) {
        struct task *task = STAILQ_FIRST(&threads->waiting);
        if (!task) {
            uv_cond_wait(&threads->wake, &threads->lock);
            continue;
        }
        STAILQ_REMOVE_HEAD(&threads->waiting, link);
        uv_mutex_unlock(&threads->lock);
        task_run(task, task->query.steps.answer);
        uv_mutex_lock(&threads->lock);
        STAILQ_INSERT_TAIL(&threads->answered, task, link);
        uv_mutex_unlock(&threads->lock);
        uv_async_send(&threads->finished);
        uv_mutex_lock(&threads->lock);
    }
    uv_mutex_unlock(&threads->lock);
}

static void on_finished(uv_async_t *async)
{
    struct query_threads *threads = &((struct service *)async->data)->queries.threads;
    STAILQ_HEAD(, task) answered = STAILQ_HEAD_INITIALIZER(answered);
    uv_mutex_lock(&threads->lock);
    STAILQ_CONCAT(&answered, &threads->answered);
    uv_mutex_unlock(&threads->lock);
    for (struct task *task; (task = STAILQ_FIRST(&answered));) {
        STAILQ_REMOVE_HEAD(&answered, link);
        threads->busy--;
        threads->done(task);
    }
}

void query_threads_open(struct query_threads *threads, struct service *service, size_t most,
                        void (*done)(struct task *task))
{
    threads->most = MIN(most, MOST_QUERY_THREADS);
    threads->done = done;
    STAILQ_INIT(&threads->waiting);
    STAILQ_INIT(&threads->answered);
    uv_mutex_init(&threads->lock);
    uv_cond_init(&threads->wake);
    uv_async_init(service->loop, &threads->finished, on_finished);
    threads->finished.data = service;
}

bool query_threads_run(struct query_threads *threads, struct task *task)
{
    if (threads->count < MIN(threads->busy + 1, threads->most) &&
        uv_thread_create(&threads->threads[threads->count], answer_queries, threads) == 0)
        threads->count++;
    if (!threads->count)
        return error_set(&task->error, ERROR_IO, "cannot start a thread");
    threads->busy++;
    uv_mutex_lock(&threads->lock);
    STAILQ_INSERT_TAIL(&threads->waiting, task, link);
    uv_mutex_unlock(&threads->lock);
    uv_cond_signal(&threads->wake);
    return true;
}

void query_threads_close(struct query_threads *threads)
{
    uv_mutex_lock(&threads->lock);
    threads->is_closing = true;
    uv_cond_broadcast(&threads->wake);
    uv_mutex_unlock(&threads->lock);
    while (threads->count)
        uv_thread_join(&threads->threads[--threads->count]);
    uv_cond_destroy(&threads->wake);
    uv_mutex_destroy(&threads->lock);
}
