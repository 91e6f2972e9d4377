#include "clients/nats/shard.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

void shard_close(struct shard *shard)
{
    for (size_t i = 0; i < shard->count; i++)
        session_free(shard->sessions[i]);
    free(shard->sessions);
    backend_close(&shard->backend);
}

// Of the first session whose name is not before this one.
static size_t place_of(const struct shard *shard, const char *name)
{
    size_t low = 0;
    for (size_t high = shard->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(shard->sessions[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct session *shard_find(const struct shard *shard, const char *name)
{
    size_t place = place_of(shard, name);
    return place < shard->count && strcmp(shard->sessions[place]->name, name) == 0
               ? shard->sessions[place]
               : NULL;
}

void shard_add(struct shard *shard, struct session *session)
{
    if (!session)
        return;
    struct session **sessions = reallocarray(shard->sessions, shard->count + 1, sizeof *sessions);
    backend_require_memory(&shard->backend, sessions);
    if (!sessions) {
        session_free(session);
        return;
    }
    shard->sessions = sessions;
    size_t place = place_of(shard, session->name);
    memmove(sessions + place + 1, sessions + place, (shard->count++ - place) * sizeof *sessions);
    sessions[place] = session;
}

void shard_remove(struct shard *shard, struct session *session)
{
    struct session **place = shard->sessions + place_of(shard, session->name);
    memmove(place, place + 1, (size_t)(shard->sessions + --shard->count - place) * sizeof *place);
    session_free(session);
}

void shard_end_turn(struct shard *shard)
{
    for (; shard->turn; shard->turn = shard->turn->next_in_turn) {
        session_drain(shard->turn);
        shard->turn->is_in_turn = false;
    }
    for (const msgpack_object *event; (event = backend_next_event(&shard->backend));) {
        char name[WIRE_NAME_SIZE];
        snprintf(name, sizeof name, "%.*s", VALUE_TEXT(value_get(event, "session")));
        struct session *session = shard_find(shard, name);
        if (session)
            formatter_take_event(&session->formatter, event);
    }
}

void shard_interrupt(struct shard *shard)
{
    for (size_t i = 0; i < shard->count; i++) {
        session_interrupt(shard->sessions[i]);
        session_drain(shard->sessions[i]);
    }
}

uint64_t shard_due_ms(const struct shard *shard)
{
    uint64_t due_ms = UINT64_MAX;
    for (size_t i = 0; i < shard->count; i++)
        due_ms = MIN(due_ms, session_due_ms(shard->sessions[i]));
    return due_ms;
}
