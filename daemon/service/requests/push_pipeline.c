#include "daemon/service/requests/push_pipeline.h"

#include <string.h>

#include "daemon/service/durable/journal.h"
#include "daemon/service/durable/schedule.h"
#include "daemon/service/requests/push.h"
#include "daemon/service/requests/push_accept.h"

enum { MOST_PUSHES = 128, MOST_NUMBERS = 2048 };

struct run {
    struct hosted_session *hosted;
    size_t width, count;
    uint64_t tags[MOST_PUSHES];
    double samples[MOST_NUMBERS];
};

static uint64_t tag_of(const struct push_message *message)
{
    return message->wants_reply ? message->id : CLIENT_NO_REPLY;
}

// Only what is sure to be accepted, and is answered with nothing but its progress.
static bool join(struct run *run, const struct push_message *message)
{
    const struct hosted_session *hosted = run->hosted;
    const struct push_parameters *parameters = &message->parameters;
    const struct producer *producer = hosted->producers;
    size_t bytes = run->width * sizeof(double), count = run->count + 1;
    if (count > MOST_PUSHES || count * run->width > MOST_NUMBERS ||
        session_push_ns(&hosted->facts, count) > TASK_CHEAP_NS || parameters->results ||
        message->samples.via.bin.size != bytes || strcmp(parameters->session, hosted->name) != 0)
        return false;
    if (parameters->offset != PUSH_NO_OFFSET &&
        (!*producer->id || parameters->offset != producer->accepted + run->count))
        return false;
    memcpy(run->samples + run->count * run->width, message->samples.via.bin.ptr, bytes);
    run->tags[run->count++] = tag_of(message);
    return true;
}

static bool apply(const struct run *run, struct client *client)
{
    struct hosted_session *hosted = run->hosted;
    struct service *service = client->service;
    struct effects *effects = &service->effects;
    struct push_progress before = push_progress(hosted, client);
    size_t results[MOST_PUSHES];
    if (!effects_prepare(effects, &hosted->facts, run->count, &(struct error){0}))
        return false;
    client_spend(client, (double)run->count * hosted->facts.sample_ns);
    push_count_accepted(hosted, run->count);
    for (size_t i = 0; i < run->count; i++) {
        session_push(hosted->core, run->samples + i * run->width, 1, &effects->sink);
        results[i] = effects->sink.count;
    }
    effects->facts = session_facts(hosted->core);
    push_take_effect(hosted, client, run->samples, run->count, effects);
    request_count(run->count);
    service->batched_pushes += service->batched_session ? run->count - 1 : 0;
    for (size_t i = 0; i < run->count; i++) {
        struct push_progress progress = {before.seq + results[i], before.offset + i + 1};
        progress.durable = service->journal->store ? before.durable : progress.offset;
        uint8_t reply[PUSH_REPLY_SIZE];
        if (run->tags[i] != CLIENT_NO_REPLY)
            client->callbacks->reply(client->context, run->tags[i], NULL, reply,
                                     push_encode_reply(reply, &progress));
    }
    client_wake(client);
    schedule_consider(hosted);
    return true;
}

// Returns how many bytes the run took.
static size_t push_run(struct client *client, struct hosted_session *hosted, const char *bytes,
                       size_t size)
{
    struct run run;
    struct push_message message;
    size_t used = 0;
    run.hosted = hosted;
    run.width = layout_sample_width(&hosted->facts.layout);
    run.count = 0;
    for (size_t length;
         (length = push_read(bytes + used, size - used, &message)) && join(&run, &message);)
        used += length;
    return run.count && apply(&run, client) ? used : 0;
}

size_t push_pipeline(struct client *client, const char *bytes, size_t size)
{
    struct push_message message;
    size_t used = push_read(bytes, size, &message);
    if (!used)
        return 0;
    struct hosted_session *hosted = push_directly(client, tag_of(&message), &message.parameters, 0);
    if (used == size || !hosted || hosted->holder || hosted->journal.has_hole ||
        hosted->has_stale_lags)
        return used;
    return used + push_run(client, hosted, bytes + used, size - used);
}
