#include "daemon/service/durable/commits.h"

#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/durable/journal.h"
#include "daemon/service/durable/schedule.h"
#include "daemon/service/state/memory.h"

COUNTER(commits, "Commits to the store")
COUNTER(failed_commits, "Commits that failed")
COUNTER(journal_bytes, "Bytes of samples, commands and events committed")
COUNTER(snapshot_bytes, "Bytes of snapshots and checkpoints committed")

static void free_entry(struct service *service, struct store_entry *entry)
{
    journal_tally(service, entry, -(ptrdiff_t)entry->data.size);
    hosted_release(entry->owner);
    service_discard(service, &entry->data);
    free(entry);
}

static void end_commit(struct service *service, struct store_entry *batch)
{
    struct journal *journal = service->journal;
    commits_counter.value++;
    for (struct store_entry *entry; (entry = batch);) {
        struct hosted_session *hosted = entry->owner;
        batch = entry->next;
        for (size_t i = 0; i < hosted->producer_count; i++)
            hosted->producers[i].durable = hosted->producers[i].submitted;
        if (entry->kind != ENTRY_RESULTS)
            (entry_is_in_tail(entry->kind) ? &journal_bytes_counter : &snapshot_bytes_counter)
                ->value += entry->data.size;
        if (entry->id > journal->settled_id)
            journal->settled_id = entry->id;
        free_entry(service, entry);
    }
    if (journal->failure.code && !journal->holes) {
        log_info("the store works again");
        journal->failure.code = ERROR_NONE;
    }
}

// What was gathered meanwhile builds on what is lost, so it goes too. Deletions are tried again.
static void end_failed_commit(struct service *service, struct store_entry *batch)
{
    struct journal *journal = service->journal;
    struct store_entry *lists[] = {batch, journal->gathered};
    failed_commits_counter.value++;
    journal->gathered = NULL;
    journal->end = &journal->gathered;
    journal->gathered_bytes = 0;
    journal->is_due = false;
    journal->settled_id = journal->next_id - 1;
    for (size_t i = 0; i < 2; i++) {
        for (struct store_entry *entry; (entry = lists[i]);) {
            struct hosted_session *hosted = entry->owner;
            lists[i] = entry->next;
            for (size_t j = 0; j < hosted->producer_count; j++)
                hosted->producers[j].submitted = hosted->producers[j].durable;
            journal_set_hole(hosted, !hosted->deleted);
            if (entry->kind == ENTRY_DELETE && !service->stopping)
                journal_gather(journal, entry);
            else
                free_entry(service, entry);
        }
    }
    uv_timer_stop(&journal->timer);
}

static void wake_waiting(struct journal *journal, bool failed)
{
    STAILQ_HEAD(, task) woken = STAILQ_HEAD_INITIALIZER(woken);
    STAILQ_HEAD(, task) waiting = STAILQ_HEAD_INITIALIZER(waiting);
    STAILQ_CONCAT(&waiting, &journal->waiting);
    for (struct task *task; (task = STAILQ_FIRST(&waiting));) {
        STAILQ_REMOVE_HEAD(&waiting, link);
        if (task->awaited_entry <= journal->settled_id)
            STAILQ_INSERT_TAIL(&woken, task, link);
        else
            STAILQ_INSERT_TAIL(&journal->waiting, task, link);
    }
    for (struct task *task; (task = STAILQ_FIRST(&woken));) {
        STAILQ_REMOVE_HEAD(&woken, link);
        if (failed)
            task->error = journal->failure;
        task->next(task);
    }
}

static void on_finished(uv_async_t *async)
{
    struct service *service = async->data;
    struct journal *journal = service->journal;
    struct error error;
    if (!store_collect(journal->store, &error))
        return;
    struct store_entry *batch = journal->submitted;
    bool was_behind = journal_is_behind(service);
    journal->submitted = NULL;
    if (error.code) {
        journal_note_failure(journal, &error);
        end_failed_commit(service, batch);
    } else {
        bool mended = batch->kind == ENTRY_HOLE;
        end_commit(service, batch);
        if (mended)
            schedule_mend_holes(service, SIZE_MAX);
    }
    wake_waiting(journal, error.code);
    if (was_behind)
        clients_disk_caught_up(service);
    if (journal->is_due)
        journal_submit(journal);
}

static void signal_finished(void *async)
{
    uv_async_send(async);
}

bool commits_open(struct service *service, struct error *error)
{
    struct journal *journal = service->journal;
    journal->end = &journal->gathered;
    STAILQ_INIT(&journal->waiting);
    uv_timer_init(service->loop, &journal->timer);
    uv_async_init(service->loop, &journal->finished, on_finished);
    journal->timer.data = journal->finished.data = service;
    if (!*service->config->state)
        return true;
    memcpy(journal->directory, service->config->state, sizeof journal->directory);
    journal->store = store_open(journal->directory, signal_finished, &journal->finished, error);
    return journal->store;
}

static void drain(struct service *service)
{
    struct journal *journal = service->journal;
    while (service->tasks || journal->gathered || journal->submitted) {
        journal_submit(journal);
        uv_run(service->loop, UV_RUN_ONCE);
    }
}

bool commits_close(struct service *service)
{
    struct journal *journal = service->journal;
    drain(service);
    for (size_t i = 0; journal->is_running && i < service->session_count; i++) {
        struct hosted_session *hosted = service->sessions[i];
        if ((hosted->journal.tail_bytes || hosted->journal.has_hole) && !hosted->trouble.code)
            schedule_snapshot(hosted);
        if (!schedule_has_room(service) || service->tasks > SCHEDULE_AT_ONCE) {
            sd_notify(0, "EXTEND_TIMEOUT_USEC=120000000");
            drain(service);
        }
    }
    drain(service);
    if (journal->store)
        store_close(journal->store);
    journal->store = NULL;
    return !journal->failure.code;
}
