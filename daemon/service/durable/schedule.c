#include "daemon/service/durable/schedule.h"

#include "daemon/service/durable/entries.h"
#include "daemon/service/durable/snapshot.h"

// A snapshot is taken when the entries after the last are this many times its size, this old, or
// would take this long to replay.
enum { TAIL_PER_SNAPSHOT = 16, TAIL_MS = 3600 * 1000 };
static const double TAIL_NS = 30e9;

bool schedule_has_room(const struct service *service)
{
    return service->journal->snapshot_bytes < service->config->journal.queue_bytes;
}

static void end_snapshot(struct task *task)
{
    struct hosted_session *hosted = task->hosted;
    hosted->journal.is_snapshotting = false;
    journal_add(hosted, ENTRY_SNAPSHOT, hosted->name, &((struct snapshot_task *)task)->bytes);
    task_finish(task);
}

static void start_snapshot(struct task *task)
{
    snapshot_take((struct snapshot_task *)task, SNAPSHOT_HOSTED, end_snapshot);
}

void schedule_snapshot(struct hosted_session *hosted)
{
    if (!hosted->service->journal->store || hosted->journal.is_snapshotting)
        return;
    struct task *task = task_for_session(hosted, sizeof(struct snapshot_task));
    if (!task) {
        journal_lose_for_memory(hosted);
        return;
    }
    hosted->journal.is_snapshotting = true;
    task_enqueue(task, start_snapshot);
}

void schedule_consider(struct hosted_session *hosted)
{
    const struct hosted_journal *own = &hosted->journal;
    if ((own->tail_bytes > TAIL_PER_SNAPSHOT * own->snapshot_bytes || own->tail_ns > TAIL_NS) &&
        journal_keeps(hosted) && schedule_has_room(hosted->service))
        schedule_snapshot(hosted);
}

void schedule_mend_holes(struct service *service, size_t most)
{
    for (size_t i = 0; service->journal->holes && most && i < service->session_count; i++) {
        if (service->sessions[i]->journal.has_hole && schedule_has_room(service)) {
            schedule_snapshot(service->sessions[i]);
            most--;
        }
    }
}

bool schedule_if_old(struct hosted_session *hosted)
{
    bool is_due = hosted->journal.tail_bytes && journal_keeps(hosted) &&
                  schedule_has_room(hosted->service) &&
                  uv_now(hosted->service->loop) - hosted->journal.tail_since_ms > TAIL_MS;
    if (is_due)
        schedule_snapshot(hosted);
    return is_due;
}

void schedule_each_second(struct service *service)
{
    if (service->journal->failure.code) {
        // A deletion that waits goes alone, since it may be what makes room.
        if (!service->journal->gathered)
            schedule_mend_holes(service, 1);
        journal_hurry(service->journal);
    }
}
