// A shard's private narxd, and what its sessions have to publish.
//
// A failure of the daemon or of memory sets `error` and turns later calls into no-ops, so check
// once for each turn.
#pragma once

#include <stdatomic.h>

#include "clients/c/narx_value.h"

// Messages for the subjects KIND.NAME, as a run of MessagePack lists [subject, payload].
struct outputs {
    struct writer list;
    size_t count;
};

static inline void outputs_clear(struct outputs *outputs)
{
    writer_clear(&outputs->list);
    outputs->count = 0;
}

// Zeroed, it is ready. The daemon starts with the first call.
struct backend {
    _Atomic pid_t *awaited; // if set, holds the daemon's process id during each wait for it
    struct narx *narx;
    struct writer request;
    struct error error, refusal;
    uint64_t clock_ms, time_us; // of the latest input: a steady clock, and Unix time
    // How many results and replies there are never depends on the CPU. Events may.
    struct outputs results, events;
};

void backend_close(struct backend *backend);

// Opens the map of a request's parameters, with `session` in it unless that is NULL.
struct writer *backend_begin(struct backend *backend, const char *session);
// Sends that. The reply is valid until the next call. NULL with no `error` leaves a `refusal`.
const msgpack_object *backend_ask(struct backend *backend, const char *method);
// The same, where a refusal is a failure.
const msgpack_object *backend_call(struct backend *backend, const char *method);
// The next event that follows from the inputs, or NULL.
const msgpack_object *backend_next_event(struct backend *backend);

void backend_add(struct backend *backend, struct outputs *outputs, const char *kind,
                 const char *name, const char *payload, size_t size);
void backend_require_memory(struct backend *backend, bool had_enough);

enum { ARITHMETIC_SIZE = 64 };

// The daemon's version and kernel. Two that agree in these compute the same bits.
bool backend_find_arithmetic(char arithmetic[ARITHMETIC_SIZE], struct error *error);
