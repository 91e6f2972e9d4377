#include "daemon/service/requests/push.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/durable/schedule.h"
#include "daemon/service/state/arrivals.h"
#include "daemon/service/workers/query.h"

// A worker hands back its results this often, which keeps feeds, the journal and other sessions
// moving.
static const double SLICE_NS = 10e6;

COUNTER(samples, "Samples accepted")
COUNTER(resent_samples, "Samples skipped because they had been received before")
COUNTER(refused_writers, "Pushes refused because the session had another writer")
COUNTER(refused_pushes, "Pushes refused because their results would be too large")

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

// A push that has been accepted.
struct push {
    const double *samples;
    size_t count, skipped;
    bool wants_results, packed;
};

struct push_task {
    struct task task;
    struct push pushed;
    size_t done, slice;
    double estimate_ns;       // of the job that it leads
    struct push_task *joined; // the next push in the same job
    msgpack_sbuffer results;
    double samples[];
};

static bool is_bare_row(const msgpack_object *samples)
{
    return value_count(samples) && !value_is_type(value_at(samples, 0), MSGPACK_OBJECT_ARRAY);
}

static bool refuse_shape(const struct hosted_session *hosted, const char *subject,
                         struct error *error)
{
    const struct row_layout *layout = &hosted->facts.layout;
    return error_set(error, ERROR_INVALID,
                     "%s must hold %zu numbers a sample: %s%zu for inputs, then %zu for outputs",
                     subject, layout_sample_width(layout), layout->stamped ? "the stamp, " : "",
                     layout->inputs, layout->outputs);
}

static bool count_samples(const struct hosted_session *hosted, const msgpack_object *samples,
                          size_t *count, struct error *error)
{
    size_t row_bytes = layout_sample_width(&hosted->facts.layout) * sizeof(double);
    if (samples->type == MSGPACK_OBJECT_BIN) {
        *count = samples->via.bin.size / row_bytes;
        if (*count * row_bytes != samples->via.bin.size)
            return refuse_shape(hosted, "a bin of samples", error);
    } else if (samples->type == MSGPACK_OBJECT_ARRAY) {
        *count = is_bare_row(samples) ? 1 : value_count(samples);
    } else {
        char found[VALUE_DESCRIPTION_SIZE];
        return error_at(error, samples, "samples must be a list of rows or a bin, not %s",
                        value_describe(samples, found));
    }
    size_t result_bytes = layout_result_width(&hosted->facts.layout) * sizeof(double);
    size_t limit = hosted->service->config->limits.message_bytes;
    if (*count * result_bytes <= limit)
        return true;
    refused_pushes_counter.value++;
    return error_set(error, ERROR_LIMIT, "a push to %s may hold %zu samples; send fewer at a time",
                     hosted->name, limit / result_bytes);
}

static bool copy_samples(const struct hosted_session *hosted, const msgpack_object *samples,
                         size_t count, double *copy, struct error *error)
{
    size_t width = layout_sample_width(&hosted->facts.layout);
    if (samples->type == MSGPACK_OBJECT_BIN || is_bare_row(samples))
        return value_doubles(samples, copy, count * width) ||
               refuse_shape(hosted, "samples", error);
    for (size_t i = 0; i < count; i++) {
        if (!value_doubles(value_at(samples, i), copy + i * width, width)) {
            char subject[48];
            snprintf(subject, sizeof subject, "samples[%zu]", i);
            return refuse_shape(hosted, subject, error);
        }
    }
    return true;
}

static bool may_write(const struct hosted_session *hosted, const struct client *client,
                      struct error *error)
{
    const struct client *writer = hosted->writer;
    if (!writer || writer == client ||
        (*client->producer && strcmp(client->producer, writer->producer) == 0 &&
         client->serial > writer->serial))
        return true;
    refused_writers_counter.value++;
    return error_set(error, ERROR_BUSY,
                     "another client is writing to %s; wait for it to finish, or use another "
                     "session",
                     hosted->name);
}

