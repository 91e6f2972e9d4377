#include "clients/nats/dispatch.h"

#include "clients/bridge/log.h"
#include "clients/nats/command.h"
#include "clients/nats/subject_token.h"

static void take_samples(struct shard *shard, const struct input *input)
{
    struct session *session = shard_find(shard, input->session);
    if (!session) {
        bool is_printable = subject_token_check(input->session, "", &(struct error){0});
        log_message(&shard->stray_throttle,
                    "dropping samples for %s, which is no session; see: narxctl open --help",
                    is_printable ? input->session : "an invalid name");
        return;
    }
    session_take(session, input);
    if (!session->is_in_turn) {
        session->is_in_turn = true;
        session->next_in_turn = shard->turn;
        shard->turn = session;
    }
}

// Servers' clocks differ, so the shard's own follows their steps forward only.
static void advance_clock(struct backend *backend, uint64_t time_us)
{
    if (backend->time_us && time_us > backend->time_us)
        backend->clock_ms += time_us / 1000 - backend->time_us / 1000;
    backend->time_us = time_us;
}

void dispatch_input(struct shard *shard, const struct input *input)
{
    advance_clock(&shard->backend, input->time_us);
    if (input->kind == INPUT_SAMPLES) {
        take_samples(shard, input);
        return;
    }
    shard_end_turn(shard);
    if (input->kind == INPUT_COMMAND)
        command_apply(shard, input);
    for (size_t i = 0; input->kind == INPUT_TIME && i < shard->count; i++)
        if (session_due_ms(shard->sessions[i]) <= shard->backend.clock_ms)
            session_tick(shard->sessions[i]);
}
