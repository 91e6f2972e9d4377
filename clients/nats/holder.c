#include "clients/nats/holder.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "clients/bridge/report.h"
#include "clients/nats/log.h"
#include "clients/nats/reader.h"
#include "proto/base/now.h"

enum { TURN_INPUTS = 8192, TURN_BYTES = 1 << 20, WAIT_MS = 100, TICK_AGAIN_MS = 1000 };
enum { REPLAYS = 4 }; // each from another replica than the one before
// What a stream spends on a message beside its payload, and a replay on fetching it.
enum { INPUT_BYTES = 160 };
static const double INPUT_S = 5e-6;
// A snapshot is due once a replay would take REPLAY_S, unless that is little beside its own cost.
static const double REPLAY_S = 0.5, REPLAY_COSTS = 4, AGE_S = 60, AGE_COSTS = 100;

// What has happened since the last snapshot.
struct backlog {
    double since_s, work_s;
    uint64_t bytes;
    bool has_loss;
};

struct work {
    struct holder *holder;
    struct error *error;
    struct stream streams[STREAM_KINDS];
    struct reader reader;
    struct log log;
    struct shard shard;
    struct backlog backlog;
    double snapshot_s;          // what the last one cost
    uint64_t input_ms, tick_ms; // when the latest input came, and when to think of a tick
};

static uint64_t applied(const struct work *work)
{
    return work->reader.next - 1;
}

static bool is_sound(struct work *work)
{
    if (work->holder->is_abandoned)
        return error_set(work->error, ERROR_CANCELLED, "it was given up");
    *work->error = work->shard.host.error;
    return !work->error->code;
}

static void note_loss(struct work *work, uint64_t first_lost)
{
    uint64_t next = work->reader.next;
    report(NULL, "%s has lost %" PRIu64 " messages from %" PRIu64 " on, which no snapshot covers",
           work->reader.stream->name.text,
           next > first_lost ? next - first_lost : first_lost - next, MIN(first_lost, next));
    shard_interrupt(&work->shard);
    work->backlog.has_loss = true;
}

// Applies what has come, up to the input `last`. With `is_exact`, it waits for all of those.
static bool run_turn(struct work *work, uint64_t last, bool is_exact)
{
    size_t inputs = 0, bytes = 0;
    double spent_s = 0;
    while (applied(work) < last && (is_exact || (inputs < TURN_INPUTS && bytes < TURN_BYTES))) {
        struct input input;
        uint64_t expected = work->reader.next;
        enum reader_outcome outcome =
            reader_next(&work->reader, is_exact || !inputs ? WAIT_MS : 0, &input, work->error);
        if (outcome == READER_FAILED || !is_sound(work))
            return false;
        if (outcome == READER_LOSS)
            note_loss(work, expected);
        if (outcome == READER_INPUT) {
            inputs++;
            bytes += input.size + INPUT_BYTES;
            double start_s = now_steady_s();
            shard_apply(&work->shard, &input);
            spent_s += now_steady_s() - start_s;
        } else if (outcome == READER_LOSS || !is_exact) {
            break;
        }
    }
    double start_s = now_steady_s();
    shard_end_turn(&work->shard);
    spent_s += now_steady_s() - start_s;
    if (inputs) {
        work->holder->busy_us += (uint64_t)(spent_s * 1e6);
        work->backlog.work_s += spent_s + (double)inputs * INPUT_S;
        work->backlog.bytes += bytes;
        work->input_ms = now_steady_ms();
    }
    work->holder->sessions = work->shard.count;
    return is_sound(work);
}

static void move_position(struct work *work, uint64_t done)
{
    work->log.position.done = done;
    work->log.position.turn_end = applied(work);
    work->log.position.written = 0;
    work->log.position.digest = work->reader.digest;
}