// The writer's is always the latest.
static struct producer *producer_of(const struct hosted_session *hosted,
                                    const struct client *client)
{
    return hosted->writer == client ? hosted->producers : hosted_producer(hosted, client->producer);
}

void push_accept(struct hosted_session *hosted, size_t count)
{
    hosted->producers->accepted += count;
    samples_counter.value += count;
    arrivals_note(hosted, count);
}

// The last step that can fail. It leaves out of `pushed` what the producer has sent before.
static bool accept_push(struct hosted_session *hosted, struct client *client, size_t offset,
                        struct push *pushed, struct error *error)
{
    struct producer *producer = producer_of(hosted, client);
    uint64_t accepted = producer ? producer->accepted : 0;
    if (offset != PUSH_NO_OFFSET && !*client->producer)
        return error_set(error, ERROR_INVALID, "offset needs a producer id; give one in hello");
    if (offset != PUSH_NO_OFFSET && offset > accepted)
        return error_set(error, ERROR_INVALID,
                         "offset is %zu, but %s has only %" PRIu64
                         " samples from this producer; resend from there",
                         offset, hosted->name, accepted);
    if ((!producer || producer != hosted->producers) &&
        !hosted_add_producer(hosted, client->producer))
        return error_no_memory(error);
    pushed->skipped = offset == PUSH_NO_OFFSET ? 0 : MIN(accepted - offset, pushed->count);
    pushed->samples += pushed->skipped * layout_sample_width(&hosted->facts.layout);
    pushed->count -= pushed->skipped;
    if (hosted->writer != client)
        hosted_set_writer(hosted, client);
    client->has_pushed = true;
    hosted->writer_wants_results = pushed->wants_results;
    resent_samples_counter.value += pushed->skipped;
    if (pushed->count)
        push_accept(hosted, pushed->count);
    return true;
}

void push_take_effect(struct hosted_session *hosted, const struct client *client,
                      const double *samples, size_t count, struct effects *effects)
{
    if (!count)
        return;
    struct producer *producer = producer_of(hosted, client);
    if (producer)
        producer->applied += count;
    journal_samples(hosted, client->producer, producer ? producer->applied : 0, samples, count);
    serving_absorb(hosted, effects);
}

struct push_progress push_progress(const struct hosted_session *hosted, const struct client *client)
{
    const struct producer *producer = producer_of(hosted, client);
    uint64_t applied = producer ? producer->applied : 0;
    return (struct push_progress){hosted->facts.seq, applied,
                                  producer && hosted->service->journal.store ? producer->durable
                                                                             : applied};
}

static void write_progress(const struct hosted_session *hosted, const struct client *client,
                           struct writer *reply)
{
    struct push_progress progress = push_progress(hosted, client);
    push_write_progress(reply, &progress);
    if (hosted->journal.has_hole)
        writer_text(reply, "storage", hosted->service->journal.failure.text);
}

void push_write_results(struct hosted_session *hosted, const struct client *client,
                        const double *results, size_t count, bool packed, struct writer *reply)
{
    size_t width = layout_result_width(&hosted->facts.layout), row_bytes = width * sizeof *results;
    msgpack_sbuffer *owed = &hosted->owed;
    if (owed->size && client == hosted->writer) {
        if (count && msgpack_sbuffer_write(owed, (const char *)results, count * row_bytes))
            reply->failed = true;
        results = (const double *)owed->data;
        count = owed->size / row_bytes;
        owed->size = 0;
    }
    wire_write_rows(reply, "results", results, count, width, packed);
}

static void write_reply(struct hosted_session *hosted, const struct client *client,
                        const struct push *pushed, const double *results, size_t count,
                        struct writer *reply)
{
    write_progress(hosted, client, reply);
    if (pushed->skipped)
        writer_integer(reply, "skipped", (int64_t)pushed->skipped);
    if (!pushed->wants_results)
        hosted->owed.size = 0;
    else
        push_write_results(hosted, client, results, count, pushed->packed, reply);
}

static const double *slice_samples(const struct push_task *push)
{
    return push->pushed.samples +
           push->done * layout_sample_width(&push->task.hosted->facts.layout);
}

