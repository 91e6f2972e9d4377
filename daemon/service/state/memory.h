// Counting memory against limits.memory_bytes.
#pragma once

#include <msgpack.h>

#include "proto/base/error.h"

struct service;

// `*charged` is what its holder was last charged.
void service_charge(struct service *service, size_t *charged, size_t bytes);
// Whether `bytes` more would fit. A refusal is counted.
bool service_has_memory(struct service *service, size_t bytes, struct error *error);
// How many more bytes would fit.
size_t service_spare_memory(const struct service *service);
// Frees the buffer and leaves it empty. A large one takes milliseconds, so a worker does it.
void service_discard(struct service *service, msgpack_sbuffer *buffer);
