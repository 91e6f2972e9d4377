#include "daemon/service/serving/refit.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/core/session/offline.h"
#include "daemon/service/base/command_lookup.h"
#include "daemon/service/base/counter.h"
#include "daemon/service/durable/entries.h"
#include "daemon/service/durable/schedule.h"
#include "daemon/service/serving/publish.h"
#include "daemon/service/serving/searches.h"
#include "daemon/service/state/memory.h"

// Predictions wait while the history is copied, so a refit takes no more than this of it.
enum { LIVE_ROWS = 100000, WORKING_BYTES = 32 * MEBIBYTE };

// A refit must cut the error to this share of the present model's.
static const double WINNING_RATIO = 0.99;

COUNTER(fits, "Batch fits that have ended")
COUNTER(refits_adopted, "Refits that replaced a session's model")

struct fit_task {
    struct task task;
    struct offline *batch;
    bool is_live;
    double ratio;                // see offline_compare
    struct writer report, model; // one map each
    // Shared with the fit's thread.
    atomic_bool cancelled;
    _Atomic(const char *) stage;
    _Atomic double progress;

    size_t rows; // to copy
    bool has_slot, was_adopted;
    uint64_t started_ms;
    uv_thread_t thread;
    uv_async_t finished;
    struct writer replaced;
    struct fit_task *next; // in the queue for a slot
};

static void move_writer(struct writer *target, struct writer *source)
{
    writer_free(target);
    *target = *source;
    *source = (struct writer){0};
}

static void write_outcome(struct fit_task *job)
{
    struct task *task = &job->task;
    struct writer *last = &task->hosted->refit->last;
    writer_clear(last);
    writer_map(last, NULL);
    writer_number(last, "seconds", (double)(uv_now(task->service->loop) - job->started_ms) / 1e3);
    writer_flag(last, "adopted", job->was_adopted);
    if (task->error.code) {
        wire_write_error(last, "error", &task->error);
    } else {
        writer_number(last, "ratio", job->ratio);
        wire_merge(last, &job->report);
        wire_merge(last, &job->model);
    }
    writer_end(last);
}

static void announce(const struct fit_task *job)
{
    struct hosted_session *hosted = job->task.hosted;
    double ratio = job->ratio;
    if (job->task.error.code)
        publish_event(hosted, "refit", "no refit: %s", job->task.error.text);
    else if (isnan(ratio))
        publish_event(hosted, "refit", "kept the model: too few recent samples to judge a refit");
    else
        publish_event(hosted, "refit",
                      "%s: on unseen samples the refit's error was %.3g times the model's",
                      job->was_adopted ? "adopted a refit" : "kept the model", ratio);
}

static void start_waiting(struct service *service);

static void end(struct task *task)
{
    struct fit_task *job = (struct fit_task *)task;
    struct service *service = task->service;
    fits_counter.value++;
    write_outcome(job);
    if (job->is_live && !task->hosted->deleted)
        announce(job);
    task->hosted->refit->job = NULL;
    service->fits.running -= job->has_slot;
    offline_free(job->batch);
    writer_free(&job->report);
    writer_free(&job->model);
    writer_free(&job->replaced);
    task_finish(task);
    start_waiting(service);
}

// Ends the job if it has failed or is no longer wanted.
static bool continue_or_end(struct fit_task *job)
{
    struct task *task = &job->task;
    if (!task->error.code && (job->cancelled || task->service->stopping))
        error_record(&task->error, ERROR_CANCELLED, NULL, "the fit was cancelled");
    if (!task->error.code)
        return true;
    end(task);
    return false;
}

static void copy_history(struct task *task)
{
    struct fit_task *job = (struct fit_task *)task;
    offline_copy(&job->batch, task->hosted->core, job->rows, &task->error);
}

static size_t copy_bytes(const struct fit_task *job)
{
    const struct session_facts *facts = &job->task.hosted->facts;
    size_t row_bytes = (facts->layout.inputs + 2 * facts->layout.outputs + 1) * sizeof(double);
    return MIN(MIN(job->rows, facts->seq) * row_bytes, facts->bytes);
}

