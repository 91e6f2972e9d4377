#include "clients/nats/membership.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/bridge/log.h"
#include "clients/bridge/program.h"
#include "clients/nats/balance.h"
#include "clients/nats/worker.h"
#include "proto/base/now.h"

// A newcomer listens for a few beats before it takes anything. One whose daemon has failed backs
// off.
enum { POLL_MS = 20, LISTENING_BEATS = 3, BACK_OFF_BEATS = BEATS_A_LEASE, SHUTDOWN_MS = 30000 };
// A shard's load is the time that it takes, smoothed, and a little for being there and for each
// session's memory.
static const double SMOOTHING_S = 20, SHARD_LOAD = 2e-4, SESSION_LOAD = 1e-3;

struct owned_shard {
    struct worker *worker; // or NULL
    double busy;           // in cores
    uint64_t busy_us;      // as last counted
    int64_t daemon_ns;     // its CPU time, as last seen
    size_t stalled_beats;
};

struct membership {
    struct bus *bus;
    struct roster *roster;
    natsSubscription *heartbeats;
    struct member self; // as last sent
    struct owned_shard owned[SHARD_LIMIT];
    size_t held;
    uint64_t beat_ms, aged_ms, measured_ms, stop_ms;
    size_t idle_beats; // left before it takes shards
    struct writer message;
    struct error failure;
};

static void send_heartbeat(struct membership *membership)
{
    membership->self.beat++;
    writer_clear(&membership->message);
    member_write(&membership->self, NULL, &membership->message);
    if (!membership->message.failed && bus_is_connected(membership->bus))
        natsConnection_Publish(
            membership->bus->connection, bus_subject(membership->bus, "members").text,
            membership->message.buffer.data, (int)membership->message.buffer.size);
}

// A replay is no part of the load.
static void measure_loads(struct membership *membership)
{
    uint64_t now_ms = now_steady_ms();
    double span_s = (double)MAX(now_ms - membership->measured_ms, 1) / 1000;
    membership->measured_ms = now_ms;
    for (size_t i = 0; i < membership->bus->shard_count; i++) {
        struct owned_shard *owned = &membership->owned[i];
        if (!owned->worker)
            continue;
        uint64_t busy_us = owned->worker->busy_us;
        double busy = (double)(busy_us - owned->busy_us) / 1e6 / span_s;
        owned->busy_us = busy_us;
        struct holding *holding = &membership->self.holdings[i];
        if (!holding->is_settled)
            continue;
        owned->busy += (busy - owned->busy) * -expm1(-span_s / SMOOTHING_S);
        holding->load = owned->busy + SHARD_LOAD + SESSION_LOAD * (double)holding->sessions;
    }
}

// A daemon that owes an answer and has not run at all for a lease is stopped or stuck. How long the
// answer takes would be no sign, since a large model can rightly take minutes.
static void end_stalled_daemon(struct owned_shard *owned)
{
    pid_t daemon = owned->worker->awaited;
    clockid_t clock;
    int64_t used_ns = daemon && !clock_getcpuclockid(daemon, &clock) ? now_ns(clock) : 0;
    owned->stalled_beats = used_ns && used_ns == owned->daemon_ns ? owned->stalled_beats + 1 : 0;
    owned->daemon_ns = used_ns;
    if (owned->stalled_beats < BEATS_A_LEASE)
        return;
    log_message(NULL, "the daemon of shard %zu has stalled; ending it", owned->worker->shard);
    kill(daemon, SIGKILL);
}

static void release_shard(struct membership *membership, size_t shard)
{
    struct worker *worker = membership->owned[shard].worker;
    enum error_code code = worker->error.code;
    pthread_join(worker->thread, NULL);
    if (code == ERROR_INVALID)
        membership->failure = worker->error;
    else if (code)
        log_message(NULL, "dropped shard %zu: %s", shard, worker->error.text);
    else if (worker->sessions)
        log_message(NULL, "handed over shard %zu", shard);
    if (code && code != ERROR_BUSY && code != ERROR_CANCELLED)
        membership->idle_beats = BACK_OFF_BEATS;
    free(worker);
    membership->owned[shard] = (struct owned_shard){0};
    membership->self.holdings[shard] = (struct holding){0};
    membership->held--;
}

// Tells a worker whether to stop, and copies its state. True if a heartbeat is due at once.
static bool sync_with_worker(struct membership *membership, size_t shard)
{
    struct owned_shard *owned = &membership->owned[shard];
    struct worker *worker = owned->worker;
    struct holding *holding = &membership->self.holdings[shard], before = *holding;
    if (worker->has_ended) {
        release_shard(membership, shard);
        return true;
    }
    const struct member *owner = roster_owner(membership->roster, shard);
    bool cannot_hand_over =
        membership->stop_ms && (!worker->is_serving || !bus_is_connected(membership->bus) ||
                                now_steady_ms() > membership->stop_ms + SHUTDOWN_MS);
    if (cannot_hand_over || (owner && owner->holdings[shard].lease > worker->lease))
        worker->is_abandoned = true;
    if (membership->stop_ms)
        worker->is_leaving = true;
    holding->lease = worker->lease;
    holding->is_settled = worker->is_serving && !worker->is_leaving;
    holding->sessions = worker->sessions;
    if (holding->is_settled && !before.is_settled) {
        owned->busy_us = worker->busy_us;
        owned->busy =
            fmax(holding->load - SHARD_LOAD - SESSION_LOAD * (double)holding->sessions, 0);
    }
    return !holding->lease != !before.lease || holding->is_settled != before.is_settled;
}

