// Moving a session between daemons as one file.
#include <string.h>
#include <zlib.h>

#include "daemon/service/durable/snapshot.h"
#include "daemon/service/requests/lifecycle.h"
#include "daemon/service/requests/methods.h"
#include "daemon/service/workers/query.h"

#define EXPORT_FORMAT "narxd-session"

static int64_t checksum(const void *bytes, size_t size)
{
    return (int64_t)crc32_z(0, bytes, size);
}

static void write_host(struct task *task)
{
    snapshot_write_host((struct snapshot_task *)task);
}

static void write_export(struct task *task)
{
    struct writer *snapshot = &((struct snapshot_task *)task)->bytes;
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

static bool export_session(struct request *request)
{
    struct hosted_session *hosted = request_read_session(request, &(struct session_parameter){0});
    struct snapshot_task *snapshot =
        hosted ? task_for_request(request, hosted, sizeof *snapshot, hosted->facts.bytes) : NULL;
    if (!snapshot)
        return false;
    snapshot_begin(snapshot);
    query_start(&snapshot->task, (struct query_steps){write_host, snapshot_write_core, TASK_COSTLY,
                                                      write_export, task_finish});
    return true;
}

struct import_parameters {
    struct session_parameter named;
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
    struct hosted_session *hosted;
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
    struct hosted_session *hosted = ((struct import *)task)->hosted;
    if (!task->error.code) {
        lifecycle_admit(task, hosted);
        return;
    }
    error_prepend(&task->error, "cannot import the data");
    hosted_release(hosted);
    task_finish(task);
}

// Its client is held back meanwhile, so that a next request for the session finds it.
static bool import_session(struct request *request)
{
    struct import_parameters parameters;
    const char *name = parameters.named.session;
    if (!request_read(request, &parameters) || !hosted_check_name(name, "session", request->error))
        return false;
    size_t size = parameters.data->type == MSGPACK_OBJECT_BIN ? parameters.data->via.bin.size : 0;
    struct import *import =
        task_for_request(request, NULL, sizeof *import + size, CLIENT_TASK_BYTES);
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

const struct method export_methods[] = {
    {"export", "Return the whole session as bytes", session_fields, ACCESS_READ, export_session},
    {"import", "Create a session from exported bytes", import_fields, ACCESS_WRITE, import_session},
    {0},
};