static void swap_models(struct task *task)
{
    struct fit_task *job = (struct fit_task *)task;
    struct session *core = task->hosted->core;
    msgpack_unpacked tree = {0};
    const msgpack_object *parameters = writer_decode(&job->model, &tree);
    writer_map(&job->replaced, NULL);
    job->was_adopted = (parameters || error_no_memory(&task->error)) &&
                       effects_of_command(&task->effects, core, command_named("model"), NULL,
                                          &job->replaced, &task->error) &&
                       effects_of_command(&task->effects, core, command_named("adopt"), parameters,
                                          &task->reply, &task->error);
    writer_end(&job->replaced);
    msgpack_unpacked_destroy(&tree);
}

static void end_adoption(struct task *task)
{
    struct fit_task *job = (struct fit_task *)task;
    if (job->was_adopted) {
        struct writer entry = {0};
        writer_encoded(&entry, NULL, job->model.buffer.data, job->model.buffer.size);
        journal_add(task->hosted, ENTRY_COMMAND, "adopt", &entry);
        publish_effects(task->hosted, &task->effects);
        if (task->hosted->facts.has_search)
            searches_consider(task->hosted);
        schedule_consider(task->hosted);
        writer_free(&entry);
        move_writer(&task->hosted->refit->replaced, &job->replaced);
        refits_adopted_counter.value++;
    }
    end(task);
}

static bool check_unfrozen(const struct hosted_session *hosted, struct error *error)
{
    return hosted->facts.state != RESULT_FROZEN ||
           error_set(error, ERROR_NOT_READY, "the model is frozen; resume it first");
}

static void adopt(struct task *task)
{
    if (check_unfrozen(task->hosted, &task->error))
        effects_prepare(&task->effects, &task->hosted->facts, 0, &task->error);
    if (continue_or_end((struct fit_task *)task))
        task_work(task, swap_models, TASK_COSTLY, end_adoption);
}

static void decide(struct task *task)
{
    struct fit_task *job = (struct fit_task *)task;
    if (!task->error.code && job->ratio < WINNING_RATIO)
        task_enqueue(task, adopt);
    else
        end(task);
}

static void compare(struct task *task)
{
    struct fit_task *job = (struct fit_task *)task;
    offline_compare(job->batch, &job->ratio, &task->error);
}

static void start_comparing(struct task *task)
{
    task_let_go(task);
    if (continue_or_end((struct fit_task *)task))
        task_work(task, compare, TASK_COSTLY, decide);
}

// The newest rows, not those set aside at the start: the plant may have changed since.
static void copy_newest(struct task *task)
{
    struct fit_task *job = (struct fit_task *)task;
    job->rows = offline_unseen_rows(job->batch);
    task_work(task, copy_history, (double)copy_bytes(job) / 2, start_comparing);
}

static void after_fit(uv_handle_t *handle)
{
    struct fit_task *job = handle->data;
    if (!continue_or_end(job))
        return;
    if (job->is_live)
        task_enqueue(&job->task, copy_newest);
    else
        end(&job->task);
}

static void join(uv_async_t *finished)
{
    uv_thread_join(&((struct fit_task *)finished->data)->thread);
    uv_close((uv_handle_t *)finished, after_fit);
}

static bool note_progress(void *context, const char *stage, double share_done)
{
    struct fit_task *job = context;
    job->stage = stage;
    job->progress = share_done;
    return !job->cancelled && !job->task.service->stopping;
}

static void run_fit(void *context)
{
    struct fit_task *job = context;
    priority_set(job->task.priority);
    writer_map(&job->report, NULL);
    writer_map(&job->model, NULL);
    if (offline_fit(job->batch, &(struct offline_request){job->is_live, note_progress, job},
                    &job->report, &job->task.error)) {
        offline_write_model(job->batch, &job->model);
        writer_end(&job->report);
        writer_end(&job->model);
    }
    uv_async_send(&job->finished);
}

