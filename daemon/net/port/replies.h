// A packed port's replies: the session's results, dealt out among the packets that the rig sent.
#pragma once

#include "proto/rig/packing.h"

struct port;

// Zeroed, it is ready.
struct replies {
    struct packing packing;
    size_t result_width;
    msgpack_sbuffer packets; // how many samples each unanswered one had, oldest first
    size_t taken;            // how many of those samples the session has taken
    msgpack_sbuffer results, bytes;
};

// A packet gave this many samples.
void replies_expect(struct port *port, size_t samples);
// The session took this many more samples, and gave these packed results, which may be NULL.
void replies_take(struct port *port, size_t samples, const msgpack_object *results);
// Forgets what is unanswered, and frees the buffers.
void replies_reset(struct replies *replies);
