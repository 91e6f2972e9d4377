#include "clients/nats/worker.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "clients/bridge/log.h"
#include "clients/nats/dispatch.h"
#include "clients/nats/reader.h"
#include "clients/nats/result_log.h"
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

struct worker_state {
    struct worker *worker;
    struct error *error;
    struct stream streams[STREAM_KINDS];
    struct reader reader;
    struct result_log results;
    struct shard shard;
    struct backlog backlog;
    double snapshot_s;          // what the last one cost
    uint64_t input_ms, tick_ms; // when the latest input came, and when to think of a tick
};

static uint64_t applied(const struct worker_state *state)
{
    return state->reader.next - 1;
}

static bool can_go_on(struct worker_state *state)
{
    if (state->worker->is_abandoned)
        return error_set(state->error, ERROR_CANCELLED, "it was given up");
    *state->error = state->shard.backend.error;
    return !state->error->code;
}

static void note_loss(struct worker_state *state, uint64_t first_lost)
{
    uint64_t next = state->reader.next;
    log_message(NULL,
                "%s has lost %" PRIu64 " messages from %" PRIu64 " on, which no snapshot covers",
                state->reader.stream->name.text,
                next > first_lost ? next - first_lost : first_lost - next, MIN(first_lost, next));
    shard_interrupt(&state->shard);
    state->backlog.has_loss = true;
}

// Applies what has come, up to the input `last`. With `is_exact`, it waits for all of those.
static bool run_turn(struct worker_state *state, uint64_t last, bool is_exact)
{
    size_t inputs = 0, bytes = 0;
    double spent_s = 0;
    while (applied(state) < last && (is_exact || (inputs < TURN_INPUTS && bytes < TURN_BYTES))) {
        struct input input;
        uint64_t expected = state->reader.next;
        enum reader_outcome outcome =
            reader_next(&state->reader, is_exact || !inputs ? WAIT_MS : 0, &input, state->error);
        if (outcome == READER_FAILED || !can_go_on(state))
            return false;
        if (outcome == READER_LOSS)
            note_loss(state, expected);
        if (outcome == READER_INPUT) {
            inputs++;
            bytes += input.size + INPUT_BYTES;
            double start_s = now_steady_s();
            dispatch_input(&state->shard, &input);
            spent_s += now_steady_s() - start_s;
        } else if (outcome == READER_LOSS || !is_exact) {
            break;
        }
    }
    double start_s = now_steady_s();
    shard_end_turn(&state->shard);
    spent_s += now_steady_s() - start_s;
    if (inputs) {
        state->worker->busy_us += (uint64_t)(spent_s * 1e6);
        state->backlog.work_s += spent_s + (double)inputs * INPUT_S;
        state->backlog.bytes += bytes;
        state->input_ms = now_steady_ms();
    }
    state->worker->sessions = state->shard.count;
    return can_go_on(state);
}

static void move_position(struct worker_state *state, uint64_t done)
{
    state->results.position.done = done;
    state->results.position.turn_end = applied(state);
    state->results.position.written = 0;
    state->results.position.digest = state->reader.digest;
}

// Results come first, since their number is the same on every CPU.
static bool publish(struct worker_state *state, size_t skipped)
{
    struct backend *backend = &state->shard.backend;
    size_t skipped_events = skipped - MIN(skipped, backend->results.count);
    return result_log_publish(&state->results, &backend->results, skipped, state->error) &&
           result_log_publish(&state->results, &backend->events, skipped_events, state->error);
}

static bool take_snapshot(struct worker_state *state)
{
    struct stream *stream = &state->streams[STREAM_SNAPSHOTS];
    struct snapshot snapshot = state->results.position.snapshot;
    double start_s = now_steady_s();
    if (!snapshot_write(&state->shard, applied(state), stream, &snapshot, state->error))
        return false;
    state->results.position.snapshot = snapshot;
    state->reader.digest = 0;
    move_position(state, applied(state));
    if (!result_log_mark(&state->results, state->error))
        return false;
    stream_trim(stream, snapshot.first);
    state->snapshot_s = now_steady_s() - start_s;
    state->backlog = (struct backlog){now_steady_s()};
    return true;
}

// A snapshot follows at once, since no replay could be sure to miss just the same inputs.
static bool announce_loss(struct worker_state *state)
{
    for (size_t i = 0; i < state->shard.count; i++) {
        struct formatter *formatter = &state->shard.sessions[i]->formatter;
        formatter_announce(
            formatter, "lost",
            "%s has lost messages that no snapshot covers; samples and commands may be "
            "missing, and results go on from %" PRIu64,
            state->reader.stream->name.text, formatter->seq);
    }
    return can_go_on(state) && publish(state, 0) && take_snapshot(state);
}

// Restores the snapshot and replays the inputs since. It keeps the outputs of the turn that was
// last being published. If another arithmetic made the log, its events may have been others, so it
// keeps all of those too.
static bool replay(struct worker_state *state, bool arithmetic_differs)
{
    const struct position *at = &state->results.position;
    struct worker *worker = state->worker;
    struct backend *backend = &state->shard.backend;
    uint64_t covered;
    shard_close(&state->shard);
    state->shard =
        (struct shard){worker->shard, worker->bus->settings->member, bus_room(worker->bus)};
    backend->awaited = &worker->awaited;
    double start_s = now_steady_s();
    if (!snapshot_read(&state->shard, &covered, &state->streams[STREAM_SNAPSHOTS], at->snapshot,
                       state->error))
        return false;
    state->backlog = (struct backlog){now_steady_s()};
    state->snapshot_s = state->backlog.since_s - start_s;
    state->reader.next = covered + 1;
    state->reader.digest = 0;
    // A stream that has lost its end makes the reader go back.
    for (uint64_t highest = 0; applied(state) < at->turn_end && applied(state) >= highest;) {
        highest = applied(state);
        bool is_last = highest >= at->done;
        if (!run_turn(state, is_last ? at->turn_end : at->done, is_last))
            return false;
        if (!is_last)
            outputs_clear(&backend->results);
        if (!is_last && !arithmetic_differs)
            outputs_clear(&backend->events);
    }
    return true;
}

