// Applying one input to a shard: samples go to their session, a command is run, and time passes.
#pragma once

#include "clients/nats/shard.h"

// Outputs gather in the backend, and are complete once the turn is ended.
void dispatch_input(struct shard *shard, const struct input *input);
