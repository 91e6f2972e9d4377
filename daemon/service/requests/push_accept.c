#include "daemon/service/requests/push_accept.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/durable/entries.h"
#include "daemon/service/serving/publish.h"
#include "daemon/service/serving/serving.h"
#include "daemon/service/state/arrivals.h"

COUNTER(samples, "Samples accepted")
COUNTER(resent_samples, "Samples skipped because they had been received before")
COUNTER(refused_writers, "Pushes refused because the session had another writer")
COUNTER(refused_pushes, "Pushes refused because their results would be too large")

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

bool push_copy_samples(const struct hosted_session *hosted, const msgpack_object *samples,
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

static bool check_writer(const struct hosted_session *hosted, const struct client *client,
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

bool push_check(const struct request *request, const struct hosted_session *hosted,
                const msgpack_object *samples, size_t width, size_t *count)
{
    if (!check_writer(hosted, request->client, request->error) ||
        !count_samples(hosted, samples, count, request->error))
        return false;
    // A session that was deleted and opened again with other channels must not read rows askew.
    return !width || width == layout_sample_width(&hosted->facts.layout) ||
           refuse_shape(hosted, "samples", request->error);
}

// The writer's is always the latest.
struct producer *push_producer(const struct hosted_session *hosted, const struct client *client)
{
    return hosted->writer == client ? hosted->producers : hosted_producer(hosted, client->producer);
}

void push_count_accepted(struct hosted_session *hosted, size_t count)
{
    hosted->producers->accepted += count;
    samples_counter.value += count;
    if (hosted->arrivals.is_silent)
        publish_event(hosted, "resumed", "samples are arriving again after %.1f s",
                      arrivals_idle_s(hosted));
    arrivals_note(hosted, count);
}

bool push_accept(struct hosted_session *hosted, struct client *client, size_t offset,
                 struct push *pushed, struct error *error)
{
    struct producer *producer = push_producer(hosted, client);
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
        push_count_accepted(hosted, pushed->count);
    return true;
}

void push_take_effect(struct hosted_session *hosted, const struct client *client,
                      const double *samples, size_t count, struct effects *effects)
{
    if (!count)
        return;
    struct producer *producer = push_producer(hosted, client);
    if (producer)
        producer->applied += count;
    journal_samples(hosted, client->producer, producer ? producer->applied : 0, samples, count);
    serving_absorb(hosted, effects);
}

struct push_progress push_progress(const struct hosted_session *hosted, const struct client *client)
{
    const struct producer *producer = push_producer(hosted, client);
    uint64_t applied = producer ? producer->applied : 0;
    return (struct push_progress){hosted->facts.seq, applied,
                                  producer && hosted->service->journal->store ? producer->durable
                                                                              : applied};
}

void push_reply_progress(const struct hosted_session *hosted, const struct client *client,
                         struct writer *reply)
{
    struct push_progress progress = push_progress(hosted, client);
    push_write_progress(reply, &progress);
    if (hosted->journal.has_hole)
        writer_text(reply, "storage", hosted->service->journal->failure.text);
}

void push_reply(struct hosted_session *hosted, const struct client *client,
                const struct push *pushed, const double *results, size_t count,
                struct writer *reply)
{
    push_reply_progress(hosted, client, reply);
    if (pushed->skipped)
        writer_integer(reply, "skipped", (int64_t)pushed->skipped);
    if (!pushed->wants_results)
        hosted->owed.size = 0;
    else
        hosted_write_results(hosted, client, results, count, pushed->packed, reply);
}
