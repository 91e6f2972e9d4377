#include "daemon/service/durable/journal.h"

#include "daemon/service/base/counter.h"
#include "daemon/service/state/memory.h"
#include "daemon/service/workers/query.h"

enum { COMMIT_MS = 30, COMMIT_BYTES = 2 * MEBIBYTE };

GAUGE(journal_holes, "Sessions whose latest entries could not be stored")

void journal_tally(struct service *service, const struct store_entry *entry, ptrdiff_t bytes)
{
    struct journal *journal = service->journal;
    *(entry_is_in_tail(entry->kind)  ? &journal->sample_bytes
      : entry->kind == ENTRY_RESULTS ? &journal->result_bytes
                                     : &journal->snapshot_bytes) += bytes;
    service_charge(service, &journal->charged,
                   journal->sample_bytes + journal->result_bytes + journal->snapshot_bytes);
}

void journal_set_hole(struct hosted_session *hosted, bool has_hole)
{
    struct journal *journal = hosted->service->journal;
    journal->holes += has_hole - hosted->journal.has_hole;
    journal_holes_counter.value = journal->holes;
    hosted->journal.has_hole = has_hole;
    hosted->journal.samples = hosted->journal.results = NULL;
}

void journal_note_failure(struct journal *journal, const struct error *error)
{
    if (!journal->failure.code)
        log_error("the store is failing, so predictions go on but are not saved: %s", error->text);
    journal->failure = *error;
    journal->failure.code = ERROR_STORAGE;
}

void journal_lose_for_memory(struct hosted_session *hosted)
{
    journal_note_failure(hosted->service->journal, &(struct error){.text = "out of memory"});
    journal_set_hole(hosted, !hosted->deleted);
}

void journal_submit(struct journal *journal)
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
    journal_submit(((struct service *)timer->data)->journal);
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
    if (service->journal->gathered_bytes >= COMMIT_BYTES || journal_is_behind(service))
        journal_submit(service->journal);
}

void journal_await(struct task *task, task_step *next)
{
    struct journal *journal = task->service->journal;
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

static void read_store(struct task *task)
{
    struct database reader;
    if (database_open(&reader, task->service->journal->directory, DATABASE_READ, &task->error))
        task->read(task, &reader);
    database_close(&reader);
}

void journal_read_on_worker(struct task *task, task_reading *read, task_step *next)
{
    task->read = read;
    task_work(task, read_store, TASK_COSTLY, next);
}

// What did reach the disk can still be read when the latest entries did not.
static void start_reading(struct task *task)
{
    task->error.code = ERROR_NONE;
    query_start(task, (struct query_steps){.answer = read_store, .next = task->after_read});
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
    return service->journal->sample_bytes >= service->config->journal.queue_bytes;
}

const char *journal_trouble(const struct journal *journal)
{
    return journal->failure.code    ? journal->failure.text
           : journal->obstacle.code ? journal->obstacle.text
                                    : NULL;
}

bool journal_require(const struct service *service, struct error *error)
{
    return service->journal->store ||
           error_set(error, ERROR_STORAGE, "this narxd has no store; give it a state directory");
}
