#include "clients/nats/membership.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/bridge/program.h"
#include "clients/bridge/report.h"
#include "clients/nats/balance.h"
#include "clients/nats/holder.h"
#include "proto/base/now.h"

// A newcomer listens for a few beats before it takes anything. One whose daemon has failed rests.
enum { POLL_MS = 20, LISTENING_BEATS = 3, RESTING_BEATS = BEATS_A_LEASE, FAREWELL_MS = 30000 };
// A shard's load is the time that it takes, smoothed, and a little for being there and for each
// session's memory.
static const double SMOOTHING_S = 20, SHARD_LOAD = 2e-4, SESSION_LOAD = 1e-3;

struct tenure {
    struct holder *holder; // or NULL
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
    struct tenure tenures[SHARD_LIMIT];
    size_t held;
    uint64_t beat_ms, aged_ms, measured_ms, stop_ms;
    size_t idle_beats; // left before it takes shards
    struct writer message;
    struct error failure;
};

static void send_heartbeat(struct membership *it)
{
    it->self.beat++;
    writer_clear(&it->message);
    member_write(&it->self, NULL, &it->message);
    if (!it->message.failed && bus_is_connected(it->bus))
        natsConnection_Publish(it->bus->connection, bus_subject(it->bus, "members").text,
                               it->message.buffer.data, (int)it->message.buffer.size);
}

// A replay is no part of the load.
static void measure_loads(struct membership *it)
{
    uint64_t now_ms = now_steady_ms();
    double span_s = (double)MAX(now_ms - it->measured_ms, 1) / 1000;
    it->measured_ms = now_ms;
    for (size_t i = 0; i < it->bus->shard_count; i++) {
        struct tenure *tenure = &it->tenures[i];
        if (!tenure->holder)
            continue;
        uint64_t busy_us = tenure->holder->busy_us;
        double busy = (double)(busy_us - tenure->busy_us) / 1e6 / span_s;
        tenure->busy_us = busy_us;
        struct holding *holding = &it->self.holdings[i];
        if (!holding->is_settled)
            continue;
        tenure->busy += (busy - tenure->busy) * -expm1(-span_s / SMOOTHING_S);
        holding->load = tenure->busy + SHARD_LOAD + SESSION_LOAD * (double)holding->sessions;
    }
}

// A daemon that owes an answer and has not run at all for a lease is stopped or stuck. How long the
// answer takes would be no sign, since a large model can rightly take minutes.
static void end_stalled_daemon(struct tenure *tenure)
{
    pid_t daemon = tenure->holder->awaited;
    clockid_t clock;
    int64_t used_ns = daemon && !clock_getcpuclockid(daemon, &clock) ? now_ns(clock) : 0;
    tenure->stalled_beats = used_ns && used_ns == tenure->daemon_ns ? tenure->stalled_beats + 1 : 0;
    tenure->daemon_ns = used_ns;
    if (tenure->stalled_beats < BEATS_A_LEASE)
        return;
    report(NULL, "the daemon of shard %zu has stalled; ending it", tenure->holder->shard);
    kill(daemon, SIGKILL);
}

static void end_tenure(struct membership *it, size_t shard)
{
    struct holder *holder = it->tenures[shard].holder;
    enum error_code code = holder->error.code;
    pthread_join(holder->thread, NULL);
    if (code == ERROR_INVALID)
        it->failure = holder->error;
    else if (code)
        report(NULL, "dropped shard %zu: %s", shard, holder->error.text);
    else if (holder->sessions)
        report(NULL, "handed over shard %zu", shard);
    if (code && code != ERROR_BUSY && code != ERROR_CANCELLED)
        it->idle_beats = RESTING_BEATS;
    free(holder);
    it->tenures[shard] = (struct tenure){0};
    it->self.holdings[shard] = (struct holding){0};
    it->held--;
}

// Passes orders on to a holder, and takes its reports. True if the others should hear at once.
static bool attend(struct membership *it, size_t shard)
{
    struct tenure *tenure = &it->tenures[shard];
    struct holder *holder = tenure->holder;
    struct holding *holding = &it->self.holdings[shard], before = *holding;
    if (holder->has_ended) {
        end_tenure(it, shard);
        return true;
    }
    const struct member *rival = roster_holder(it->roster, shard);
    bool is_hopeless = it->stop_ms && (!holder->is_serving || !bus_is_connected(it->bus) ||
                                       now_steady_ms() > it->stop_ms + FAREWELL_MS);
    if (is_hopeless || (rival && rival->holdings[shard].lease > holder->lease))
        holder->is_abandoned = true;
    if (it->stop_ms)
        holder->is_leaving = true;
    holding->lease = holder->lease;
    holding->is_settled = holder->is_serving && !holder->is_leaving;
    holding->sessions = holder->sessions;
    if (holding->is_settled && !before.is_settled) {
        tenure->busy_us = holder->busy_us;
        tenure->busy =
            fmax(holding->load - SHARD_LOAD - SESSION_LOAD * (double)holding->sessions, 0);
    }
    return !holding->lease != !before.lease || holding->is_settled != before.is_settled;
}

