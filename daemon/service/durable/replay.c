#include "daemon/service/durable/replay.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <systemd/sd-daemon.h>

#include "daemon/service/clock.h"
#include "daemon/service/durable/snapshot.h"

enum { SAMPLES_AT_ONCE = 1024, MOST_THREADS = 16 };

void replay_free(struct replay *replay)
{
    yield_free(&replay->yield);
    msgpack_sbuffer_destroy(&replay->samples);
}

// Its events are dropped: those that were delivered are in the journal.
static enum visit absorb(struct replay *replay, const struct store_record *record)
{
    replay->hosted->facts = replay->yield.facts;
    return !replay->take_results || replay->take_results(replay, record) ? VISIT_NEXT
                                                                         : VISIT_FAILED;
}

static enum visit restore_event(struct replay *replay, const struct store_record *record)
{
    struct event *event = event_decode(&record->data);
    if (event && !event_list_has(&replay->hosted->events, event))
        event_list_add(&replay->hosted->events, event, RECENT_EVENTS);
    else
        free(event);
    return VISIT_NEXT;
}

static enum visit replay_samples(struct replay *replay, const struct store_record *record)
{
    struct hosted *hosted = replay->hosted;
    struct error *error = replay->error;
    size_t row_bytes = layout_sample_width(&hosted->facts.layout) * sizeof(double);
    size_t count = record->data.size / row_bytes;
    double *aligned = buffer_resize(&replay->samples, SAMPLES_AT_ONCE * row_bytes);
    if (!(aligned || error_no_memory(error)) ||
        !hosted_restore_producer(hosted, record->label, record->offset, error))
        return VISIT_FAILED;
    hosted->journal.tail_ns += (double)count * hosted->facts.sample_ns;
    enum visit next = VISIT_NEXT;
    for (size_t done = 0, some; next == VISIT_NEXT && done < count; done += some) {
        some = MIN(count - done, SAMPLES_AT_ONCE);
        if (!yield_prepare(&replay->yield, &hosted->facts, some, error))
            return VISIT_FAILED;
        memcpy(aligned, record->data.data + done * row_bytes, some * row_bytes);
        yield_push(&replay->yield, hosted->core, aligned, some);
        next = absorb(replay, record);
    }
    return next;
}

static enum visit replay_command(struct replay *replay, const struct store_record *record)
{
    struct error *error = replay->error;
    const struct session_verb *verb = command_find(record->label, strlen(record->label));
    if (!verb) {
        error_record(error, ERROR_STORAGE, NULL,
                     "its journal holds the command %s, from a newer narxd; upgrade this one",
                     record->label);
        return VISIT_FAILED;
    }
    msgpack_zone *zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    const msgpack_object *parameters =
        wire_decode(record->data.data, record->data.size, SIZE_MAX, zone, error);
    struct writer reply = {0};
    writer_map(&reply, NULL);
    bool ran = parameters && yield_prepare(&replay->yield, &replay->hosted->facts, 0, error) &&
               yield_command(&replay->yield, replay->hosted->core, verb, parameters, &reply, error);
    writer_free(&reply);
    msgpack_zone_free(zone);
    return ran ? absorb(replay, record) : VISIT_FAILED;
}

enum visit replay_record(void *context, const struct store_record *record)
{
    struct replay *replay = context;
    struct hosted *hosted = replay->hosted;
    if (record_is_snapshot(record->kind)) {
        hosted->journal.snapshot_bytes = record->data.size;
        return snapshot_restore(hosted, record->data.data, record->data.size, &replay->limits,
                                replay->error)
                   ? VISIT_NEXT
                   : VISIT_FAILED;
    }
    if (!hosted->core) {
        error_record(replay->error, ERROR_STORAGE, NULL, "its snapshot is missing");
        return VISIT_FAILED;
    }
    hosted->journal.tail_bytes += record->data.size + 1;
    if (record->kind == RECORD_EVENT)
        return restore_event(replay, record);
    return (record->kind == RECORD_SAMPLES ? replay_samples : replay_command)(replay, record);
}

struct recovery {
    const char *directory;
    struct session_limits limits;
    struct hosted **sessions;
    size_t count;
    msgpack_sbuffer list;
    struct error *error;
    atomic_size_t next;
    atomic_bool failed;
};

static enum visit note_session(void *context, const struct store_record *record)
{
    struct recovery *recovery = context;
    struct hosted *hosted = hosted_new(record->label);
    struct hosted **sessions =
        buffer_resize(&recovery->list, (recovery->count + 1) * sizeof(struct hosted *));
    if (sessions)
        recovery->sessions = sessions;
    if (!hosted || !sessions) {
        hosted_release(hosted);
        error_record(recovery->error, ERROR_MEMORY, NULL, "out of memory");
        return VISIT_FAILED;
    }
    hosted->journal.id = record->session;
    sessions[recovery->count++] = hosted;
    return VISIT_NEXT;
}

static void *recover_some(void *context)
{
    struct recovery *recovery = context;
    struct error error;
    struct database reader;
    struct replay replay = {.limits = recovery->limits, .error = &error};
    bool recovered = database_open(&reader, recovery->directory, DATABASE_READ, &error);
    for (size_t i; recovered && !recovery->failed && (i = recovery->next++) < recovery->count;) {
        struct hosted *hosted = replay.hosted = recovery->sessions[i];
        recovered = (reader_latest(&reader, hosted->journal.id, replay_record, &replay) &&
                     (hosted->core || database_damaged(&reader, "a snapshot is missing"))) ||
                    error_within(&error, "cannot recover the session %s", hosted->name);
        if (hosted->journal.tail_bytes)
            sd_notify(0, "EXTEND_TIMEOUT_USEC=120000000");
    }
    if (!recovered && !atomic_exchange(&recovery->failed, true))
        *recovery->error = error;
    replay_free(&replay);
    database_close(&reader);
    return NULL;
}

bool replay_recover(struct service *service, struct error *error)
{
    struct recovery recovery = {service->journal.directory, service_session_limits(service->config),
                                .error = error};
    struct database reader;
    recovery.failed = !database_open(&reader, recovery.directory, DATABASE_READ, error) ||
                      !reader_sessions(&reader, note_session, &recovery);
    database_close(&reader);
    pthread_t threads[MOST_THREADS];
    size_t helpers = 0, most = MIN(MIN(uv_available_parallelism(), MOST_THREADS), recovery.count);
    while (helpers + 1 < most &&
           pthread_create(&threads[helpers], NULL, recover_some, &recovery) == 0)
        helpers++;
    if (most)
        recover_some(&recovery);
    while (helpers)
        pthread_join(threads[--helpers], NULL);
    uv_update_time(service->loop);
    for (size_t i = 0; i < recovery.count; i++) {
        struct hosted *hosted = recovery.sessions[i];
        const struct event *last = hosted->events.last;
        hosted->journal.tail_since_ms = uv_now(service->loop);
        hosted->journal.was_stopped = store_was_stopped(service->journal.store);
        hosted->journal.stopped_at = last && last->seq == hosted->facts.seq
                                         ? event_after(last)
                                         : (struct feed_position){hosted->facts.seq};
        if (recovery.failed || !hosted_add(service, hosted, error)) {
            recovery.failed = true;
            hosted_release(hosted);
        } else if (hosted->facts.held) {
            clock_watch(hosted);
        }
    }
    msgpack_sbuffer_destroy(&recovery.list);
    return !recovery.failed;
}
