// Keeping a session under a name, and going back to it.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/durable/entries.h"
#include "daemon/service/durable/snapshot.h"
#include "daemon/service/feeds/feed.h"
#include "daemon/service/recovery/replay.h"
#include "daemon/service/requests/command.h"
#include "daemon/service/requests/methods.h"
#include "daemon/service/serving/publish.h"
#include "daemon/service/serving/serving.h"
#include "daemon/service/state/registry.h"
#include "daemon/service/state/session_status.h"
#include "daemon/service/state/unavailable.h"
#include "daemon/service/workers/query.h"
#include "daemon/store/reader.h"
#include "proto/base/utf8.h"

COUNTER(refused_checkpoints, "Checkpoints refused by limits.checkpoints")

struct checkpoint_parameters {
    struct session_parameter named;
    char name[WIRE_NAME_SIZE];
    bool remove, keep_lags;
};

#define NAME_FIELD                                                                                 \
    {                                                                                              \
        "name", FIELD_TEXT, FIELD_AT(struct checkpoint_parameters, name),                          \
            .required = true, .help = "the checkpoint's name"                                      \
    }

static const struct field rollback_fields[] = {
    SESSION_FIELD,
    NAME_FIELD,
    {"keep_lags", FIELD_FLAG, FIELD_AT(struct checkpoint_parameters, keep_lags),
     .help = "the next samples follow on from the checkpoint's, as when a record is fed again"},
    {0},
};
static const struct field checkpoint_fields[] = {
    SESSION_FIELD,
    NAME_FIELD,
    {"remove", FIELD_FLAG, FIELD_AT(struct checkpoint_parameters, remove),
     .help = "remove the checkpoint instead"},
    {0},
};

// A change holds the session while it looks at the stored checkpoints, so that they cannot change.
struct checkpointing {
    struct snapshot_task snapshot;
    struct checkpoint_parameters parameters;
    task_reading *read;
    task_step *next;
    int64_t session;
    size_t count;
    bool found, had_stale_lags;
    uint64_t seq, next_seq;       // of the checkpoint, and of the session
    struct hosted_session *saved; // the checkpoint, without its core
    struct writer undone;
};

static void start_reading(struct task *task)
{
    struct checkpointing *work = (struct checkpointing *)task;
    work->session = task->hosted->journal.id;
    work->next_seq = task->hosted->facts.seq;
    if (task->error.code)
        task_finish(task);
    else
        journal_read_on_worker(task, work->read, work->next);
}

static void take_turn(struct task *task)
{
    status_remember(task->hosted);
    journal_await(task, start_reading);
}

// Returns NULL on failure.
static struct checkpointing *prepare(struct request *request, struct hosted_session *hosted,
                                     const struct checkpoint_parameters *parameters,
                                     task_reading *read, task_step *next)
{
    if (!hosted || !journal_require(request->service, request->error))
        return NULL;
    struct checkpointing *work = task_for_request(request, hosted, sizeof *work, 0);
    if (work) {
        work->parameters = *parameters;
        work->read = read;
        work->next = next;
    }
    return work;
}

static bool refuse_missing(struct checkpointing *work)
{
    return error_set(&work->snapshot.task.error, ERROR_NOT_FOUND, "%s has no checkpoint \"%s\"",
                     work->parameters.named.session, work->parameters.name);
}

static enum visit count_checkpoint(void *context, const struct store_entry *entry)
{
    struct checkpointing *work = context;
    work->count++;
    work->found = work->found || strcmp(entry->label, work->parameters.name) == 0;
    return VISIT_NEXT;
}

static bool count_checkpoints(struct task *task, struct database *reader)
{
    struct checkpointing *work = (struct checkpointing *)task;
    return hosted_check_name(work->parameters.name, "checkpoint", &task->error) &&
           reader_checkpoints(reader, work->session, NULL, count_checkpoint, work) &&
           (work->found || !work->parameters.remove || refuse_missing(work));
}

static void store_checkpoint(struct task *task)
{
    struct checkpointing *work = (struct checkpointing *)task;
    journal_add(task->hosted, ENTRY_CHECKPOINT, work->parameters.name, &work->snapshot.bytes);
    if (!work->parameters.remove)
        publish_event(task->hosted, "checkpoint", "the model was kept as the checkpoint \"%s\"",
                      work->parameters.name);
    writer_integer(&task->reply, "seq", (int64_t)task->hosted->facts.seq);
    task_let_go(task);
    journal_await(task, task_finish);
}