static void take(struct membership *it, size_t shard)
{
    const struct holding *last = &it->roster->last_heard[shard];
    struct holder *holder = malloc(sizeof *holder);
    if (holder)
        *holder = (struct holder){it->bus, shard, it->self.arithmetic, last->lease};
    if (!(holder ? holder_start(holder, &it->failure) : error_no_memory(&it->failure))) {
        free(holder);
        return;
    }
    it->held++;
    it->tenures[shard].holder = holder;
    it->self.holdings[shard] = (struct holding){true, .load = fmax(last->load, SHARD_LOAD)};
}

// Only on a roster that shows this member as it is, which is then the roster that the others have.
static bool make_move(struct membership *it)
{
    const struct member *self = roster_find(it->roster, it->self.id);
    if (!self || self->beat != it->self.beat || !self->is_taking)
        return false;
    struct move move = balance_plan(it->roster, self);
    if (move.kind == MOVE_TAKE)
        take(it, move.shard);
    if (move.kind == MOVE_GIVE) {
        it->tenures[move.shard].holder->is_leaving = true;
        it->self.holdings[move.shard].is_settled = false;
    }
    return move.kind;
}

static void listen_awhile(struct membership *it)
{
    natsMsg *message;
    natsStatus status;
    int wait_ms = POLL_MS;
    for (; !(status = natsSubscription_NextMsg(&message, it->heartbeats, wait_ms)); wait_ms = 0) {
        const struct member *member = roster_hear(it->roster, natsMsg_GetData(message),
                                                  (size_t)natsMsg_GetDataLength(message));
        natsMsg_Destroy(message);
        if (!member || strcmp(member->id, it->self.id) != 0 ||
            now_steady_ms() < it->aged_ms + it->beat_ms * 7 / 8)
            continue;
        it->aged_ms = now_steady_ms();
        it->idle_beats -= it->idle_beats > 0;
        roster_age(it->roster);
    }
    if (status == NATS_TIMEOUT || status == NATS_SLOW_CONSUMER)
        return;
    const char *cause = NULL;
    natsConnection_GetLastError(it->bus->connection, &cause);
    error_record(&it->failure, ERROR_IO, NULL, "NATS has closed the connection: %s",
                 cause && *cause ? cause : natsStatus_GetText(status));
    nats_Sleep(POLL_MS);
}

static void take_step(struct membership *it)
{
    listen_awhile(it);
    if (!it->stop_ms && (program_is_stopping || it->failure.code))
        it->stop_ms = now_steady_ms();
    bool has_news = false;
    for (size_t i = 0; i < it->bus->shard_count; i++)
        has_news |= it->tenures[i].holder && attend(it, i);
    bool is_taking = !it->stop_ms && !it->idle_beats;
    has_news |= is_taking != it->self.is_taking;
    it->self.is_taking = is_taking;
    has_news = has_news || make_move(it);
    bool is_time = now_steady_ms() >= it->measured_ms + it->beat_ms;
    if (is_time)
        measure_loads(it);
    for (size_t i = 0; is_time && i < it->bus->shard_count; i++)
        if (it->tenures[i].holder)
            end_stalled_daemon(&it->tenures[i]);
    if (has_news || is_time)
        send_heartbeat(it);
}

bool membership_run(struct bus *bus, struct roster *roster, const char *arithmetic,
                    struct error *error)
{
    struct membership it = {bus, roster, .idle_beats = LISTENING_BEATS,
                            .beat_ms = (uint64_t)(bus->settings->lease_s * 1000 / BEATS_A_LEASE)};
    snprintf(it.self.name, sizeof it.self.name, "%s", bus->settings->member);
    snprintf(it.self.arithmetic, sizeof it.self.arithmetic, "%s", arithmetic);
    if (!token_make(it.self.id, error))
        return false;
    natsStatus status = natsConnection_SubscribeSync(&it.heartbeats, bus->connection,
                                                     bus_subject(bus, "members").text);
    if (status)
        return error_set(error, ERROR_IO, "cannot subscribe: %s", bus_cause(status));
    while (!it.stop_ms || it.held)
        take_step(&it);
    it.self.is_gone = true;
    send_heartbeat(&it);
    bus_unsubscribe(bus, it.heartbeats);
    writer_free(&it.message);
    *error = it.failure;
    return !error->code;
}
