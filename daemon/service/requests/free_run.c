// The `free_run` request: a session's model on a record of the client's, away from the session.
#include <stdlib.h>

#include "daemon/core/session/offline.h"
#include "daemon/service/requests/methods.h"
#include "daemon/service/workers/query.h"

struct free_run_parameters {
    struct session_parameter named;
    const msgpack_object *rows;
};

static const struct field free_run_fields[] = {
    SESSION_FIELD,
    {"rows", FIELD_VALUE, FIELD_AT(struct free_run_parameters, rows), .required = true,
     .help = "rows of inputs and outputs, with the outputs to simulate unknown"},
    {0},
};

struct free_run {
    struct task task;
    struct offline *batch;
    double *rows;
    size_t count, width;
    bool packed;
};

static void clean_up(struct task *task)
{
    struct free_run *run = (struct free_run *)task;
    offline_free(run->batch);
    free(run->rows);
}

static void simulate(struct task *task)
{
    struct free_run *run = (struct free_run *)task;
    if (offline_free_run(run->batch, run->rows, run->count, &task->error))
        wire_write_rows(&task->reply, "rows", run->rows, run->count, run->width, run->packed);
}

static void copy_model(struct task *task)
{
    struct free_run *run = (struct free_run *)task;
    offline_copy(&run->batch, task->hosted->core, 0, &task->error);
}

static bool read_rows(const msgpack_object *value, bool packed, double *rows, size_t count,
                      size_t width)
{
    bool valid =
        packed ? value_doubles(value, rows, count * width) : value->type == MSGPACK_OBJECT_ARRAY;
    for (size_t i = 0; valid && !packed && i < count; i++)
        valid = value_doubles(value_at(value, i), rows + i * width, width);
    return valid;
}

static bool free_run(struct request *request)
{
    struct free_run_parameters parameters = {0};
    struct hosted_session *hosted = request_read_session(request, &parameters);
    if (!hosted)
        return false;
    const msgpack_object *value = parameters.rows;
    bool packed = value->type == MSGPACK_OBJECT_BIN;
    size_t width = hosted->facts.layout.inputs + hosted->facts.layout.outputs;
    size_t count = packed ? value_doubles_count(value) / width : value_count(value);
    size_t bytes = count * width * sizeof(double);
    if (bytes > request->service->config->limits.message_bytes)
        return error_set(request->error, ERROR_LIMIT,
                         "the rows pass limits.message_bytes; send fewer at a time");
    double *rows = malloc(bytes + 1);
    struct free_run *run = NULL;
    if (!rows)
        return error_no_memory(request->error);
    if (read_rows(value, packed, rows, count, width))
        run = task_for_request(request, hosted, sizeof *run, 4 * bytes);
    else
        error_record(request->error, ERROR_INVALID, value,
                     "each of rows must hold %zu numbers: the inputs, then the outputs", width);
    if (!run) {
        free(rows);
        return false;
    }
    *run = (struct free_run){run->task, .rows = rows, count, width, packed};
    run->task.cleanup = clean_up;
    query_start(&run->task,
                (struct query_steps){.take = copy_model, .answer = simulate, .next = task_finish});
    return true;
}

const struct method free_run_methods[] = {
    {"free_run", "Simulate a record with the session's model", free_run_fields, ACCESS_READ,
     free_run},
    {0},
};
