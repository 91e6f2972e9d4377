// Keeping sessions and getting them back: checkpoints, rollback, export and import.
#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#include "daemon/service/counter.h"
#include "daemon/service/durable/snapshot.h"
#include "daemon/service/requests/lifecycle.h"
#include "daemon/service/requests/status.h"

#define EXPORT_FORMAT "narxd-session"

COUNTER(refused_checkpoints, "Checkpoints refused by limits.checkpoints")

struct checkpoint_parameters {
    struct named named;
    char name[WIRE_NAME_SIZE];
    bool remove;
};

#define NAME_FIELD                                                                                 \
    {                                                                                              \
        "name", FIELD_TEXT, FIELD_AT(struct checkpoint_parameters, name),                          \
            .required = true, .help = "the checkpoint's name"                                      \
    }

static const struct field rollback_fields[] = {SESSION_FIELD, NAME_FIELD, {0}};
static const struct field checkpoint_fields[] = {
    SESSION_FIELD,
    NAME_FIELD,
    {"remove", FIELD_FLAG, FIELD_AT(struct checkpoint_parameters, remove),
     .help = "remove the checkpoint instead"},
    {0},
};

// Each holds the session while it looks at the stored checkpoints, so that they cannot change.
struct checkpointing {
    struct snapshot_task snapshot;
    struct checkpoint_parameters parameters;
    bool (*read)(struct task *task, struct database *reader);
    task_step *next;
    int64_t session;
    size_t count;
    bool found;
    uint64_t seq; // of the checkpoint
};

static void start_reading(struct task *task)
{
    struct checkpointing *work = (struct checkpointing *)task;
    work->session = task->hosted->journal.id;
    if (task->error.code)
        task_finish(task);
    else
        task_read(task, work->read, work->next);
}

static void take_turn(struct task *task)
{
    status_remember(task->hosted);
    journal_await(task, start_reading);
}

static bool start(struct call *call, bool (*read)(struct task *, struct database *),
                  task_step *next)
{
    struct checkpoint_parameters parameters = {0};
    struct hosted *hosted = call_read_session(call, &parameters);
    if (!hosted || !journal_require(call->service, call->error))
        return false;
    struct checkpointing *work = task_for_call(call, hosted, sizeof *work, 0);
    if (!work)
        return false;
    work->parameters = parameters;
    work->read = read;
    work->next = next;
    task_enqueue(&work->snapshot.task, take_turn);
    return true;
}

static bool refuse_missing(struct checkpointing *work)
{
    return error_set(&work->snapshot.task.error, ERROR_NOT_FOUND, "%s has no checkpoint \"%s\"",
                     work->parameters.named.session, work->parameters.name);
}