static void take_checkpoint(struct task *task)
{
    struct checkpointing *work = (struct checkpointing *)task;
    size_t limit = task->service->config->limits.checkpoints;
    if (!task->error.code && !work->found && work->count >= limit) {
        refused_checkpoints_counter.value++;
        error_record(&task->error, ERROR_LIMIT, NULL,
                     "%s has %zu checkpoints already; remove one, or raise limits.checkpoints",
                     task->hosted->name, work->count);
    }
    if (task->error.code)
        task_finish(task);
    else if (work->parameters.remove)
        store_checkpoint(task);
    else
        snapshot_take(&work->snapshot, SNAPSHOT_ALONE, store_checkpoint);
}

static bool checkpoint(struct request *request)
{
    struct checkpoint_parameters parameters = {0};
    struct hosted_session *hosted = request_read_session(request, &parameters);
    struct checkpointing *work =
        prepare(request, hosted, &parameters, count_checkpoints, take_checkpoint);
    if (work)
        task_enqueue(&work->snapshot.task, take_turn);
    return work;
}

static enum visit write_checkpoint(void *context, const struct store_entry *entry)
{
    struct task *task = context;
    struct writer *reply = &task->reply;
    // A listing reads no data, and so has no checksum to go by.
    if (!is_utf8(entry->label, strlen(entry->label))) {
        error_record(&task->error, ERROR_STORAGE, NULL, "a checkpoint's stored name is damaged");
        return VISIT_FAILED;
    }
    writer_map(reply, NULL);
    writer_text(reply, "name", entry->label);
    writer_integer(reply, "seq", (int64_t)entry->seq);
    writer_number(reply, "time", entry->time);
    writer_integer(reply, "bytes", (int64_t)entry->data.size);
    writer_end(reply);
    return VISIT_NEXT;
}

static bool list_checkpoints(struct task *task, struct database *reader)
{
    writer_list(&task->reply, "checkpoints");
    bool read = reader_checkpoints(reader, ((struct checkpointing *)task)->session, NULL,
                                   write_checkpoint, task);
    writer_end(&task->reply);
    return read;
}

static void start_listing(struct task *task)
{
    ((struct checkpointing *)task)->session = task->hosted->journal.id;
    task_let_go(task);
    journal_read(task, list_checkpoints, task_finish);
}

static bool checkpoints(struct request *request)
{
    struct hosted_session *hosted =
        request_read_stored_session(request, &(struct session_parameter){0});
    struct task *task = hosted && journal_require(request->service, request->error)
                            ? task_for_request(request, hosted, sizeof(struct checkpointing), 0)
                            : NULL;
    if (task)
        task_enqueue(task, start_listing);
    return task;
}

// A status's `samples`, or one of its `counts`.
static double count_in(const msgpack_object *status, const char *key)
{
    const msgpack_object *count = value_get(value_get(status, "counts"), key);
    return fmax(value_number(count ? count : value_get(status, key)), 0);
}

// Adds what the session's counts are about to lose to what they lost before. Totals that must never
// fall, as for Prometheus, are the sum of both.
static void count_undone(struct checkpointing *work)
{
    static const char *const keys[] = {"samples", "missing", "lost", "spikes", "plant_changes"};
    const struct hosted_session *hosted = work->snapshot.task.hosted;
    struct session *cores[] = {hosted->core, work->saved->core};
    struct writer statuses[2] = {0};
    msgpack_unpacked trees[3] = {0};
    const msgpack_object *maps[3] = {0};
    for (size_t i = 0; i < 2; i++) {
        writer_map(&statuses[i], NULL);
        session_write_status(cores[i], SESSION_BRIEF, &statuses[i]);
        writer_end(&statuses[i]);
        maps[i] = writer_decode(&statuses[i], &trees[i]);
    }
    maps[2] = hosted->undone.buffer.size ? writer_decode(&hosted->undone, &trees[2]) : NULL;
    writer_map(&work->undone, NULL);
    for (size_t k = 0; k < sizeof keys / sizeof *keys; k++) {
        double before = maps[2] ? value_number(value_get(maps[2], keys[k])) : 0;
        writer_number(&work->undone, keys[k],
                      before + count_in(maps[0], keys[k]) - count_in(maps[1], keys[k]));
    }
    writer_end(&work->undone);
    for (size_t i = 0; i < 3; i++)
        msgpack_unpacked_destroy(&trees[i]);
    writer_free(&statuses[0]);
    writer_free(&statuses[1]);
}

