#include "daemon/service/requests/push.h"

#include "daemon/service/durable/entries.h"
#include "daemon/service/durable/schedule.h"
#include "daemon/service/requests/command.h"
#include "daemon/service/requests/methods.h"
#include "daemon/service/requests/push_task.h"
#include "daemon/service/state/registry.h"
#include "daemon/service/workers/query.h"
#include "daemon/service/workers/spread.h"

static const struct field push_fields[] = {
    SESSION_FIELD,
    {"samples", FIELD_VALUE, FIELD_AT(struct push_parameters, samples), .required = true,
     .help = "rows of numbers, or one bin of little-endian doubles"},
    {"offset", FIELD_INTEGER, FIELD_AT(struct push_parameters, offset), .max = 0x1p53,
     .initial_text = "next", .help = "how many samples this producer has sent before these"},
    {"results", FIELD_FLAG, FIELD_AT(struct push_parameters, results),
     .help = "put the results in the reply"},
    {0},
};

static bool push_now(struct request *request, struct hosted_session *hosted,
                     const struct push_parameters *parameters, struct push pushed)
{
    struct effects *effects = &request->service->effects;
    size_t numbers = pushed.count * layout_sample_width(&hosted->facts.layout);
    double *copy = buffer_resize(&request->service->samples, numbers * sizeof(double));
    if (!(pushed.samples = copy))
        return error_no_memory(request->error);
    if (!push_copy_samples(hosted, parameters->samples, pushed.count, copy, request->error) ||
        !effects_prepare(effects, &hosted->facts, pushed.count, request->error) ||
        !push_accept(hosted, request->client, parameters->offset, &pushed, request->error))
        return false;
    client_spend(request->client, (double)pushed.count * hosted->facts.sample_ns);
    effects_of_push(effects, hosted->core, pushed.samples, pushed.count);
    push_take_effect(hosted, request->client, pushed.samples, pushed.count, effects);
    push_reply(hosted, request->client, &pushed, effects->sink.results, effects->sink.count,
               request->reply);
    schedule_consider(hosted);
    return true;
}

static bool push_to(struct request *request, struct hosted_session *hosted,
                    const struct push_parameters *parameters, size_t width)
{
    struct push pushed = {.wants_results = parameters->results,
                          .packed = parameters->samples->type == MSGPACK_OBJECT_BIN};
    if (!hosted || !push_check(request, hosted, parameters->samples, width, &pushed.count))
        return false;
    if (!TAILQ_EMPTY(&request->client->queries))
        query_start_waiting(request->client, hosted);
    if (hosted->has_stale_lags && pushed.count) {
        hosted->has_stale_lags = false;
        command_for_daemon(hosted, "gap");
    }
    double cost_ns = session_push_ns(&hosted->facts, pushed.count);
    bool at_once =
        cost_ns <= TASK_CHEAP_NS && !hosted->holder && !spread_wants(request->service, cost_ns);
    return (at_once ? push_now : push_later)(request, hosted, parameters, pushed);
}

static bool push_samples(struct request *request)
{
    struct push_parameters parameters = {.offset = PUSH_NO_OFFSET};
    return schema_read(push_fields, request->parameters, &parameters, "", request->error) &&
           push_to(request, registry_find(request->service, parameters.session, request->error),
                   &parameters, 0);
}

struct hosted_session *push_directly(struct client *client, uint64_t tag,
                                     const struct push_parameters *parameters, size_t width)
{
    struct error error;
    struct request request = request_begin(client, tag, &error);
    struct hosted_session *hosted =
        request_require(&request, ACCESS_WRITE)
            ? registry_find(request.service, parameters->session, &error)
            : NULL;
    request_end(&request, push_to(&request, hosted, parameters, width));
    return hosted && hosted->writer == client ? hosted : NULL;
}

static void end_sync(struct task *task)
{
    push_reply_progress(task->hosted, task->client, &task->reply);
    task_finish(task);
}

static void start_sync(struct task *task)
{
    task_let_go(task);
    journal_await(task, end_sync);
}

static bool sync_session(struct request *request)
{
    struct hosted_session *hosted = request_read_session(request, &(struct session_parameter){0});
    struct task *task = hosted ? task_for_request(request, hosted, sizeof *task, 0) : NULL;
    if (task)
        task_enqueue(task, start_sync);
    return task;
}

static bool release(struct request *request)
{
    struct hosted_session *hosted = request_read_session(request, &(struct session_parameter){0});
    if (hosted && hosted->writer == request->client) {
        hosted_set_writer(hosted, NULL);
        hosted->arrivals.is_expected = false;
        journal_add(hosted, ENTRY_RELEASE, "", NULL);
    }
    return hosted;
}

const struct method push_methods[] = {
    {"push", "Send samples", push_fields, ACCESS_WRITE, push_samples},
    {"sync", "Wait until the samples sent are on disk", session_fields, ACCESS_READ, sync_session},
    {"release", "Stop being the session's writer", session_fields, ACCESS_READ, release},
    {0},
};
