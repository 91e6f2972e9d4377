#include "daemon/service/requests/push_task.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/service/durable/schedule.h"
#include "daemon/service/workers/spread.h"

// A worker hands back its results this often, which keeps feeds, the journal and other sessions
// moving.
static const double SLICE_NS = 10e6;

struct push_task {
    struct task task;
    struct push pushed;
    size_t done, slice;
    double estimate_ns;       // of the job that it leads
    struct push_task *joined; // the next push in the same job
    msgpack_sbuffer results;
    double samples[];
};

static const double *slice_samples(const struct push_task *push)
{
    return push->pushed.samples +
           push->done * layout_sample_width(&push->task.hosted->facts.layout);
}

static void push_slices(struct task *task)
{
    for (struct push_task *push = (struct push_task *)task; push; push = push->joined)
        effects_of_push(&push->task.effects, task->hosted->core, slice_samples(push), push->slice);
}

// Returns whether the push is complete.
static bool end_slice(struct push_task *push)
{
    struct task *task = &push->task;
    const struct session_sink *sink = &task->effects.sink;
    size_t row_bytes = layout_result_width(&task->hosted->facts.layout) * sizeof(double);
    push_take_effect(task->hosted, task->client, slice_samples(push), push->slice, &task->effects);
    push->done += push->slice;
    if (push->slice == push->pushed.count) {
        push_reply(task->hosted, task->client, &push->pushed, sink->results, sink->count,
                   &task->reply);
        return true;
    }
    if (push->pushed.wants_results && sink->count &&
        msgpack_sbuffer_write(&push->results, (const char *)sink->results, sink->count * row_bytes))
        task->reply.failed = true;
    if (push->done < push->pushed.count)
        return false;
    push_reply(task->hosted, task->client, &push->pushed, (const double *)push->results.data,
               push->results.size / row_bytes, &task->reply);
    return true;
}

static void take_turn(struct task *task);

// The first push holds the session, so it hands that on to the next before it finishes.
static void end_slices(struct task *task)
{
    // The journal counts the core's estimate for each sample, which a measurement can correct.
    if (task->worker_ns)
        task->hosted->journal.tail_ns += task->worker_ns - ((struct push_task *)task)->estimate_ns;
    for (struct push_task *push = (struct push_task *)task, *joined; push; push = joined) {
        joined = push->joined;
        bool is_complete = end_slice(push);
        schedule_consider(push->task.hosted);
        if (!is_complete) {
            take_turn(&push->task);
            return;
        }
        if (joined)
            push->task.hosted->holder = &joined->task;
        task_finish(&push->task);
    }
}

// Samples that were accepted and cannot be applied would leave a gap in the producer's stream, so
// its later pushes go too.
static void abandon(struct task *task)
{
    struct task *later;
    STAILQ_FOREACH (later, &task->hosted->waiting, link)
        if (later->next == take_turn &&
            strcmp(later->client->producer, task->client->producer) == 0)
            later->error = task->error;
    task_finish(task);
}

static bool plan_slice(struct push_task *push, size_t most)
{
    push->slice = MIN(push->pushed.count - push->done, most);
    return !push->task.error.code && effects_prepare(&push->task.effects, &push->task.hosted->facts,
                                                     push->slice, &push->task.error);
}

// Pushes that have piled up share one job, which spreads the cost of changing threads.
static void take_turn(struct task *task)
{
    struct hosted_session *hosted = task->hosted;
    struct push_task *push = (struct push_task *)task;
    double sample_ns = MAX(hosted->facts.sample_ns, 1);
    size_t most = (size_t)(SLICE_NS / sample_ns) + 1;
    if (task->service->stopping && uv_now(task->service->loop) >= task->service->give_up_ms)
        error_record(&task->error, ERROR_CANCELLED, NULL, "narxd is stopping");
    if (!plan_slice(push, most)) {
        struct producer *producer = push_producer(hosted, task->client);
        if (producer)
            producer->accepted -= push->pushed.count - push->done;
        abandon(task);
        return;
    }
    size_t total = push->slice;
    for (struct task *next; (next = STAILQ_FIRST(&hosted->waiting)) && next->next == take_turn;) {
        struct push_task *candidate = (struct push_task *)next;
        if (total + candidate->pushed.count >= most || !plan_slice(candidate, most))
            break;
        STAILQ_REMOVE_HEAD(&hosted->waiting, link);
        total += candidate->slice;
        push = push->joined = candidate;
    }
    ((struct push_task *)task)->estimate_ns = (double)total * sample_ns;
    double cost_ns = session_push_ns(&hosted->facts, total);
    bool spreads = cost_ns <= TASK_CHEAP_NS && spread_wants(task->service, cost_ns);
    (spreads ? spread_work : task_work)(task, push_slices, cost_ns, end_slices);
}

static void free_results(struct task *task)
{
    msgpack_sbuffer_destroy(&((struct push_task *)task)->results);
}

bool push_later(struct request *request, struct hosted_session *hosted,
                const struct push_parameters *parameters, struct push pushed)
{
    const struct row_layout *layout = &hosted->facts.layout;
    size_t bytes = pushed.count * sizeof(double);
    struct push_task *push =
        task_for_request(request, hosted, sizeof *push + bytes * layout_sample_width(layout),
                         pushed.wants_results ? bytes * layout_result_width(layout) : 0);
    if (!push)
        return false;
    push->task.cleanup = free_results;
    push->pushed = pushed;
    push->pushed.samples = push->samples;
    if (push_copy_samples(hosted, parameters->samples, pushed.count, push->samples,
                          &push->task.error) &&
        push_accept(hosted, request->client, parameters->offset, &push->pushed, &push->task.error))
        task_enqueue(&push->task, take_turn);
    else
        task_finish(&push->task);
    return true;
}
