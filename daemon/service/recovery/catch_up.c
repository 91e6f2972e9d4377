#include "daemon/service/recovery/catch_up.h"

#include "daemon/service/base/counter.h"
#include "daemon/service/durable/journal.h"
#include "daemon/service/recovery/replay.h"
#include "daemon/service/serving/publish.h"
#include "daemon/service/serving/serving.h"
#include "daemon/service/state/session_status.h"
#include "daemon/service/state/unavailable.h"
#include "daemon/store/reader.h"
#include "proto/base/now.h"

// While a reader is open, the database's log can only grow.
static const double SLICE_S = 0.2;

GAUGE(replaying_sessions, "Sessions that are still replaying their journal after a crash")

struct catch_up {
    struct task task;
    struct replay replay;
    int64_t session, done, last; // ids
    double until_s;
    struct error refusal; // of the last command that the core would not take again
};

static bool is_wanted(struct replay *replay, const struct store_entry *source)
{
    (void)source;
    const struct catch_up *work = (void *)((char *)replay - offsetof(struct catch_up, replay));
    return !work->task.service->stopping ||
           error_set(replay->error, ERROR_CANCELLED, "narxd is stopping");
}

static enum visit visit_entry(void *context, const struct store_entry *entry)
{
    struct catch_up *work = context;
    struct error *error = &work->task.error;
    if (!replay_entry(&work->replay, entry)) {
        // Another release's learner may have no model yet where the first one had.
        if (error->code != ERROR_NOT_READY && error->code != ERROR_INVALID)
            return VISIT_FAILED;
        work->refusal = *error;
        error_prepend(&work->refusal, "%s", entry->label);
        error->code = ERROR_NONE;
    }
    work->done = entry->id;
    return work->done < work->last && now_steady_s() < work->until_s ? VISIT_NEXT : VISIT_STOP;
}

static bool replay_slice(struct task *task, struct database *reader)
{
    struct catch_up *work = (struct catch_up *)task;
    int64_t before = work->done;
    work->until_s = now_steady_s() + SLICE_S;
    return reader_entries(reader, work->session, before, visit_entry, work) &&
           (work->done > before || database_entry_damaged(reader, "entries are missing"));
}

// No result that was delivered may have its seq used again.
static void take_over(struct catch_up *work)
{
    struct hosted_session *hosted = work->task.hosted;
    session_skip_to(hosted->core, hosted->facts.seq);
    serving_absorb(hosted, &(struct effects){.facts = session_facts(hosted->core)});
    if (!work->refusal.code)
        return;
    log_warning("%s: a command could not be replayed: %s", hosted->name, work->refusal.text);
    publish_event(hosted, "damaged", "a command could not be replayed: %s", work->refusal.text);
}

static void make_unavailable(struct hosted_session *failed)
{
    struct error error;
    journal_set_hole(failed, false); // no snapshot will mend it
    if (unavailable_add(failed->service, failed, &error))
        serving_end(failed);
    else
        log_error("cannot recover %s: %s", failed->name, failed->trouble.text);
}

static void end_slice(struct task *task)
{
    struct catch_up *work = (struct catch_up *)task;
    struct service *service = task->service;
    struct hosted_session *hosted = task->hosted;
    if (hosted->deleted)
        error_record(&task->error, ERROR_NOT_FOUND, NULL, "%s was deleted", hosted->name);
    if (!task->error.code && work->done < work->last) {
        journal_read_on_worker(task, replay_slice, end_slice);
        return;
    }
    hosted->journal.is_replaying = false;
    hosted->trouble = task->error;
    if (!task->error.code)
        take_over(work);
    else if (!hosted->deleted && !service->stopping)
        make_unavailable(hosted);
    replay_free(&work->replay);
    replaying_sessions_counter.value--;
    service->replays.running--;
    task_finish(task);
    catch_up_start(service);
}

void catch_up_start(struct service *service)
{
    struct replay_queue *replays = &service->replays;
    for (struct task *task; replays->running < uv_available_parallelism() &&
                            (task = STAILQ_FIRST(&replays->waiting));) {
        STAILQ_REMOVE_HEAD(&replays->waiting, link);
        replays->running++;
        journal_read_on_worker(task, replay_slice, end_slice);
    }
}

static void wait_for_core(struct task *task)
{
    status_remember(task->hosted);
    STAILQ_INSERT_TAIL(&task->service->replays.waiting, task, link);
}

bool catch_up_add(struct hosted_session *hosted, int64_t snapshot, struct error *error)
{
    struct catch_up *work = task_for_session(hosted, sizeof *work);
    if (!work)
        return error_no_memory(error);
    work->replay = (struct replay){hosted->core, &work->task.error, is_wanted};
    work->session = hosted->journal.id;
    work->done = snapshot;
    work->last = hosted->journal.last_entry;
    hosted->journal.is_replaying = true;
    replaying_sessions_counter.value++;
    task_enqueue(&work->task, wait_for_core);
    return true;
}