static void take(struct membership *membership, size_t shard)
{
    const struct holding *last = &membership->roster->last_heard[shard];
    struct worker *worker = malloc(sizeof *worker);
    if (worker)
        *worker = (struct worker){membership->bus, shard, membership->self.arithmetic, last->lease};
    if (!(worker ? worker_start(worker, &membership->failure)
                 : error_no_memory(&membership->failure))) {
        free(worker);
        return;
    }
    membership->held++;
    membership->owned[shard].worker = worker;
    membership->self.holdings[shard] = (struct holding){true, .load = fmax(last->load, SHARD_LOAD)};
}

// Only on a roster that shows this member as it is, which is then the roster that the others have.
static bool make_move(struct membership *membership)
{
    const struct member *self = roster_find(membership->roster, membership->self.id);
    if (!self || self->beat != membership->self.beat || !self->is_taking)
        return false;
    struct move move = balance_plan(membership->roster, self);
    if (move.kind == MOVE_TAKE)
        take(membership, move.shard);
    if (move.kind == MOVE_GIVE) {
        membership->owned[move.shard].worker->is_leaving = true;
        membership->self.holdings[move.shard].is_settled = false;
    }
    return move.kind;
}

static void read_heartbeats(struct membership *membership)
{
    natsMsg *message;
    natsStatus status;
    int wait_ms = POLL_MS;
    for (; !(status = natsSubscription_NextMsg(&message, membership->heartbeats, wait_ms));
         wait_ms = 0) {
        const struct member *member = roster_take_heartbeat(
            membership->roster, natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message));
        natsMsg_Destroy(message);
        if (!member || strcmp(member->id, membership->self.id) != 0 ||
            now_steady_ms() < membership->aged_ms + membership->beat_ms * 7 / 8)
            continue;
        membership->aged_ms = now_steady_ms();
        membership->idle_beats -= membership->idle_beats > 0;
        roster_age(membership->roster);
    }
    if (status == NATS_TIMEOUT || status == NATS_SLOW_CONSUMER)
        return;
    const char *cause = NULL;
    natsConnection_GetLastError(membership->bus->connection, &cause);
    error_record(&membership->failure, ERROR_IO, NULL, "NATS has closed the connection: %s",
                 cause && *cause ? cause : natsStatus_GetText(status));
    nats_Sleep(POLL_MS);
}

static void take_step(struct membership *membership)
{
    read_heartbeats(membership);
    if (!membership->stop_ms && (program_is_stopping || membership->failure.code))
        membership->stop_ms = now_steady_ms();
    bool has_news = false;
    for (size_t i = 0; i < membership->bus->shard_count; i++)
        has_news |= membership->owned[i].worker && sync_with_worker(membership, i);
    bool is_taking = !membership->stop_ms && !membership->idle_beats;
    has_news |= is_taking != membership->self.is_taking;
    membership->self.is_taking = is_taking;
    has_news = has_news || make_move(membership);
    bool is_time = now_steady_ms() >= membership->measured_ms + membership->beat_ms;
    if (is_time)
        measure_loads(membership);
    for (size_t i = 0; is_time && i < membership->bus->shard_count; i++)
        if (membership->owned[i].worker)
            end_stalled_daemon(&membership->owned[i]);
    if (has_news || is_time)
        send_heartbeat(membership);
}

bool membership_run(struct bus *bus, struct roster *roster, const char *arithmetic,
                    struct error *error)
{
    struct membership membership = {bus, roster, .idle_beats = LISTENING_BEATS,
                                    .beat_ms =
                                        (uint64_t)(bus->settings->lease_s * 1000 / BEATS_A_LEASE)};
    snprintf(membership.self.name, sizeof membership.self.name, "%s", bus->settings->member);
    snprintf(membership.self.arithmetic, sizeof membership.self.arithmetic, "%s", arithmetic);
    if (!token_make(membership.self.id, error))
        return false;
    natsStatus status = natsConnection_SubscribeSync(&membership.heartbeats, bus->connection,
                                                     bus_subject(bus, "members").text);
    if (status)
        return error_set(error, ERROR_IO, "cannot subscribe: %s", bus_cause(status));
    while (!membership.stop_ms || membership.held)
        take_step(&membership);
    membership.self.is_gone = true;
    send_heartbeat(&membership);
    bus_unsubscribe(bus, membership.heartbeats);
    writer_free(&membership.message);
    *error = membership.failure;
    return !error->code;
}