static void push_slices(struct task *task)
{
    for (struct push_task *push = (struct push_task *)task; push; push = push->joined)
        effects_of_push(&push->task.effects, task->hosted->core, slice_samples(push), push->slice);
}

// Returns whether the push is complete.
static bool end_slice(struct push_task *push)
{
    struct task *task = &push->task;
    const struct session_sink *sink = &task->effects.sink;
    size_t row_bytes = layout_result_width(&task->hosted->facts.layout) * sizeof(double);
    push_take_effect(task->hosted, task->client, slice_samples(push), push->slice, &task->effects);
    push->done += push->slice;
    if (push->slice == push->pushed.count) {
        write_reply(task->hosted, task->client, &push->pushed, sink->results, sink->count,
                    &task->reply);
        return true;
    }
    if (push->pushed.wants_results && sink->count &&
        msgpack_sbuffer_write(&push->results, (const char *)sink->results, sink->count * row_bytes))
        task->reply.failed = true;
    if (push->done < push->pushed.count)
        return false;
    write_reply(task->hosted, task->client, &push->pushed, (const double *)push->results.data,
                push->results.size / row_bytes, &task->reply);
    return true;
}

static void take_turn(struct task *task);

// The first push holds the session, so it hands that on to the next before it finishes.
static void end_slices(struct task *task)
{
    // The journal counts the core's estimate for each sample, which a measurement can correct.
    if (task->worker_ns)
        task->hosted->journal.tail_ns += task->worker_ns - ((struct push_task *)task)->estimate_ns;
    for (struct push_task *push = (struct push_task *)task, *joined; push; push = joined) {
        joined = push->joined;
        bool is_complete = end_slice(push);
        schedule_consider(push->task.hosted);
        if (!is_complete) {
            take_turn(&push->task);
            return;
        }
        if (joined)
            push->task.hosted->holder = &joined->task;
        task_finish(&push->task);
    }
}

// Samples that were accepted and cannot be applied would leave a gap in the producer's stream, so
// its later pushes go too.
static void abandon(struct task *task)
{
    struct task *later;
    STAILQ_FOREACH (later, &task->hosted->waiting, link)
        if (later->next == take_turn &&
            strcmp(later->client->producer, task->client->producer) == 0)
            later->error = task->error;
    task_finish(task);
}

static bool plan_slice(struct push_task *push, size_t most)
{
    push->slice = MIN(push->pushed.count - push->done, most);
    return !push->task.error.code && effects_prepare(&push->task.effects, &push->task.hosted->facts,
                                                     push->slice, &push->task.error);
}

// Pushes that have piled up share one job, which spreads the cost of changing threads.
static void take_turn(struct task *task)
{
    struct hosted_session *hosted = task->hosted;
    struct push_task *push = (struct push_task *)task;
    double sample_ns = MAX(hosted->facts.sample_ns, 1);
    size_t most = (size_t)(SLICE_NS / sample_ns) + 1;
    if (task->service->stopping && uv_now(task->service->loop) >= task->service->give_up_ms)
        error_record(&task->error, ERROR_CANCELLED, NULL, "narxd is stopping");
    if (!plan_slice(push, most)) {
        struct producer *producer = producer_of(hosted, task->client);
        if (producer)
            producer->accepted -= push->pushed.count - push->done;
        abandon(task);
        return;
    }
    size_t total = push->slice;
    for (struct task *next; (next = STAILQ_FIRST(&hosted->waiting)) && next->next == take_turn;) {
        struct push_task *candidate = (struct push_task *)next;
        if (total + candidate->pushed.count >= most || !plan_slice(candidate, most))
            break;
        STAILQ_REMOVE_HEAD(&hosted->waiting, link);
        total += candidate->slice;
        push = push->joined = candidate;
    }
    ((struct push_task *)task)->estimate_ns = (double)total * sample_ns;
    double cost_ns = session_push_ns(&hosted->facts, total);
    bool spreads = cost_ns <= TASK_CHEAP_NS && spread_wants(task->service, cost_ns);
    (spreads ? spread_work : task_work)(task, push_slices, cost_ns, end_slices);
}

