#include "daemon/service/state/hosted.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/service/state/client_state.h"
#include "daemon/service/state/memory.h"
#include "daemon/service/state/service_state.h"

enum { OVERHEAD_BYTES = 16 << 10 };

struct hosted_session *hosted_new(const char *name)
{
    struct hosted_session *hosted = calloc(1, sizeof *hosted);
    if (!hosted)
        return NULL;
    snprintf(hosted->name, sizeof hosted->name, "%s", name);
    hosted->references = hosted->version = 1;
    STAILQ_INIT(&hosted->waiting);
    return hosted;
}

struct hosted_session *hosted_retain(struct hosted_session *hosted)
{
    hosted->references++;
    return hosted;
}

void hosted_release(struct hosted_session *hosted)
{
    if (!hosted || --hosted->references)
        return;
    if (hosted->service)
        service_charge(hosted->service, &hosted->charged, 0);
    session_free(hosted->core);
    if (hosted->refit) {
        writer_free(&hosted->refit->last);
        writer_free(&hosted->refit->replaced);
        free(hosted->refit);
    }
    event_list_clear(&hosted->events);
    writer_free(&hosted->settings);
    writer_free(&hosted->layout);
    writer_free(&hosted->undone);
    writer_free(&hosted->brief);
    msgpack_sbuffer_destroy(&hosted->owed);
    free(hosted->producers);
    free(hosted);
}

bool hosted_check_name(const char *name, const char *what, struct error *error)
{
    bool valid = *name && !strpbrk(name, "*?[\\");
    for (const char *at = name; valid && *at; at++)
        valid = !iscntrl((unsigned char)*at);
    return valid ||
           error_set(error, ERROR_INVALID,
                     "a %s needs a name with no control character and none of * ? [ \\", what);
}

bool hosted_matches(const struct hosted_session *hosted, const char *pattern)
{
    return fnmatch(pattern, hosted->name, 0) == 0;
}

void hosted_take_facts(struct hosted_session *hosted, const struct session_facts *facts)
{
    hosted->facts = *facts;
    hosted->facts.names = NULL;
    service_charge(hosted->service, &hosted->charged, facts->bytes + OVERHEAD_BYTES);
}

void hosted_set_writer(struct hosted_session *hosted, struct client *client)
{
    if (hosted->writer)
        LIST_REMOVE(hosted, claim_link);
    if (client)
        LIST_INSERT_HEAD(&client->claims, hosted, claim_link);
    hosted->writer = client;
    hosted->owed.size = 0;
}

struct producer *hosted_producer(const struct hosted_session *hosted, const char *id)
{
    for (size_t i = 0; i < hosted->producer_count; i++)
        if (strcmp(hosted->producers[i].id, id) == 0)
            return &hosted->producers[i];
    return NULL;
}

struct producer *hosted_add_producer(struct hosted_session *hosted, const char *id)
{
    struct producer *known = hosted_producer(hosted, id);
    if (known && known == hosted->producers)
        return known;
    struct producer latest = known ? *known : (struct producer){0};
    snprintf(latest.id, sizeof latest.id, "%s", id);
    if (!known && hosted->producer_count < RECENT_PRODUCERS) {
        struct producer *more =
            reallocarray(hosted->producers, hosted->producer_count + 1, sizeof *more);
        if (!more)
            return NULL;
        hosted->producers = more;
        hosted->producer_count++;
    }
    size_t before = known ? (size_t)(known - hosted->producers) : hosted->producer_count - 1;
    memmove(hosted->producers + 1, hosted->producers, before * sizeof latest);
    hosted->producers[0] = latest;
    return hosted->producers;
}

bool hosted_restore_producer(struct hosted_session *hosted, const char *id, uint64_t offset,
                             struct error *error)
{
    struct producer *producer = hosted_add_producer(hosted, id);
    if (!producer)
        return error_no_memory(error);
    producer->accepted = producer->applied = producer->submitted = producer->durable = offset;
    return true;
}

void hosted_write_results(struct hosted_session *hosted, const struct client *client,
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

void hosted_revisit(struct hosted_session *hosted)
{
    struct service *service = hosted->service;
    if (hosted->is_revisited || service->stopping)
        return;
    hosted->is_revisited = true;
    hosted->next_revisited = service->revisited;
    service->revisited = hosted_retain(hosted);
}