// A replica can differ from the one that the last owner read. If all do, that is a loss.
static bool replay_the_same(struct worker_state *state, bool arithmetic_differs)
{
    struct reader *reader = &state->reader;
    for (size_t attempt = 1; replay(state, arithmetic_differs); attempt++) {
        bool is_same = state->backlog.has_loss || reader->digest == state->results.position.digest;
        if (!is_same)
            log_message(NULL, "%s differs on %s from what was read before",
                        reader->stream->name.text, reader->server.text);
        if (is_same || attempt == REPLAYS || reader->stream->replicas == 1) {
            state->backlog.has_loss |= !is_same;
            reader->avoided = (struct server_name){""};
            return true;
        }
        reader->avoided = reader->server;
        reader_close(reader);
    }
    return false;
}

static bool finish_last_turn(struct worker_state *state, bool arithmetic_differs)
{
    struct position *at = &state->results.position;
    struct backend *backend = &state->shard.backend;
    if (state->backlog.has_loss) {
        outputs_clear(&backend->results);
        at->written = 0;
    }
    if (arithmetic_differs)
        at->written = MIN(at->written, backend->results.count);
    bool finished = publish(state, at->written);
    snprintf(at->arithmetic, sizeof at->arithmetic, "%s", state->worker->arithmetic);
    return finished;
}

static bool take_over(struct worker_state *state)
{
    struct worker *worker = state->worker;
    for (size_t i = 0; i < STREAM_KINDS; i++)
        if (!stream_open(&state->streams[i], state->error))
            return false;
    if (!result_log_claim(&state->results, worker->last_lease, state->error))
        return false;
    worker->lease = state->results.stream->last;
    const char *arithmetic = state->results.position.arithmetic;
    bool arithmetic_differs = *arithmetic && strcmp(arithmetic, worker->arithmetic) != 0;
    if (arithmetic_differs)
        log_message(NULL,
                    "shard %zu was served by %s, and this is %s: its models may differ slightly",
                    worker->shard, arithmetic, worker->arithmetic);
    double start_s = now_steady_s();
    if (!replay_the_same(state, arithmetic_differs) || !finish_last_turn(state, arithmetic_differs))
        return false;
    state->input_ms = now_steady_ms();
    worker->is_serving = true;
    if (state->shard.count)
        log_message(NULL, "took shard %zu, with %zu sessions, in %.2f s", worker->shard,
                    state->shard.count, now_steady_s() - start_s);
    return true;
}

// Time reaches the sessions as a message of the stream, so that a replay sees it at the same place.
static void tick_if_due(struct worker_state *state)
{
    uint64_t now_ms = now_steady_ms();
    if (now_ms < state->tick_ms)
        return;
    bool is_due =
        shard_due_ms(&state->shard) <= state->shard.backend.clock_ms + now_ms - state->input_ms;
    bool is_answered = state->input_ms + WAIT_MS >= state->tick_ms;
    state->tick_ms = now_ms + (is_due && !is_answered ? TICK_AGAIN_MS : WAIT_MS);
    struct bus *bus = state->worker->bus;
    if (is_due && bus_is_connected(bus))
        natsConnection_PublishString(
            bus->connection, bus_subject(bus, "shard.%zu.time", state->shard.number).text, "");
}

static bool is_snapshot_due(const struct worker_state *state)
{
    const struct backlog *backlog = &state->backlog;
    return backlog->bytes &&
           (state->worker->is_leaving || backlog->bytes >= state->reader.stream->room / 4 ||
            backlog->work_s >= MAX(REPLAY_S, REPLAY_COSTS * state->snapshot_s) ||
            now_steady_s() - backlog->since_s >= MAX(AGE_S, AGE_COSTS * state->snapshot_s));
}

static bool serve(struct worker_state *state)
{
    for (;;) {
        bool is_leaving = state->worker->is_leaving;
        if (state->backlog.has_loss ? !announce_loss(state)
                                    : is_snapshot_due(state) && !take_snapshot(state))
            return false;
        if (is_leaving)
            return true;
        uint64_t done = applied(state);
        if (!run_turn(state, UINT64_MAX, false))
            return false;
        move_position(state, done);
        if (!publish(state, 0))
            return false;
        state->worker->lease = state->results.stream->last;
        tick_if_due(state);
    }
}

static void *run(void *context)
{
    struct worker *worker = context;
    struct worker_state state = {worker, &worker->error};
    for (size_t i = 0; i < STREAM_KINDS; i++)
        state.streams[i] = (struct stream){worker->bus, worker->shard, i, &worker->is_abandoned};
    state.reader.stream = &state.streams[STREAM_IN];
    state.results.stream = &state.streams[STREAM_OUT];
    if (take_over(&state) && serve(&state))
        worker->error.code = ERROR_NONE;
    reader_close(&state.reader);
    shard_close(&state.shard);
    nats_ReleaseThreadMemory();
    worker->has_ended = true;
    return NULL;
}

bool worker_start(struct worker *worker, struct error *error)
{
    int status = pthread_create(&worker->thread, NULL, run, worker);
    return !status || error_set(error, ERROR_IO, "cannot start a thread: %s", strerror(status));
}