static void free_results(struct task *task)
{
    msgpack_sbuffer_destroy(&((struct push_task *)task)->results);
}

static bool push_later(struct request *request, struct hosted_session *hosted,
                       const struct push_parameters *parameters, struct push pushed)
{
    const struct row_layout *layout = &hosted->facts.layout;
    size_t bytes = pushed.count * sizeof(double);
    struct push_task *push =
        task_for_request(request, hosted, sizeof *push + bytes * layout_sample_width(layout),
                         pushed.wants_results ? bytes * layout_result_width(layout) : 0);
    if (!push)
        return false;
    push->task.cleanup = free_results;
    push->pushed = pushed;
    push->pushed.samples = push->samples;
    if (copy_samples(hosted, parameters->samples, pushed.count, push->samples, &push->task.error) &&
        accept_push(hosted, request->client, parameters->offset, &push->pushed, &push->task.error))
        task_enqueue(&push->task, take_turn);
    else
        task_finish(&push->task);
    return true;
}

static bool push_now(struct request *request, struct hosted_session *hosted,
                     const struct push_parameters *parameters, struct push pushed)
{
    struct effects *effects = &request->service->effects;
    size_t numbers = pushed.count * layout_sample_width(&hosted->facts.layout);
    double *copy = buffer_resize(&request->service->samples, numbers * sizeof(double));
    if (!(pushed.samples = copy))
        return error_no_memory(request->error);
    if (!copy_samples(hosted, parameters->samples, pushed.count, copy, request->error) ||
        !effects_prepare(effects, &hosted->facts, pushed.count, request->error) ||
        !accept_push(hosted, request->client, parameters->offset, &pushed, request->error))
        return false;
    client_spend(request->client, (double)pushed.count * hosted->facts.sample_ns);
    effects_of_push(effects, hosted->core, pushed.samples, pushed.count);
    push_take_effect(hosted, request->client, pushed.samples, pushed.count, effects);
    write_reply(hosted, request->client, &pushed, effects->sink.results, effects->sink.count,
                request->reply);
    schedule_consider(hosted);
    return true;
}

static bool push_to(struct request *request, struct hosted_session *hosted,
                    const struct push_parameters *parameters, size_t width)
{
    struct push pushed = {.wants_results = parameters->results,
                          .packed = parameters->samples->type == MSGPACK_OBJECT_BIN};
    if (!hosted || !may_write(hosted, request->client, request->error) ||
        !count_samples(hosted, parameters->samples, &pushed.count, request->error))
        return false;
    // A session that was deleted and opened again with other channels must not read rows askew.
    if (width && width != layout_sample_width(&hosted->facts.layout))
        return refuse_shape(hosted, "samples", request->error);
    if (!TAILQ_EMPTY(&request->client->queries))
        query_make_way(request->client, hosted);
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
           push_to(request, hosted_find(request->service, parameters.session, request->error),
                   &parameters, 0);
}

struct hosted_session *push_directly(struct client *client, uint64_t tag,
                                     const struct push_parameters *parameters, size_t width)
{
    struct error error;
    struct request request = request_begin(client, tag, &error);
    struct hosted_session *hosted = request_require(&request, ACCESS_WRITE)
                                        ? hosted_find(request.service, parameters->session, &error)
                                        : NULL;
    request_end(&request, push_to(&request, hosted, parameters, width));
    return hosted && hosted->writer == client ? hosted : NULL;
}

void client_push(struct client *client, uint64_t tag, const char *session, const double *samples,
                 size_t count, size_t width, bool wants_results)
{
    msgpack_object bin = {MSGPACK_OBJECT_BIN,
                          .via.bin = {count * width * sizeof *samples, (const char *)samples}};
    struct push_parameters parameters = {
        .samples = &bin, .offset = PUSH_NO_OFFSET, .results = wants_results};
    memcpy(parameters.session, session, strnlen(session, sizeof parameters.session - 1));
    push_directly(client, tag, &parameters, width);
}

static void end_sync(struct task *task)
{
    write_progress(task->hosted, task->client, &task->reply);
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
