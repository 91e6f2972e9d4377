#include "daemon/service/recovery/load.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/service/durable/journal.h"
#include "daemon/service/durable/schedule.h"
#include "daemon/service/durable/snapshot.h"
#include "daemon/service/recovery/catch_up.h"
#include "daemon/service/state/arrivals.h"
#include "daemon/service/state/registry.h"
#include "daemon/service/state/unavailable.h"
#include "daemon/store/reader.h"

enum { MOST_THREADS = 16 };

struct stored {
    int64_t id, snapshot;
    uint64_t unread; // the sum of the ids after its snapshot, as found without the index
    bool must_replay, was_renamed;
    struct hosted_session *hosted; // its `trouble` says why it could not be loaded
    const struct session_limits *limits;
};

struct recovery {
    const char *directory;
    struct session_limits limits;
    struct stored *sessions; // in order of id, and later of the cost of replaying
    size_t count;
    msgpack_sbuffer list;
    struct error *error;
    atomic_size_t next;
    atomic_bool failed;
};

static enum visit note_session(void *context, const struct store_entry *entry)
{
    struct recovery *recovery = context;
    struct hosted_session *hosted = hosted_new(entry->label);
    struct stored *sessions =
        buffer_resize(&recovery->list, (recovery->count + 1) * sizeof *sessions);
    if (sessions)
        recovery->sessions = sessions;
    if (!hosted || !sessions) {
        hosted_release(hosted);
        error_record(recovery->error, ERROR_MEMORY, NULL, "out of memory");
        return VISIT_FAILED;
    }
    hosted->journal.id = entry->session;
    sessions[recovery->count++] =
        (struct stored){entry->session, .hosted = hosted, .limits = &recovery->limits};
    return VISIT_NEXT;
}

static int compare_ids(const void *one, const void *other)
{
    int64_t a = *(const int64_t *)one, b = *(const int64_t *)other;
    return (a > b) - (a < b);
}

static enum visit count_entry(void *context, const struct store_entry *entry)
{
    struct recovery *recovery = context;
    struct stored *stored = bsearch(&entry->session, recovery->sessions, recovery->count,
                                    sizeof *recovery->sessions, compare_ids);
    if (stored)
        stored->unread += entry->offset;
    return VISIT_NEXT;
}

static bool load_snapshot(struct stored *stored, const struct store_entry *entry)
{
    struct hosted_session *hosted = stored->hosted;
    // Only this copy of the name has a checksum.
    stored->was_renamed = strcmp(hosted->name, entry->label) != 0;
    snprintf(hosted->name, sizeof hosted->name, "%s", entry->label);
    stored->snapshot = entry->id;
    hosted->journal.snapshot_bytes = entry->data.size;
    return snapshot_restore(hosted, entry->data.data, entry->data.size, stored->limits,
                            &hosted->trouble);
}

static void load_event(struct hosted_session *hosted, const struct store_entry *entry)
{
    struct event *event = event_decode(&entry->data);
    if (!event || event_list_has(&hosted->events, event)) {
        free(event);
        return;
    }
    hosted->arrivals.is_silent |= strcmp(event->kind, "silent") == 0;
    event_list_add(&hosted->events, event, RECENT_EVENTS);
}

// Takes from an entry all that needs no replay.
static bool load_tail_entry(struct stored *stored, const struct store_entry *entry)
{
    struct hosted_session *hosted = stored->hosted;
    stored->unread -= (uint64_t)entry->id;
    stored->must_replay |= entry->kind <= ENTRY_COMMAND;
    hosted->journal.last_entry = entry->id;
    hosted->journal.tail_bytes += entry->data.size + 1;
    if (entry->kind == ENTRY_EVENT)
        load_event(hosted, entry);
    if (entry->kind == ENTRY_RELEASE)
        hosted->arrivals.is_expected = false;
    if (entry->kind != ENTRY_SAMPLES)
        return true;
    size_t count = entry->data.size / (layout_sample_width(&hosted->facts.layout) * sizeof(double));
    hosted->journal.tail_ns += (double)count * hosted->facts.sample_ns;
    hosted->arrivals.is_expected = true;
    hosted->arrivals.is_silent = hosted->has_stale_lags = false;
    hosted->arrivals.stored_arrival_s = entry->time;
    return hosted_restore_producer(hosted, entry->label, entry->offset, &hosted->trouble);
}