static void start_thread(struct task *task)
{
    struct fit_task *job = (struct fit_task *)task;
    task_let_go(task);
    if (!continue_or_end(job))
        return;
    uv_async_init(task->service->loop, &job->finished, join);
    job->finished.data = job;
    job->task.priority = job->is_live ? PRIORITY_SPARE_TIME : task_priority(job->task.service);
    if (uv_thread_create(&job->thread, run_fit, job) != 0) {
        error_record(&task->error, ERROR_IO, NULL, "cannot start a thread for the fit");
        uv_close((uv_handle_t *)&job->finished, after_fit);
    }
}

static void take_turn(struct task *task)
{
    struct fit_task *job = (struct fit_task *)task;
    // That counts all of a model's parts, and a fit trains one at a time.
    size_t parameters =
        MIN(task->hosted->facts.parameters, task->service->config->limits.parameters);
    size_t bytes = copy_bytes(job) + WORKING_BYTES + 3 * parameters * parameters * sizeof(double);
    if (service_has_memory(task->service, bytes, &task->error))
        service_charge(task->service, &task->charged, bytes);
    if (continue_or_end(job))
        task_work(task, copy_history, (double)copy_bytes(job) / 2, start_thread);
}

// Refits leave a core to the predictions.
static void start_waiting(struct service *service)
{
    struct fit_queue *fits = &service->fits;
    size_t slots = MAX(1, uv_available_parallelism() - 1);
    if (fits->is_starting)
        return;
    fits->is_starting = true;
    while (fits->first && fits->running < slots) {
        struct fit_task *job = fits->first;
        fits->first = job->next;
        fits->running++;
        job->has_slot = true;
        job->stage = "preparing";
        job->started_ms = uv_now(service->loop);
        task_enqueue(&job->task, take_turn);
    }
    fits->is_starting = false;
}

// The link that points to a job in the queue, or for NULL the one at its end.
static struct fit_task **find_link(struct service *service, const struct fit_task *job)
{
    struct fit_task **link = &service->fits.first;
    while (*link != job)
        link = &(*link)->next;
    return link;
}

bool refit_start(struct hosted_session *hosted, bool is_live, struct error *error)
{
    if (!hosted->refit && !(hosted->refit = calloc(1, sizeof *hosted->refit)))
        return error_no_memory(error);
    if (hosted->refit->job)
        return error_set(error, ERROR_BUSY, "%s is being fitted; wait, or cancel that fit",
                         hosted->name);
    if (is_live && !check_unfrozen(hosted, error))
        return false;
    struct fit_task *job = hosted->refit->job = task_for_session(hosted, sizeof *job);
    if (!job)
        return error_no_memory(error);
    hosted->refit->samples = hosted->facts.samples;
    job->rows = is_live ? LIVE_ROWS : SIZE_MAX;
    job->started_ms = uv_now(hosted->service->loop);
    job->task.abort = end;
    job->is_live = is_live;
    job->ratio = NAN;
    job->stage = "waiting";
    *find_link(hosted->service, NULL) = job;
    start_waiting(hosted->service);
    return true;
}

void refit_consider(struct hosted_session *hosted)
{
    struct fit_state *refit = hosted->refit;
    uint64_t samples = hosted->facts.samples;
    struct error ignored;
    if (refit && refit->samples > samples)
        refit->samples = samples;
    if (samples - (refit ? refit->samples : 0) >= hosted->facts.refit_every &&
        !(refit && refit->job) && hosted->facts.state != RESULT_FROZEN && !hosted->deleted)
        refit_start(hosted, true, &ignored);
}

void refit_cancel(struct hosted_session *hosted)
{
    struct fit_task *job = hosted->refit ? hosted->refit->job : NULL;
    if (!job)
        return;
    job->cancelled = true;
    if (!job->has_slot) {
        *find_link(hosted->service, job) = job->next;
        continue_or_end(job);
    }
}

void refit_write_status(const struct hosted_session *hosted, struct writer *reply)
{
    const struct fit_state *refit = hosted->refit;
    writer_flag(reply, "running", refit && refit->job);
    if (refit && refit->job) {
        writer_text(reply, "stage", refit->job->stage);
        writer_number(reply, "progress", refit->job->progress);
    } else if (refit && refit->last.buffer.size) {
        writer_encoded(reply, "last", refit->last.buffer.data, refit->last.buffer.size);
        reply->failed |= refit->last.failed;
    }
}
