#include "daemon/service/workers/spread.h"

#include "daemon/service/base/counter.h"

// The loop is busy after this much in one turn, and a bundle is worth a change of thread.
static const double BUNDLE_NS = 40e3;
// A thread must not run dry while the loop reads and writes.
enum { QUEUED_PER_THREAD = 2 };

COUNTER(spread_pushes, "Small pushes that ran on another core because the loop was busy")

static void run_bundle(struct task *first)
{
    for (struct task *task = first; task; task = task->bundled)
        task->work(task);
}

static void end_bundle(struct task *first)
{
    for (struct task *task = first, *bundled; task; task = bundled) {
        bundled = task->bundled;
        task->worker_ns = 0;
        task->is_bundled = false;
        task->next(task);
    }
}

void spread_open(struct service *service)
{
    service->spread->threads =
        (struct threads){"narxd-samples", uv_available_parallelism() - 1, run_bundle, end_bundle};
    threads_open(&service->spread->threads, service->loop);
}

void spread_close(struct service *service)
{
    threads_close(&service->spread->threads);
}

bool spread_wants(struct service *service, double cost_ns)
{
    struct spread *spread = service->spread;
    const struct threads *threads = &spread->threads;
    bool is_busy = threads->busy || spread->turn_ns >= BUNDLE_NS;
    if (spread->first || (is_busy && threads->queued < QUEUED_PER_THREAD * threads->most))
        return true;
    spread->turn_ns += cost_ns;
    return false;
}

static void send_bundle(struct spread *spread)
{
    struct task *first = spread->first;
    spread->first = NULL;
    spread->bundle_ns = 0;
    first->priority = PRIORITY_AWAITED;
    if (threads_run(&spread->threads, first))
        return;
    run_bundle(first);
    end_bundle(first);
}

void spread_work(struct task *task, task_step *work, double cost_ns, task_step *next)
{
    struct spread *spread = task->service->spread;
    spread_pushes_counter.value++;
    task->work = work;
    task->next = next;
    task->is_bundled = true;
    task->bundled = NULL;
    *(spread->first ? &spread->last->bundled : &spread->first) = task;
    spread->last = task;
    if ((spread->bundle_ns += cost_ns) >= BUNDLE_NS)
        send_bundle(spread);
}

void spread_end_turn(struct service *service)
{
    if (service->spread->first)
        send_bundle(service->spread);
    service->spread->turn_ns = 0;
}