static enum visit load_entry(void *context, const struct store_entry *entry)
{
    struct stored *stored = context;
    if (!stored->snapshot && !entry_is_snapshot(entry->kind))
        return VISIT_STOP;
    return (stored->snapshot ? load_tail_entry : load_snapshot)(stored, entry) ? VISIT_NEXT
                                                                               : VISIT_FAILED;
}

static void load(struct stored *stored, struct database *reader)
{
    struct error *ignored = reader->error;
    struct hosted_session *hosted = stored->hosted;
    reader->error = &hosted->trouble;
    if (reader_latest(reader, stored->id, load_entry, stored) &&
        (!stored->snapshot || stored->unread))
        database_entry_damaged(reader, "entries are missing");
    // Damage among the results is for their readers to hear of.
    reader->error = ignored;
    if (stored->must_replay || hosted->trouble.code)
        reader_next_seq(reader, stored->id, &hosted->facts.seq);
}

static void *load_some(void *context)
{
    struct recovery *recovery = context;
    struct error error;
    struct database reader;
    if (!database_open(&reader, recovery->directory, DATABASE_READ, &error) &&
        !atomic_exchange(&recovery->failed, true))
        *recovery->error = error;
    for (size_t i; !recovery->failed && (i = recovery->next++) < recovery->count;)
        load(&recovery->sessions[i], &reader);
    database_close(&reader);
    return NULL;
}

static void load_all(struct recovery *recovery)
{
    pthread_t threads[MOST_THREADS];
    size_t helpers = 0, most = MIN(MIN(uv_available_parallelism(), MOST_THREADS), recovery->count);
    while (helpers + 1 < most && pthread_create(&threads[helpers], NULL, load_some, recovery) == 0)
        helpers++;
    load_some(recovery);
    while (helpers)
        pthread_join(threads[--helpers], NULL);
}

static bool admit(struct service *service, const struct stored *stored, struct error *error)
{
    struct hosted_session *hosted = stored->hosted;
    uint64_t seq = hosted->facts.seq;
    if (hosted->trouble.code)
        return unavailable_add(service, hosted, error);
    if (!registry_add(service, hosted, error))
        return false;
    hosted_retain(hosted)->facts.seq = seq;
    const struct event *last = hosted->events.last;
    hosted->journal.tail_since_ms = uv_now(service->loop);
    hosted->journal.was_stopped = store_was_stopped(service->journal->store);
    hosted->journal.stopped_at =
        last && last->seq == seq ? event_after(last) : (struct feed_position){seq};
    arrivals_restore(hosted);
    if (stored->must_replay && !catch_up_add(hosted, stored->snapshot, error))
        return false;
    if (stored->was_renamed) {
        log_error("the stored name of %s was damaged, and is put right", hosted->name);
        schedule_snapshot(hosted);
    }
    return true;
}

static int compare_costs(const void *one, const void *other)
{
    double a = ((const struct stored *)one)->hosted->journal.tail_ns;
    double b = ((const struct stored *)other)->hosted->journal.tail_ns;
    return (a > b) - (a < b);
}

bool load_sessions(struct service *service, struct error *error)
{
    struct recovery recovery = {service->journal->directory, config_session_limits(service->config),
                                .error = error};
    struct database reader;
    recovery.failed = !database_open(&reader, recovery.directory, DATABASE_READ, error) ||
                      !reader_sessions(&reader, note_session, &recovery) ||
                      !reader_tails(&reader, count_entry, &recovery);
    database_close(&reader);
    if (!recovery.failed && recovery.count) {
        load_all(&recovery);
        qsort(recovery.sessions, recovery.count, sizeof *recovery.sessions, compare_costs);
    }
    uv_update_time(service->loop);
    for (size_t i = 0; i < recovery.count; i++) {
        recovery.failed = recovery.failed || !admit(service, &recovery.sessions[i], error);
        hosted_release(recovery.sessions[i].hosted);
    }
    msgpack_sbuffer_destroy(&recovery.list);
    catch_up_start(service);
    return !recovery.failed;
}
