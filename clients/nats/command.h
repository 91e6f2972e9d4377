// Requests that come through a shard's input stream, in order with its samples.
//
// A command is a map in JSON or MessagePack: `request`, that request's parameters, and an optional
// `id`. One with an id takes effect once, and is answered on replies.ID in the same encoding.
#pragma once

#include "clients/nats/shard.h"

// Call it between turns of samples.
void command_apply(struct shard *shard, const struct input *input);

// False for a request that would change a session outside the order of its stream.
bool command_is_served(const char *request, struct error *refusal);
