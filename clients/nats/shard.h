// A shard's sessions, as a state machine on its input stream: the same inputs in the same turns
// give the same outputs, on any member. It knows nothing of NATS.
#pragma once

#include "clients/nats/session.h"

enum { REMEMBERED_COMMANDS = 1024 };

// Zeroed but for the first three members, it is ready.
struct shard {
    size_t number;
    const char *member; // for replies
    size_t reply_bytes; // the most that one may take
    struct backend backend;
    struct session **sessions; // by name
    size_t count;
    struct session *turn;                      // those that have taken samples in this turn
    uint64_t command_ids[REMEMBERED_COMMANDS]; // digests, the latest first
    struct throttle stray_throttle, refusal_throttle;
};

void shard_close(struct shard *shard);

// Pushes the samples that the turn's inputs brought, and collects their results and events.
void shard_end_turn(struct shard *shard);

// Inputs are missing here: marks a gap in every session.
void shard_interrupt(struct shard *shard);
// When, on the stream's clock, an INPUT_TIME would have an effect.
uint64_t shard_due_ms(const struct shard *shard);

// NULL if there is none.
struct session *shard_find(const struct shard *shard, const char *name);
// The shard takes the session over, also if that fails. NULL is ignored.
void shard_add(struct shard *shard, struct session *session);
void shard_remove(struct shard *shard, struct session *session);
