#include "daemon/service/durable/journal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#include "daemon/service/counter.h"
#include "daemon/service/durable/snapshot.h"
#include "proto/now.h"

enum { COMMIT_MS = 30, COMMIT_BYTES = 2 * MEBIBYTE, ENTRY_BYTES = 80, SNAPSHOTS_AT_ONCE = 16 };
// A snapshot is taken when the entries after the last are this many times its size, this old, or
// would take this long to replay.
enum { TAIL_PER_SNAPSHOT = 16, TAIL_MS = 3600 * 1000 };
static const double TAIL_NS = 30e9;

COUNTER(commits, "Commits to the store")
COUNTER(failed_commits, "Commits that failed")
COUNTER(journal_bytes, "Bytes of samples and commands committed")
COUNTER(snapshot_bytes, "Bytes of snapshots and checkpoints committed")
GAUGE(journal_holes, "Sessions whose latest entries could not be stored")

static size_t *tally_of(struct journal *journal, const struct store_record *record)
{
    return record->kind <= RECORD_COMMAND ? &journal->sample_bytes : &journal->snapshot_bytes;
}

static void tally(struct service *service, const struct store_record *record, ptrdiff_t bytes)
{
    struct journal *journal = &service->journal;
    *tally_of(journal, record) += bytes;
    service_charge(service, &journal->charged, journal->sample_bytes + journal->snapshot_bytes);
}

static void set_hole(struct hosted *hosted, bool has_hole)
{
    struct journal *journal = &hosted->service->journal;
    journal->holes += has_hole - hosted->journal.has_hole;
    journal_holes_counter.value = journal->holes;
    hosted->journal.has_hole = has_hole;
    hosted->journal.samples = NULL;
}

static void note_failure(struct journal *journal, const struct error *error)
{
    if (!journal->failure.code)
        log_error("the store is failing, so predictions go on but are not saved: %s", error->text);
    journal->failure = *error;
    journal->failure.code = ERROR_STORAGE;
}

static void lose_for_memory(struct hosted *hosted)
{
    note_failure(&hosted->service->journal, &(struct error){.text = "out of memory"});
    set_hole(hosted, !hosted->deleted);
}

