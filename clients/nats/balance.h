// Sharing the shards by load. Each member applies the same rule to the same roster, one move at a
// time: the lightest takes what is vacant, and one that is clearly heavier gives a shard up.
#pragma once

#include "clients/nats/roster.h"

struct move {
    enum { MOVE_NONE, MOVE_TAKE, MOVE_GIVE } kind;
    size_t shard;
};

struct move balance_plan(const struct roster *roster, const struct member *self);
