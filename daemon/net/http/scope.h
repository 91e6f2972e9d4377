// A feed's predictions as an oscilloscope shows them: frames of the latest `span` results, at a
// cost that does not grow with the rig's rate.
#pragma once

#include "daemon/net/http/exchange.h"
#include "proto/rpc/envelope.h"

// A zeroed one is off.
struct scope {
    size_t span, points;
    struct envelope latest, errors;
    bool owes_frame, owes_errors;
    uint64_t frame_ms, errors_ms;
    double taken_s; // the Unix time of the latest result
};

// Takes its own from among the exchange's parameters.
bool scope_read(struct scope *scope, struct exchange *exchange);
void scope_free(struct scope *scope);
size_t scope_bytes(const struct scope *scope);

// True if the notice is not to be sent as it is. Running out of memory fails `events`.
bool scope_take(struct scope *scope, const struct notice *notice, struct writer *events);
// Adds the events that are due, each a list of its name and its data.
void scope_write_frame(struct scope *scope, uint64_t now_ms, struct writer *events);
