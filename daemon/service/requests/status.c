// The requests that tell how things stand: status, list and health.
#include <string.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/requests/methods.h"
#include "daemon/service/serving/health.h"
#include "daemon/service/state/registry.h"
#include "daemon/service/state/session_status.h"
#include "daemon/service/state/unavailable.h"
#include "daemon/service/workers/query.h"
#include "daemon/store/buffer.h"

enum { BRIEF_NS = 5000, LISTED_BYTES = 1024 };
// A list takes about this much of one turn of the loop, and writes less than that.
enum { PART_NS = 150000, PART_BYTES = 256 << 10 };

static void write_brief(struct task *task)
{
    session_write_status(task->hosted->core, SESSION_BRIEF, &task->reply);
}

static void write_full(struct task *task)
{
    session_write_status(task->hosted->core, SESSION_FULL, &task->reply);
}

static void note_own(struct task *task)
{
    status_write_own(task->hosted, &task->reply);
}

struct status_parameters {
    struct session_parameter named;
    bool brief;
};

static const struct field status_fields[] = {
    SESSION_FIELD,
    {"brief", FIELD_FLAG, FIELD_AT(struct status_parameters, brief),
     .help = "leave out the settings, the curves and the multi-step fit"},
    {0},
};

static void take_brief_turn(struct task *task)
{
    note_own(task);
    task_work(task, write_brief, BRIEF_NS, task_finish);
}

static bool status(struct request *request)
{
    struct status_parameters parameters;
    struct hosted_session *hosted = request_read_session(request, &parameters);
    struct task *task = hosted ? task_for_request(request, hosted, sizeof *task, 0) : NULL;
    if (task && parameters.brief)
        task_enqueue(task, take_brief_turn);
    else if (task)
        query_start(task,
                    (struct query_steps){note_own, write_full, TASK_COSTLY, .next = task_finish});
    return task;
}

static const struct field list_fields[] = {
    {"session", FIELD_TEXT, FIELD_AT(struct session_parameter, session), .initial_text = "*",
     .help = "a pattern, such as rig-*"},
    {0},
};

struct listing {
    struct task task;
    struct session_parameter pattern;
    char last[WIRE_NAME_SIZE]; // the name that it has come to
};

static void write_listed(struct hosted_session *hosted, struct task *task)
{
    struct writer *reply = &task->reply;
    writer_map(reply, NULL);
    status_write_own(hosted, reply);
    if (hosted->holder && hosted->holder != task) {
        wire_merge(reply, &hosted->brief);
    } else {
        session_write_status(hosted->core, SESSION_BRIEF, reply);
        hosted->brief_ms = 0; // or the next list could show older counts than this one
    }
    writer_end(reply);
}

// Growing can copy megabytes, which the loop must not wait for.
static void grow_reply(struct task *task)
{
    msgpack_sbuffer *buffer = &task->reply.buffer;
    size_t size = buffer->size;
    buffer_resize(buffer, size + PART_BYTES);
    buffer->size = size;
}

static void list_part(struct task *task);

static void list_awaited(struct task *task)
{
    struct hosted_session *hosted = task->hosted;
    write_listed(hosted, task);
    memcpy(((struct listing *)task)->last, hosted->name, sizeof hosted->name);
    task_let_go(task);
    task->hosted = NULL;
    hosted_release(hosted);
    task_work(task, grow_reply, TASK_COSTLY, list_part);
}

// Thousands of sessions take many milliseconds, so the loop gets its turn between parts.
static void list_part(struct task *task)
{
    struct listing *listing = (struct listing *)task;
    const struct service *service = task->service;
    uint64_t end_ns = uv_hrtime() + PART_NS;
    // Sessions may have come and gone since the last part.
    for (size_t i = registry_first_after(service, listing->last); i < service->session_count;) {
        struct hosted_session *hosted = service->sessions[i++];
        bool is_wanted = hosted_matches(hosted, listing->pattern.session);
        // A bundle leaves no status behind, but is soon back.
        if (is_wanted && hosted->holder && hosted->holder->is_bundled) {
            task->hosted = hosted_retain(hosted);
            task_enqueue_first(task, list_awaited);
            return;
        }
        if (is_wanted)
            write_listed(hosted, task);
        if (i < service->session_count && uv_hrtime() >= end_ns) {
            memcpy(listing->last, hosted->name, sizeof listing->last);
            task_work(task, grow_reply, TASK_COSTLY, list_part);
            return;
        }
    }
    writer_end(&task->reply);
    task_finish(task);
}

static bool list(struct request *request)
{
    const struct service *service = request->service;
    struct session_parameter pattern;
    if (!request_read(request, &pattern))
        return false;
    struct listing *listing =
        task_for_request(request, NULL, sizeof *listing, service->session_count * LISTED_BYTES);
    if (!listing)
        return false;
    listing->pattern = pattern;
    unavailable_write(service, pattern.session, &listing->task.reply);
    writer_list(&listing->task.reply, "sessions");
    list_part(&listing->task);
    return true;
}

static bool health(struct request *request)
{
    const struct service *service = request->service;
    const char *trouble = health_trouble(service);
    struct writer *reply = request->reply;
    if (!request_read(request, NULL))
        return false;
    writer_flag(reply, "healthy", !trouble);
    if (trouble)
        writer_text(reply, "reason", trouble);
    writer_number(reply, "uptime_s", (double)(uv_now(service->loop) - service->started_ms) / 1e3);
    writer_integer(reply, "sessions", (int64_t)service->session_count);
    writer_map(reply, "counters");
    for (const struct counter *counter = counter_first(); counter; counter = counter->next)
        writer_integer(reply, counter->name, (int64_t)counter->value);
    writer_end(reply);
    return true;
}

const struct method status_methods[] = {
    {"status", "Show how a session's model is doing", status_fields, ACCESS_READ, status},
    {"list", "List sessions, each with a brief status", list_fields, ACCESS_READ, list},
    {"health", "Say whether the daemon is well, with its counters", NULL, ACCESS_READ, health},
    {0},
};
