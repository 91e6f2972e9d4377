// A packed port's replies: the session's results, dealt out among the packets that the rig sent.
#pragma once

#include "proto/rig/packing.h"

struct port;

// Set the first three members, and zero the rest.
struct replies {
    struct port *port;
    bool (*send)(struct port *port, const char *packet, size_t size);
    size_t most_bytes; // in one reply

    struct packing packing;
    size_t result_width;
    msgpack_sbuffer packets; // how many samples each unanswered one had, oldest first
    size_t taken;            // how many of those samples the session has taken
    msgpack_sbuffer results, bytes;
};

// Each is false if memory ran out.
// A packet gave this many samples.
bool replies_expect(struct replies *replies, size_t samples);
// The session took this many more samples, and gave these packed results, which may be NULL.
bool replies_take(struct replies *replies, size_t samples, const msgpack_object *results);
// Forgets what is unanswered, and frees the buffers.
void replies_reset(struct replies *replies);