static enum visit count_checkpoint(void *context, const struct store_record *record)
{
    struct checkpointing *work = context;
    work->count++;
    work->found = work->found || strcmp(record->label, work->parameters.name) == 0;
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
    journal_add(task->hosted, RECORD_CHECKPOINT, work->parameters.name, &work->snapshot.bytes);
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

static bool checkpoint(struct call *call)
{
    return start(call, count_checkpoints, take_checkpoint);
}

static enum visit write_checkpoint(void *context, const struct store_record *record)
{
    struct writer *reply = context;
    writer_map(reply, NULL);
    writer_text(reply, "name", record->label);
    writer_integer(reply, "seq", (int64_t)record->seq);
    writer_number(reply, "time", record->time);
    writer_integer(reply, "bytes", (int64_t)record->data.size);
    writer_end(reply);
    return VISIT_NEXT;
}

static bool list_checkpoints(struct task *task, struct database *reader)
{
    writer_list(&task->reply, "checkpoints");
    bool read = reader_checkpoints(reader, ((struct checkpointing *)task)->session, NULL,
                                   write_checkpoint, &task->reply);
    writer_end(&task->reply);
    return read;
}

static bool checkpoints(struct call *call)
{
    return start(call, list_checkpoints, task_finish);
}

static enum visit swap_core(void *context, const struct store_record *record)
{
    struct checkpointing *work = context;
    struct task *task = context;
    struct hosted *saved = hosted_new("");
    work->found = saved ? snapshot_restore(saved, record->data.data, record->data.size,
                                           &task->limits, &task->error)
                        : error_no_memory(&task->error);
    if (work->found) {
        struct session *old = task->hosted->core;
        work->seq = record->seq;
        session_skip_to(saved->core, session_facts(old).seq);
        task->hosted->core = saved->core;
        task->yield.facts = session_facts(saved->core);
        saved->core = old;
    }
    hosted_release(saved);
    return work->found ? VISIT_STOP : VISIT_FAILED;
}

static bool load_checkpoint(struct task *task, struct database *reader)
{
    struct checkpointing *work = (struct checkpointing *)task;
    return reader_checkpoints(reader, work->session, work->parameters.name, swap_core, work) &&
           (work->found || refuse_missing(work));
}

static void store_rollback(struct task *task)
{
    struct hosted *hosted = task->hosted;
    journal_add(hosted, RECORD_ROLLBACK, hosted->name, &((struct snapshot_task *)task)->bytes);
    writer_integer(&task->reply, "seq", (int64_t)hosted->facts.seq);
    journal_finish_when_stored(task);
}

static void end_rollback(struct task *task)
{
    struct checkpointing *work = (struct checkpointing *)task;
    if (!work->found) {
        task_finish(task);
        return;
    }
    hosted_absorb(task->hosted, &task->yield);
    hosted_announce(task->hosted, "rolled_back",
                    "the model went back to the checkpoint \"%s\", taken at sample %" PRIu64,
                    work->parameters.name, work->seq);
    snapshot_take(&work->snapshot, SNAPSHOT_WITH_PRODUCERS, store_rollback);
}

static bool rollback(struct call *call)
{
    return start(call, load_checkpoint, end_rollback);
}

static int64_t checksum(const void *bytes, size_t size)
{
    return (int64_t)crc32_z(0, bytes, size);
}

static void write_export(struct task *task)
{
    struct writer *snapshot = &((struct snapshot_task *)task)->bytes;
    snapshot_write_core(task);
    writer_end(snapshot);
    struct writer file = {.failed = snapshot->failed};
    writer_map(&file, NULL);
    writer_text(&file, "format", EXPORT_FORMAT);
    writer_integer(&file, "crc32", checksum(snapshot->buffer.data, snapshot->buffer.size));
    writer_bin(&file, "snapshot", snapshot->buffer.data, snapshot->buffer.size);
    writer_end(&file);
    writer_bin(&task->reply, "data", file.buffer.data, file.buffer.size);
    task->reply.failed |= file.failed;
    writer_free(&file);
}

static void start_export(struct task *task)
{
    snapshot_begin((struct snapshot_task *)task);
    snapshot_write_host((struct snapshot_task *)task);
    task_work(task, write_export, TASK_COSTLY, task_finish);
}

static bool export_session(struct call *call)
{
    struct hosted *hosted = call_read_session(call, &(struct named){0});
    struct task *task =
        hosted ? task_for_call(call, hosted, sizeof(struct snapshot_task), hosted->facts.bytes)
               : NULL;
    if (task)
        task_enqueue(task, start_export);
    return task;
}

struct import_parameters {
    struct named named;
    const msgpack_object *data;
};

static const struct field import_fields[] = {
    SESSION_FIELD,
    {"data", FIELD_VALUE, FIELD_AT(struct import_parameters, data), .required = true,
     .help = "the bin that export returned"},
    {0},
};

struct import {
    struct task task;
    struct hosted *hosted;
    size_t size;
    char data[];
};

static void read_export(struct task *task)
{
    struct import *import = (struct import *)task;
    msgpack_zone *zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    const msgpack_object *file = wire_decode(import->data, import->size, 64, zone, &task->error);
    const msgpack_object *snapshot = value_get(file, "snapshot");
    if (value_is_text(value_get(file, "format"), EXPORT_FORMAT) &&
        value_is_type(snapshot, MSGPACK_OBJECT_BIN) &&
        value_number(value_get(file, "crc32")) ==
            (double)checksum(snapshot->via.bin.ptr, snapshot->via.bin.size))
        snapshot_restore(import->hosted, snapshot->via.bin.ptr, snapshot->via.bin.size,
                         &task->limits, &task->error);
    else if (task->error.code != ERROR_MEMORY)
        error_record(&task->error, ERROR_INVALID, NULL,
                     "it is damaged, or is not an exported session");
    msgpack_zone_free(zone);
}

static void end_import(struct task *task)
{
    struct hosted *hosted = ((struct import *)task)->hosted;
    if (!task->error.code) {
        lifecycle_admit(task, hosted);
        return;
    }
    error_prepend(&task->error, "cannot import the data");
    hosted_release(hosted);
    task_finish(task);
}

// Its client is held back meanwhile, so that a next request for the session finds it.
static bool import_session(struct call *call)
{
    struct import_parameters parameters;
    const char *name = parameters.named.session;
    if (!call_read(call, &parameters) || !hosted_check_name(name, "session", call->error))
        return false;
    size_t size = parameters.data->type == MSGPACK_OBJECT_BIN ? parameters.data->via.bin.size : 0;
    struct import *import = task_for_call(call, NULL, sizeof *import + size, CLIENT_TASK_BYTES);
    if (!import)
        return false;
    if ((import->size = size))
        memcpy(import->data, parameters.data->via.bin.ptr, size);
    if ((import->hosted = hosted_new(name)) || error_no_memory(&import->task.error))
        task_work(&import->task, read_export, TASK_COSTLY, end_import);
    else
        task_finish(&import->task);
    return true;
}

const struct request archive_requests[] = {
    {"checkpoint", "Keep the session as it is now, under a name", checkpoint_fields, ACCESS_WRITE,
     checkpoint},
    {"checkpoints", "List a session's checkpoints", named_fields, ACCESS_READ, checkpoints},
    {"rollback", "Return the model to a checkpoint", rollback_fields, ACCESS_WRITE, rollback},
    {"export", "Return the whole session as bytes", named_fields, ACCESS_READ, export_session},
    {"import", "Create a session from exported bytes", import_fields, ACCESS_WRITE, import_session},
    {0},
};
