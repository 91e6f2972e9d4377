#include "daemon/service/workers/threads.h"

#include <pthread.h>
#include <sys/param.h>

#include "daemon/service/workers/task.h"

static void work_on_tasks(void *context)
{
    struct threads *threads = context;
    pthread_setname_np(pthread_self(), threads->name);
    uv_mutex_lock(&threads->lock);
    while (!threads->is_closing) {
        struct task *task = STAILQ_FIRST(&threads->waiting);
        if (!task) {
            uv_cond_wait(&threads->wake, &threads->lock);
            continue;
        }
        STAILQ_REMOVE_HEAD(&threads->waiting, link);
        threads->queued--;
        uv_mutex_unlock(&threads->lock);
        task_run(task, threads->work);
        uv_mutex_lock(&threads->lock);
        STAILQ_INSERT_TAIL(&threads->worked, task, link);
        uv_mutex_unlock(&threads->lock);
        uv_async_send(&threads->finished);
        uv_mutex_lock(&threads->lock);
    }
    uv_mutex_unlock(&threads->lock);
}

static void on_finished(uv_async_t *async)
{
    struct threads *threads = async->data;
    STAILQ_HEAD(, task) worked = STAILQ_HEAD_INITIALIZER(worked);
    uv_mutex_lock(&threads->lock);
    STAILQ_CONCAT(&worked, &threads->worked);
    uv_mutex_unlock(&threads->lock);
    for (struct task *task; (task = STAILQ_FIRST(&worked));) {
        STAILQ_REMOVE_HEAD(&worked, link);
        threads->busy--;
        threads->done(task);
    }
}

void threads_open(struct threads *threads, uv_loop_t *loop)
{
    threads->most = MIN(threads->most, THREADS_LIMIT);
    STAILQ_INIT(&threads->waiting);
    STAILQ_INIT(&threads->worked);
    uv_mutex_init(&threads->lock);
    uv_cond_init(&threads->wake);
    uv_async_init(loop, &threads->finished, on_finished);
    threads->finished.data = threads;
}

bool threads_run(struct threads *threads, struct task *task)
{
    if (threads->count < MIN(threads->busy + 1, threads->most) &&
        uv_thread_create(&threads->threads[threads->count], work_on_tasks, threads) == 0)
        threads->count++;
    if (!threads->count)
        return false;
    threads->busy++;
    threads->queued++;
    uv_mutex_lock(&threads->lock);
    STAILQ_INSERT_TAIL(&threads->waiting, task, link);
    uv_mutex_unlock(&threads->lock);
    uv_cond_signal(&threads->wake);
    return true;
}

void threads_close(struct threads *threads)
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
