// A session as the service hosts it: the core's session, its name, and what the daemon knows of it.
//
// `core` belongs to whichever task holds the session (workers/task.h), or to the loop if none does.
// All the rest belongs to the loop.
#pragma once

#include <sys/queue.h>

#include "daemon/core/session/session.h"
#include "daemon/service/state/event.h"
#include "proto/rpc/wire.h"

struct service;
struct client;
struct task;

enum { RECENT_EVENTS = 64, RECENT_PRODUCERS = 32 };

// A source of samples, and how many of them have reached each stage.
struct producer {
    uint64_t accepted, applied, submitted, durable;
    char id[WIRE_PRODUCER_SIZE]; // empty for all clients that gave none
};

// What a session remembers of its batch fits.
struct fit_state {
    struct fit_task *job;   // under way, or NULL
    uint64_t samples;       // at the last scheduled start
    struct writer last;     // one map: how the latest fit ended
    struct writer replaced; // one map: the model that the latest adoption replaced
};

struct hosted_session {
    char name[WIRE_NAME_SIZE];
    struct session *core;
    struct session_facts facts; // as of the last task's end; `names` is not to be used
    struct service *service;
    size_t references, charged;
    bool deleted;
    bool is_searching;    // a search of its own is on a worker
    bool has_stale_lags;  // they are a checkpoint's, so the next samples start a separate run
    uint64_t version;     // rises with every change
    struct error trouble; // has a code if it could not be recovered
    LIST_ENTRY(hosted_session) unavailable_link;

    struct task *holder;
    STAILQ_HEAD(, task) waiting;
    bool is_advancing;
    size_t queries;          // that hold it or are in `waiting`
    uint64_t rests_until_ns; // before the next query

    struct client *writer;
    LIST_ENTRY(hosted_session) claim_link;
    bool writer_wants_results;
    msgpack_sbuffer owed;       // results of the writer's samples that somebody else let through
    struct producer *producers; // the latest first
    size_t producer_count;

    LIST_HEAD(, feed) feeds;
    size_t test_feeds;
    bool is_testing;

    struct hosted_journal {
        int64_t id, last_entry;
        struct store_entry *samples, *results; // the last of each, while more can be added
        size_t snapshot_bytes, tail_bytes;
        double tail_ns; // the cost of replaying it
        uint64_t tail_since_ms;
        bool has_hole, is_snapshotting, is_replaying;
        bool was_stopped; // it comes from a clean stop or a backup, made at `stopped_at`
        struct feed_position stopped_at;
    } journal;

    struct arrivals { // see arrivals.h
        uint64_t received, arrival_ms, gap_ms;
        // If the last sample came before narxd started: when, and how long before `arrival_ms`.
        double stored_arrival_s, earlier_s;
        uint64_t rate_start,
            rate_start_ms; // `received` and the time when `rate` was last worked out
        double rate;
        bool is_expected, is_silent;
        uint64_t held_seq, held_since_ms;
    } arrivals;

    bool is_revisited;
    struct hosted_session *next_revisited;

    struct fit_state *refit; // NULL until its first batch fit

    struct event_list events;
    // Each holds one map.
    struct writer settings; // as opened
    struct writer layout;
    struct writer undone; // what rollbacks took off its counts; empty before the first
    struct writer brief;  // a recent brief status, for when `core` is away
    uint64_t brief_ms;
};

// Has one reference, no core and no service.
struct hosted_session *hosted_new(const char *name);
struct hosted_session *hosted_retain(struct hosted_session *hosted);
void hosted_release(struct hosted_session *hosted);

// A name that is too long cannot get here.
bool hosted_check_name(const char *name, const char *what, struct error *error);
bool hosted_matches(const struct hosted_session *hosted, const char *pattern);

void hosted_set_writer(struct hosted_session *hosted, struct client *client);
// NULL if it is not remembered.
struct producer *hosted_producer(const struct hosted_session *hosted, const char *id);
// Makes it the latest, adding it if need be. NULL if memory ran out.
struct producer *hosted_add_producer(struct hosted_session *hosted, const char *id);
// The same for one whose samples up to `offset` were read from the store.
bool hosted_restore_producer(struct hosted_session *hosted, const char *id, uint64_t offset,
                             struct error *error);

// Adds `results` to the open map, after any that this client is owed as the writer.
void hosted_write_results(struct hosted_session *hosted, const struct client *client,
                          const double *results, size_t count, bool packed, struct writer *reply);

// Keeps a copy of the core's facts, and charges its memory.
void hosted_take_facts(struct hosted_session *hosted, const struct session_facts *facts);
// Has the timers look at it soon, because it holds samples or owes a feed its tests.
void hosted_revisit(struct hosted_session *hosted);
