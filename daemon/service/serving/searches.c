#include "daemon/service/serving/searches.h"

#include <sys/param.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/workers/task.h"

COUNTER(searches_offloaded, "Searches for a better model that ran beside their session")

struct search_task {
    struct task task;
    struct search *search;
};

static void free_search(struct task *task)
{
    session_search_free(((struct search_task *)task)->search);
    task->hosted->is_searching = false;
    task->service->searches--;
}

static void give_back(struct task *task)
{
    struct search_task *work = (struct search_task *)task;
    if (task->hosted->core)
        session_return_search(task->hosted->core, &work->search);
    task_finish(task);
}

static void wait_for_turn(struct task *task)
{
    task_enqueue(task, give_back);
}

static void run(struct task *task)
{
    if (!task->service->stopping)
        session_search_run(((struct search_task *)task)->search);
}

static void borrow(struct task *task)
{
    struct search_task *work = (struct search_task *)task;
    work->search = task->hosted->core ? session_offload_search(task->hosted->core) : NULL;
    task->hosted->facts.has_search = false;
    task_let_go(task);
    searches_offloaded_counter.value += work->search != NULL;
    if (work->search)
        task_work(task, run, TASK_COSTLY, wait_for_turn);
    else
        task_finish(task);
}

// One core is left to the samples. A session that finds no room asks again after its next push.
void searches_consider(struct hosted_session *hosted)
{
    static size_t most;
    struct service *service = hosted->service;
    most = most ? most : MAX(2, uv_available_parallelism()) - 1;
    if (hosted->is_searching || service->searches >= most || service->stopping ||
        service->config->is_private)
        return;
    struct search_task *work = task_for_session(hosted, sizeof *work);
    if (!work)
        return;
    hosted->is_searching = true;
    service->searches++;
    work->task.cleanup = free_search;
    task_enqueue(&work->task, borrow);
}
