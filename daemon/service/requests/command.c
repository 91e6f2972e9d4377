#include "daemon/service/requests/command.h"

#include "daemon/service/base/command_lookup.h"
#include "daemon/service/durable/entries.h"
#include "daemon/service/durable/schedule.h"
#include "daemon/service/serving/serving.h"
#include "daemon/service/state/memory.h"
#include "daemon/service/state/registry.h"
#include "daemon/service/workers/query.h"

// A command that names no amount of work costs about as much as touching the session.
static const double BYTE_NS = 0.5;

struct command_task {
    struct task task;
    const struct session_command *command;
    struct writer parameters; // without `session`
    struct session *copy;     // on which a command that changes nothing runs
    bool is_hasty;            // its reply does not wait for the disk
};

static void run_in_core(struct task *task)
{
    struct command_task *job = (struct command_task *)task;
    struct session *core = job->copy ? job->copy : task->hosted->core;
    msgpack_unpacked tree = {0};
    const msgpack_object *parameters = writer_decode(&job->parameters, &tree);
    struct error error = {ERROR_MEMORY, .text = "out of memory"};
    if (!parameters ||
        !effects_of_command(&task->effects, core, job->command, parameters, &task->reply, &error))
        task->error = error;
    msgpack_unpacked_destroy(&tree);
}

static void pass_on_results(struct task *task)
{
    struct hosted_session *hosted = task->hosted;
    const struct session_sink *sink = &task->effects.sink;
    size_t bytes = sink->count * layout_result_width(&hosted->facts.layout) * sizeof(double);
    bool is_writer = task->client == hosted->writer;
    if (bytes && !is_writer && hosted->writer && hosted->writer_wants_results &&
        msgpack_sbuffer_write(&hosted->owed, (const char *)sink->results, bytes))
        log_warning("out of memory: the writer of %s will miss some results", hosted->name);
    if (bytes || (is_writer && hosted->owed.size))
        hosted_write_results(hosted, task->client, sink->results, sink->count, true, &task->reply);
}

static void end_command(struct task *task)
{
    struct command_task *job = (struct command_task *)task;
    if (task->error.code) {
        task_finish(task);
        return;
    }
    journal_add(task->hosted, ENTRY_COMMAND, job->command->name, &job->parameters);
    serving_absorb(task->hosted, &task->effects);
    schedule_consider(task->hosted);
    pass_on_results(task);
    (job->is_hasty ? task_finish : journal_finish_when_stored)(task);
}

static void take_turn(struct task *task)
{
    const struct command_task *job = (struct command_task *)task;
    const struct session_facts *facts = &task->hosted->facts;
    bool is_bounded = job->parameters.buffer.size < 256;
    double cost_ns = (double)facts->bytes * BYTE_NS + (double)facts->held * facts->sample_ns;
    if (effects_prepare(&task->effects, facts, 0, &task->error))
        task_work(task, run_in_core, is_bounded ? cost_ns : TASK_COSTLY, end_command);
    else
        task_finish(task);
}

static void note_copy(struct task *task)
{
    service_charge(task->service, &task->charged, task->bytes + task->hosted->facts.bytes);
    effects_prepare(&task->effects, &task->hosted->facts, 0, &task->error);
}

static void copy_core(struct task *task)
{
    struct command_task *job = (struct command_task *)task;
    if (!task->error.code)
        job->copy = session_copy(task->hosted->core, job->command, &task->error);
}

static void run_on_copy(struct task *task)
{
    struct command_task *job = (struct command_task *)task;
    run_in_core(task);
    session_free(job->copy);
    job->copy = NULL;
}

static void clean_up(struct task *task)
{
    writer_free(&((struct command_task *)task)->parameters);
    session_free(((struct command_task *)task)->copy);
}

static void start(struct command_task *job, const struct session_command *command,
                  const msgpack_object *parameters)
{
    job->command = command;
    const msgpack_object *wait = value_get(parameters, "wait");
    job->is_hasty = wait && !value_is_true(wait);
    job->task.cleanup = clean_up;
    writer_map(&job->parameters, NULL);
    for (size_t i = 0; parameters && i < parameters->via.map.size; i++) {
        msgpack_object_kv *entry = &parameters->via.map.ptr[i];
        if (!value_is_text(&entry->key, "session"))
            writer_entries(&job->parameters,
                           &(msgpack_object){MSGPACK_OBJECT_MAP, .via.map = {1, entry}});
    }
    writer_end(&job->parameters);
    struct task *task = &job->task;
    if (!command->changes) {
        query_start(task, (struct query_steps){note_copy, copy_core, TASK_COSTLY, run_on_copy,
                                               task_finish});
        return;
    }
    if (task->client)
        query_start_waiting(task->client, task->hosted);
    task_enqueue(task, take_turn);
}

bool command_start(struct request *request, struct hosted_session *hosted,
                   const struct session_command *command, const msgpack_object *parameters)
{
    struct command_task *job =
        task_for_request(request, hosted, sizeof *job, wire_size(parameters));
    if (job)
        start(job, command, parameters);
    return job;
}

bool command_run(struct request *request, const struct session_command *command)
{
    struct session_parameter named;
    const msgpack_object *name = value_get(request->parameters, "session");
    if (command->changes && !request_require(request, ACCESS_WRITE))
        return false;
    if (!name)
        return error_at(request->error, NULL, "session is missing: %s", session_fields->help);
    if (!schema_read_value(session_fields, name, named.session, "session", request->error))
        return false;
    struct hosted_session *hosted = registry_find(request->service, named.session, request->error);
    return hosted && command_start(request, hosted, command, request->parameters);
}

void command_for_daemon(struct hosted_session *hosted, const char *name)
{
    struct command_task *job = task_for_session(hosted, sizeof *job);
    if (job)
        start(job, command_named(name), NULL);
}