// Results come first, since their number is the same on every CPU.
static bool publish(struct work *work, size_t skipped)
{
    struct host *host = &work->shard.host;
    size_t skipped_events = skipped - MIN(skipped, host->results.count);
    return log_publish(&work->log, &host->results, skipped, work->error) &&
           log_publish(&work->log, &host->events, skipped_events, work->error);
}

static bool take_snapshot(struct work *work)
{
    struct stream *stream = &work->streams[STREAM_SNAPSHOTS];
    struct snapshot snapshot = work->log.position.snapshot;
    double start_s = now_steady_s();
    if (!snapshot_write(&work->shard, applied(work), stream, &snapshot, work->error))
        return false;
    work->log.position.snapshot = snapshot;
    work->reader.digest = 0;
    move_position(work, applied(work));
    if (!log_mark(&work->log, work->error))
        return false;
    stream_trim(stream, snapshot.first);
    work->snapshot_s = now_steady_s() - start_s;
    work->backlog = (struct backlog){now_steady_s()};
    return true;
}

// A snapshot follows at once, since no replay could be sure to miss just the same inputs.
static bool announce_loss(struct work *work)
{
    for (size_t i = 0; i < work->shard.count; i++) {
        struct outlet *outlet = &work->shard.sessions[i]->outlet;
        outlet_announce(outlet, "lost",
                        "%s has lost messages that no snapshot covers; samples and commands may be "
                        "missing, and results go on from %" PRIu64,
                        work->reader.stream->name.text, outlet->seq);
    }
    return is_sound(work) && publish(work, 0) && take_snapshot(work);
}

// Restores the snapshot and replays the inputs since. It keeps the outputs of the turn that was
// last being published. If another arithmetic made the log, its events may have been others, so it
// keeps all of those too.
static bool replay(struct work *work, bool is_foreign)
{
    const struct position *at = &work->log.position;
    struct holder *holder = work->holder;
    struct host *host = &work->shard.host;
    uint64_t covered;
    shard_close(&work->shard);
    work->shard =
        (struct shard){holder->shard, holder->bus->settings->member, bus_room(holder->bus)};
    host->awaited = &holder->awaited;
    double start_s = now_steady_s();
    if (!snapshot_read(&work->shard, &covered, &work->streams[STREAM_SNAPSHOTS], at->snapshot,
                       work->error))
        return false;
    work->backlog = (struct backlog){now_steady_s()};
    work->snapshot_s = work->backlog.since_s - start_s;
    work->reader.next = covered + 1;
    work->reader.digest = 0;
    // A stream that has lost its end makes the reader go back.
    for (uint64_t highest = 0; applied(work) < at->turn_end && applied(work) >= highest;) {
        highest = applied(work);
        bool is_last = highest >= at->done;
        if (!run_turn(work, is_last ? at->turn_end : at->done, is_last))
            return false;
        if (!is_last)
            outputs_clear(&host->results);
        if (!is_last && !is_foreign)
            outputs_clear(&host->events);
    }
    return true;
}

// A replica can differ from the one that the last holder read. If all do, that is a loss.
static bool replay_the_same(struct work *work, bool is_foreign)
{
    struct reader *reader = &work->reader;
    for (size_t attempt = 1; replay(work, is_foreign); attempt++) {
        bool is_same = work->backlog.has_loss || reader->digest == work->log.position.digest;
        if (!is_same)
            report(NULL, "%s differs on %s from what was read before", reader->stream->name.text,
                   reader->server.text);
        if (is_same || attempt == REPLAYS || reader->stream->replicas == 1) {
            work->backlog.has_loss |= !is_same;
            reader->shunned = (struct server_name){""};
            return true;
        }
        reader->shunned = reader->server;
        reader_close(reader);
    }
    return false;
}

static bool finish_last_turn(struct work *work, bool is_foreign)
{
    struct position *at = &work->log.position;
    struct host *host = &work->shard.host;
    if (work->backlog.has_loss) {
        outputs_clear(&host->results);
        at->written = 0;
    }
    if (is_foreign)
        at->written = MIN(at->written, host->results.count);
    bool finished = publish(work, at->written);
    snprintf(at->arithmetic, sizeof at->arithmetic, "%s", work->holder->arithmetic);
    return finished;
}