static void submit(struct journal *journal)
{
    journal->is_due = journal->gathered;
    if (journal->submitted || !journal->gathered)
        return;
    for (const struct store_record *record = journal->gathered; record; record = record->next) {
        struct hosted *hosted = record->owner;
        hosted->journal.samples = NULL;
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

// At the loop's next turn, so that what comes meanwhile shares the commit.
static void hurry(struct journal *journal)
{
    uv_timer_start(&journal->timer, on_timer, 0, 0);
}

static void gather(struct journal *journal, struct store_record *record)
{
    record->next = NULL;
    *journal->end = record;
    journal->end = &record->next;
}

static struct store_record *add_record(struct hosted *hosted, enum record_kind kind,
                                       const char *label)
{
    struct journal *journal = &hosted->service->journal;
    struct hosted_journal *own = &hosted->journal;
    struct store_record *record = calloc(1, sizeof *record);
    if (!record) {
        lose_for_memory(hosted);
        return NULL;
    }
    if (!own->id)
        own->id = journal->next_id++;
    *record = (struct store_record){.owner = hosted_retain(hosted),
                                    .id = own->last_record = journal->next_id++,
                                    .session = own->id,
                                    .kind = kind,
                                    .seq = hosted->facts.seq,
                                    .time = now_unix_s()};
    memcpy(record->label, label, strlen(label) + 1);
    own->samples = NULL;
    if (kind <= RECORD_COMMAND) {
        record->starts_tail = !own->tail_bytes;
        if (record->starts_tail)
            own->tail_since_ms = uv_now(hosted->service->loop);
        own->tail_bytes += ENTRY_BYTES;
    }
    if (!journal->gathered)
        uv_timer_start(&journal->timer, on_timer, COMMIT_MS, 0);
    gather(journal, record);
    return record;
}

static bool is_journalled(const struct hosted *hosted)
{
    return hosted->service->journal.store && !hosted->deleted && !hosted->journal.has_hole;
}

void journal_samples(struct hosted *hosted, const char *producer, uint64_t offset,
                     const double *samples, size_t count)
{
    if (!is_journalled(hosted))
        return;
    struct journal *journal = &hosted->service->journal;
    struct hosted_journal *own = &hosted->journal;
    size_t bytes = count * layout_sample_width(&hosted->facts.layout) * sizeof *samples;
    if (!own->samples || strcmp(own->samples->label, producer) != 0)
        own->samples = add_record(hosted, RECORD_SAMPLES, producer);
    struct store_record *record = own->samples;
    if (!record)
        return;
    if (!buffer_resize(&record->data, record->data.size + bytes)) {
        if (!record->data.size)
            record->offset = offset - count;
        lose_for_memory(hosted);
        return;
    }
    memcpy(record->data.data + record->data.size - bytes, samples, bytes);
    record->offset = offset;
    own->tail_bytes += bytes;
    own->tail_ns += (double)count * hosted->facts.sample_ns;
    tally(hosted->service, record, (ptrdiff_t)bytes);
    journal->gathered_bytes += bytes;
    if (journal->gathered_bytes >= COMMIT_BYTES || journal_is_behind(hosted->service))
        submit(journal);
}

void journal_add(struct hosted *hosted, enum record_kind kind, const char *label,
                 struct writer *data)
{
    struct hosted_journal *own = &hosted->journal;
    bool is_snapshot = kind >= RECORD_SNAPSHOT && kind <= RECORD_HOLE;
    if (own->has_hole && (is_snapshot || kind == RECORD_DELETE)) {
        kind = is_snapshot ? RECORD_HOLE : kind;
        set_hole(hosted, false);
    }
    if (!is_journalled(hosted))
        return;
    if (data && data->failed) {
        lose_for_memory(hosted);
        return;
    }
    struct store_record *record = add_record(hosted, kind, label);
    if (!record || !data)
        return;
    record->data = data->buffer;
    data->buffer = (msgpack_sbuffer){0};
    tally(hosted->service, record, (ptrdiff_t)record->data.size);
    if (is_snapshot) {
        own->snapshot_bytes = record->data.size;
        own->tail_bytes = 0;
        own->tail_ns = 0;
    } else if (kind == RECORD_COMMAND) {
        own->tail_bytes += record->data.size;
    }
}

static void free_record(struct service *service, struct store_record *record)
{
    tally(service, record, -(ptrdiff_t)record->data.size);
    hosted_release(record->owner);
    service_discard(service, &record->data);
    free(record);
}

static void settle(struct service *service, struct store_record *batch)
{
    struct journal *journal = &service->journal;
    commits_counter.value++;
    for (struct store_record *record; (record = batch);) {
        struct hosted *hosted = record->owner;
        batch = record->next;
        for (size_t i = 0; i < hosted->producer_count; i++)
            hosted->producers[i].durable = hosted->producers[i].submitted;
        (record->kind <= RECORD_COMMAND ? &journal_bytes_counter : &snapshot_bytes_counter)
            ->value += record->data.size;
        if (record->id > journal->settled_id)
            journal->settled_id = record->id;
        free_record(service, record);
    }
    if (journal->failure.code && !journal->holes) {
        log_info("the store works again");
        journal->failure.code = ERROR_NONE;
    }
}

// What was gathered meanwhile builds on what is lost, so it goes too. Deletions are tried again.
static void give_up(struct service *service, struct store_record *batch)
{
    struct journal *journal = &service->journal;
    struct store_record *lists[] = {batch, journal->gathered};
    failed_commits_counter.value++;
    journal->gathered = NULL;
    journal->end = &journal->gathered;
    journal->gathered_bytes = 0;
    journal->is_due = false;
    journal->settled_id = journal->next_id - 1;
    for (size_t i = 0; i < 2; i++) {
        for (struct store_record *record; (record = lists[i]);) {
            struct hosted *hosted = record->owner;
            lists[i] = record->next;
            for (size_t j = 0; j < hosted->producer_count; j++)
                hosted->producers[j].submitted = hosted->producers[j].durable;
            set_hole(hosted, !hosted->deleted);
            if (record->kind == RECORD_DELETE && !service->stopping)
                gather(journal, record);
            else
                free_record(service, record);
        }
    }
}

static void wake_waiting(struct journal *journal, bool failed)
{
    STAILQ_HEAD(, task) woken = STAILQ_HEAD_INITIALIZER(woken);
    STAILQ_HEAD(, task) waiting = STAILQ_HEAD_INITIALIZER(waiting);
    STAILQ_CONCAT(&waiting, &journal->waiting);
    for (struct task *task; (task = STAILQ_FIRST(&waiting));) {
        STAILQ_REMOVE_HEAD(&waiting, link);
        if (task->awaited_record <= journal->settled_id)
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

static void mend_holes(struct service *service, size_t most);

static void on_finished(uv_async_t *async)
{
    struct service *service = async->data;
    struct journal *journal = &service->journal;
    struct error error;
    if (!store_collect(journal->store, &error))
        return;
    struct store_record *batch = journal->submitted;
    bool was_behind = journal_is_behind(service);
    journal->submitted = NULL;
    if (error.code) {
        note_failure(journal, &error);
        give_up(service, batch);
    } else {
        bool mended = batch->kind == RECORD_HOLE;
        settle(service, batch);
        if (mended)
            mend_holes(service, SIZE_MAX);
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
    const struct hosted *hosted = task->hosted;
    task->awaited_record = hosted ? hosted->journal.last_record : journal->next_id - 1;
    if (hosted && hosted->journal.has_hole)
        task->error = journal->failure;
    if (!journal->store || task->error.code || task->awaited_record <= journal->settled_id) {
        next(task);
        return;
    }
    task->next = next;
    STAILQ_INSERT_TAIL(&journal->waiting, task, link);
    hurry(journal);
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

bool journal_require(const struct service *service, struct error *error)
{
    return service->journal.store ||
           error_set(error, ERROR_STORAGE, "this narxd has no store; give it a state directory");
}

static bool has_room_for_snapshot(const struct service *service)
{
    return service->journal.snapshot_bytes < service->config->journal.queue_bytes;
}

static void end_snapshot(struct task *task)
{
    struct hosted *hosted = task->hosted;
    hosted->journal.is_snapshotting = false;
    journal_add(hosted, RECORD_SNAPSHOT, hosted->name, &((struct snapshot_task *)task)->bytes);
    task_finish(task);
}

static void start_snapshot(struct task *task)
{
    snapshot_take((struct snapshot_task *)task, SNAPSHOT_WITH_PRODUCERS, end_snapshot);
}

void journal_take_snapshot(struct hosted *hosted)
{
    if (!hosted->service->journal.store || hosted->journal.is_snapshotting)
        return;
    struct task *task = task_for_session(hosted, sizeof(struct snapshot_task));
    if (!task) {
        lose_for_memory(hosted);
        return;
    }
    hosted->journal.is_snapshotting = true;
    task_enqueue(task, start_snapshot);
}

void journal_consider_snapshot(struct hosted *hosted)
{
    const struct hosted_journal *own = &hosted->journal;
    if ((own->tail_bytes > TAIL_PER_SNAPSHOT * own->snapshot_bytes || own->tail_ns > TAIL_NS) &&
        is_journalled(hosted) && has_room_for_snapshot(hosted->service))
        journal_take_snapshot(hosted);
}

static void mend_holes(struct service *service, size_t most)
{
    for (size_t i = 0; service->journal.holes && most && i < service->session_count; i++) {
        if (service->sessions[i]->journal.has_hole && has_room_for_snapshot(service)) {
            journal_take_snapshot(service->sessions[i]);
            most--;
        }
    }
}

void journal_each_second(struct service *service)
{
    size_t most = SNAPSHOTS_AT_ONCE;
    for (size_t i = 0; most && i < service->session_count; i++) {
        struct hosted *hosted = service->sessions[i];
        if (hosted->journal.tail_bytes && is_journalled(hosted) && has_room_for_snapshot(service) &&
            uv_now(service->loop) - hosted->journal.tail_since_ms > TAIL_MS) {
            journal_take_snapshot(hosted);
            most--;
        }
    }
    if (service->journal.failure.code) {
        mend_holes(service, 1);
        hurry(&service->journal);
    }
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
    if (!journal->store)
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
        struct hosted *hosted = service->sessions[i];
        if (hosted->journal.tail_bytes || hosted->journal.has_hole)
            journal_take_snapshot(hosted);
        if (!has_room_for_snapshot(service) || service->tasks > SNAPSHOTS_AT_ONCE) {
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
