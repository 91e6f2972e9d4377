#include "daemon/service/durable/journal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/durable/commit.h"
#include "daemon/service/durable/schedule.h"
#include "daemon/service/recovery/upgrade.h"
#include "daemon/service/workers/query.h"

enum { COMMIT_MS = 30, COMMIT_BYTES = 2 * MEBIBYTE };

COUNTER(commits, "Commits to the store")
COUNTER(failed_commits, "Commits that failed")
COUNTER(journal_bytes, "Bytes of samples, commands and events committed")
COUNTER(snapshot_bytes, "Bytes of snapshots and checkpoints committed")
GAUGE(journal_holes, "Sessions whose latest entries could not be stored")

void journal_tally(struct service *service, const struct store_entry *entry, ptrdiff_t bytes)
{
    struct journal *journal = &service->journal;
    *(entry_is_in_tail(entry->kind)  ? &journal->sample_bytes
      : entry->kind == ENTRY_RESULTS ? &journal->result_bytes
                                     : &journal->snapshot_bytes) += bytes;
    service_charge(service, &journal->charged,
                   journal->sample_bytes + journal->result_bytes + journal->snapshot_bytes);
}

void journal_set_hole(struct hosted_session *hosted, bool has_hole)
{
    struct journal *journal = &hosted->service->journal;
    journal->holes += has_hole - hosted->journal.has_hole;
    journal_holes_counter.value = journal->holes;
    hosted->journal.has_hole = has_hole;
    hosted->journal.samples = hosted->journal.results = NULL;
}

static void note_failure(struct journal *journal, const struct error *error)
{
    if (!journal->failure.code)
        log_error("the store is failing, so predictions go on but are not saved: %s", error->text);
    journal->failure = *error;
    journal->failure.code = ERROR_STORAGE;
}

void journal_lose_for_memory(struct hosted_session *hosted)
{
    note_failure(&hosted->service->journal, &(struct error){.text = "out of memory"});
    journal_set_hole(hosted, !hosted->deleted);
}

static void submit(struct journal *journal)
{
    journal->is_due = journal->gathered;
    if (journal->submitted || !journal->gathered)
        return;
    for (const struct store_entry *entry = journal->gathered; entry; entry = entry->next) {
        struct hosted_session *hosted = entry->owner;
        hosted->journal.samples = hosted->journal.results = NULL;
        for (size_t i = 0; !hosted->journal.has_hole && i < hosted->producer_count; i++)
            hosted->producers[i].submitted = hosted->producers[i].applied;
    }
    journal->submitted = journal->gathered;
    journal->gathered = NULL;
    journal->end = &journal->gathered;
    journal->gathered_bytes = 0;
    journal->is_due = false;
    store_submit(journal->store, journal->submitted);
}

static void on_timer(uv_timer_t *timer)
{
    submit(&((struct service *)timer->data)->journal);
}

void journal_hurry(struct journal *journal)
{
    uv_timer_start(&journal->timer, on_timer, 0, 0);
}

void journal_gather(struct journal *journal, struct store_entry *entry)
{
    if (!journal->gathered)
        uv_timer_start(&journal->timer, on_timer, COMMIT_MS, 0);
    entry->next = NULL;
    *journal->end = entry;
    journal->end = &entry->next;
}

void journal_end_change(struct service *service)
{
    if (service->journal.gathered_bytes >= COMMIT_BYTES || journal_is_behind(service))
        submit(&service->journal);
}

static void free_entry(struct service *service, struct store_entry *entry)
{
    journal_tally(service, entry, -(ptrdiff_t)entry->data.size);
    hosted_release(entry->owner);
    service_discard(service, &entry->data);
    free(entry);
}

static void settle(struct service *service, struct store_entry *batch)
{
    struct journal *journal = &service->journal;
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
static void give_up(struct service *service, struct store_entry *batch)
{
    struct journal *journal = &service->journal;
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
    struct journal *journal = &service->journal;
    struct error error;
    if (!store_collect(journal->store, &error))
        return;
    struct store_entry *batch = journal->submitted;
    bool was_behind = journal_is_behind(service);
    journal->submitted = NULL;
    if (error.code) {
        note_failure(journal, &error);
        give_up(service, batch);
    } else {
        bool mended = batch->kind == ENTRY_HOLE;
        settle(service, batch);
        if (mended)
            schedule_mend_holes(service, SIZE_MAX);
    }
    wake_waiting(journal, error.code);
    if (was_behind)
        clients_disk_caught_up(service);
    if (journal->is_due)
        submit(journal);
}

void journal_await(struct task *task, task_step *next)
{
    struct journal *journal = &task->service->journal;
    const struct hosted_session *hosted = task->hosted;
    task->awaited_entry = hosted ? hosted->journal.last_entry : journal->next_id - 1;
    if (hosted && hosted->journal.has_hole)
        task->error = journal->failure;
    if (!journal->store || task->error.code || task->awaited_entry <= journal->settled_id) {
        next(task);
        return;
    }
    task->next = next;
    STAILQ_INSERT_TAIL(&journal->waiting, task, link);
    journal_hurry(journal);
}

// What did reach the disk can still be read when the latest entries did not.
static void start_reading(struct task *task)
{
    task->error.code = ERROR_NONE;
    query_start(task, (struct query_steps){.answer = task_read_store, .next = task->after_read});
}

void journal_read(struct task *task, task_reading *read, task_step *next)
{
    task->read = read;
    task->after_read = next;
    journal_await(task, start_reading);
}

static void finish_stored(struct task *task)
{
    if (task->error.code)
        writer_flag(&task->reply, "stored", false);
    task->error.code = ERROR_NONE;
    task_finish(task);
}

void journal_finish_when_stored(struct task *task)
{
    if (!task->client || task->tag == CLIENT_NO_REPLY) {
        task_finish(task);
        return;
    }
    task_let_go(task);
    journal_await(task, finish_stored);
}

bool journal_is_behind(const struct service *service)
{
    return service->journal.sample_bytes >= service->config->journal.queue_bytes;
}

const char *journal_trouble(const struct journal *journal)
{
    return journal->failure.code    ? journal->failure.text
           : journal->obstacle.code ? journal->obstacle.text
                                    : NULL;
}

bool journal_require(const struct service *service, struct error *error)
{
    return service->journal.store ||
           error_set(error, ERROR_STORAGE, "this narxd has no store; give it a state directory");
}

static void signal_finished(void *async)
{
    uv_async_send(async);
}

bool journal_open(struct service *service, struct error *error)
{
    struct journal *journal = &service->journal;
    journal->end = &journal->gathered;
    STAILQ_INIT(&journal->waiting);
    uv_timer_init(service->loop, &journal->timer);
    uv_async_init(service->loop, &journal->finished, on_finished);
    journal->timer.data = journal->finished.data = service;
    if (!*service->config->state)
        return true;
    memcpy(journal->directory, service->config->state, sizeof journal->directory);
    journal->store = store_open(journal->directory, signal_finished, &journal->finished, error);
    if (!journal->store || (store_is_outdated(journal->store) && !upgrade_store(journal, error)))
        return false;
    journal->next_id = store_first_free_id(journal->store);
    journal->settled_id = journal->next_id - 1;
    return true;
}

static void drain(struct service *service)
{
    struct journal *journal = &service->journal;
    while (service->tasks || journal->gathered || journal->submitted) {
        submit(journal);
        uv_run(service->loop, UV_RUN_ONCE);
    }
}

bool journal_close(struct service *service)
{
    struct journal *journal = &service->journal;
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