// The checkpoint's held samples have had their results. The choice to stop learning stands.
static bool continue_from_present(struct checkpointing *work, const struct session *present)
{
    struct session *core = work->saved->core;
    struct error *error = &work->snapshot.task.error;
    if (!work->parameters.keep_lags && !replay_command(core, "flush", NULL, error))
        return false;
    if (present && session_facts(present).state == RESULT_FROZEN &&
        !replay_command(core, "freeze", NULL, error))
        return error_within(error, "the session is frozen, and the checkpoint cannot be");
    session_skip_to(core, work->next_seq);
    return true;
}

static enum visit swap_core(void *context, const struct store_entry *entry)
{
    struct checkpointing *work = context;
    struct task *task = context;
    struct session *present = task->hosted->core;
    work->seq = entry->seq;
    work->found = ((work->saved = hosted_new("")) || error_no_memory(&task->error)) &&
                  snapshot_restore(work->saved, entry->data.data, entry->data.size, &task->limits,
                                   &task->error) &&
                  continue_from_present(work, present);
    if (!work->found)
        return VISIT_FAILED;
    if (present)
        count_undone(work);
    task->hosted->core = work->saved->core;
    task->effects.facts = session_facts(task->hosted->core);
    work->saved->core = NULL;
    session_free(present);
    return VISIT_STOP;
}

static bool load_checkpoint(struct task *task, struct database *reader)
{
    struct checkpointing *work = (struct checkpointing *)task;
    return reader_checkpoints(reader, work->session, work->parameters.name, swap_core, work) &&
           (work->found || refuse_missing(work));
}

static void store_rollback(struct task *task)
{
    struct hosted_session *hosted = task->hosted;
    journal_add(hosted, ENTRY_ROLLBACK, hosted->name, &((struct snapshot_task *)task)->bytes);
    writer_integer(&task->reply, "seq", (int64_t)hosted->facts.seq);
    journal_finish_when_stored(task);
}

static bool serve_again(struct hosted_session *hosted, const struct hosted_session *saved,
                        struct error *error)
{
    writer_clear(&hosted->settings);
    writer_encoded(&hosted->settings, NULL, saved->settings.buffer.data,
                   saved->settings.buffer.size);
    if (hosted->deleted ? error_set(error, ERROR_NOT_FOUND, "%s was deleted", hosted->name)
                        : registry_add(hosted->service, hosted, error)) {
        unavailable_remove(hosted_retain(hosted));
        hosted->trouble.code = ERROR_NONE;
        feed_attach(hosted);
        return true;
    }
    session_free(hosted->core);
    hosted->core = NULL;
    return false;
}

static void end_rollback(struct task *task)
{
    struct checkpointing *work = (struct checkpointing *)task;
    struct hosted_session *hosted = task->hosted;
    bool is_back =
        work->found && (!hosted->trouble.code || serve_again(hosted, work->saved, &task->error));
    hosted_release(work->saved);
    writer_free(is_back && !work->undone.failed ? &hosted->undone : &work->undone);
    if (!is_back || work->seq == work->next_seq)
        hosted->has_stale_lags = work->had_stale_lags;
    if (!is_back) {
        task_finish(task);
        return;
    }
    if (work->undone.buffer.size)
        hosted->undone = work->undone;
    hosted->brief_ms = 0;
    status_remember(hosted);
    serving_absorb(hosted, &task->effects);
    publish_event(task->hosted, "rolled_back",
                  "the model went back to the checkpoint \"%s\", taken at sample %" PRIu64,
                  work->parameters.name, work->seq);
    snapshot_take(&work->snapshot, SNAPSHOT_HOSTED, store_rollback);
}

static bool rollback(struct request *request)
{
    struct checkpoint_parameters parameters = {0};
    struct hosted_session *hosted = request_read_stored_session(request, &parameters);
    struct checkpointing *work =
        prepare(request, hosted, &parameters, load_checkpoint, end_rollback);
    if (!work)
        return false;
    query_start_waiting(request->client, hosted);
    if (hosted->facts.layout.stamped) // or held samples would go with the core
        command_for_daemon(hosted, "flush");
    // Already now, for the pushes that will wait behind it.
    work->had_stale_lags = hosted->has_stale_lags;
    hosted->has_stale_lags = !parameters.keep_lags;
    task_enqueue(&work->snapshot.task, take_turn);
    return true;
}

const struct method checkpoint_methods[] = {
    {"checkpoint", "Keep the session as it is now, under a name", checkpoint_fields, ACCESS_WRITE,
     checkpoint},
    {"checkpoints", "List a session's checkpoints", session_fields, ACCESS_READ, checkpoints},
    {"rollback", "Return the model to a checkpoint", rollback_fields, ACCESS_WRITE, rollback},
    {0},
};