static bool take_over(struct work *work)
{
    struct holder *holder = work->holder;
    for (size_t i = 0; i < STREAM_KINDS; i++)
        if (!stream_open(&work->streams[i], work->error))
            return false;
    if (!log_claim(&work->log, holder->last_lease, work->error))
        return false;
    holder->lease = work->log.stream->last;
    const char *arithmetic = work->log.position.arithmetic;
    bool is_foreign = *arithmetic && strcmp(arithmetic, holder->arithmetic) != 0;
    if (is_foreign)
        report(NULL, "shard %zu was served by %s, and this is %s: its models may differ slightly",
               holder->shard, arithmetic, holder->arithmetic);
    double start_s = now_steady_s();
    if (!replay_the_same(work, is_foreign) || !finish_last_turn(work, is_foreign))
        return false;
    work->input_ms = now_steady_ms();
    holder->is_serving = true;
    if (work->shard.count)
        report(NULL, "took shard %zu, with %zu sessions, in %.2f s", holder->shard,
               work->shard.count, now_steady_s() - start_s);
    return true;
}

// Time reaches the sessions as a message of the stream, so that a replay sees it at the same place.
static void tick_if_due(struct work *work)
{
    uint64_t now_ms = now_steady_ms();
    if (now_ms < work->tick_ms)
        return;
    bool is_due = shard_due_ms(&work->shard) <= work->shard.host.clock_ms + now_ms - work->input_ms;
    bool is_answered = work->input_ms + WAIT_MS >= work->tick_ms;
    work->tick_ms = now_ms + (is_due && !is_answered ? TICK_AGAIN_MS : WAIT_MS);
    struct bus *bus = work->holder->bus;
    if (is_due && bus_is_connected(bus))
        natsConnection_PublishString(
            bus->connection, bus_subject(bus, "shard.%zu.time", work->shard.number).text, "");
}

static bool is_snapshot_due(const struct work *work)
{
    const struct backlog *backlog = &work->backlog;
    return backlog->bytes &&
           (work->holder->is_leaving || backlog->bytes >= work->reader.stream->room / 4 ||
            backlog->work_s >= MAX(REPLAY_S, REPLAY_COSTS * work->snapshot_s) ||
            now_steady_s() - backlog->since_s >= MAX(AGE_S, AGE_COSTS * work->snapshot_s));
}

static bool serve(struct work *work)
{
    for (;;) {
        bool is_leaving = work->holder->is_leaving;
        if (work->backlog.has_loss ? !announce_loss(work)
                                   : is_snapshot_due(work) && !take_snapshot(work))
            return false;
        if (is_leaving)
            return true;
        uint64_t done = applied(work);
        if (!run_turn(work, UINT64_MAX, false))
            return false;
        move_position(work, done);
        if (!publish(work, 0))
            return false;
        work->holder->lease = work->log.stream->last;
        tick_if_due(work);
    }
}

static void *run(void *context)
{
    struct holder *holder = context;
    struct work work = {holder, &holder->error};
    for (size_t i = 0; i < STREAM_KINDS; i++)
        work.streams[i] = (struct stream){holder->bus, holder->shard, i, &holder->is_abandoned};
    work.reader.stream = &work.streams[STREAM_IN];
    work.log.stream = &work.streams[STREAM_OUT];
    if (take_over(&work) && serve(&work))
        holder->error.code = ERROR_NONE;
    reader_close(&work.reader);
    shard_close(&work.shard);
    nats_ReleaseThreadMemory();
    holder->has_ended = true;
    return NULL;
}

bool holder_start(struct holder *holder, struct error *error)
{
    int status = pthread_create(&holder->thread, NULL, run, holder);
    return !status || error_set(error, ERROR_IO, "cannot start a thread: %s", strerror(status));
}
