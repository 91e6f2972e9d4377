// Samples on their way in: one writer a session, each sample once, on the loop or on a worker.
#pragma once

#include "daemon/service/workers/task.h"
#include "proto/rpc/push.h"

// `width`, unless 0, is how many numbers the caller takes a sample to have. Returns the session if
// the client is now its writer.
struct hosted_session *push_directly(struct client *client, uint64_t tag,
                                     const struct push_parameters *parameters, size_t width);
// Counts samples from the session's writer as accepted.
void push_accept(struct hosted_session *hosted, size_t count);
// Journals samples that the core has taken, and publishes what they yielded.
void push_take_effect(struct hosted_session *hosted, const struct client *client,
                      const double *samples, size_t count, struct effects *effects);
struct push_progress push_progress(const struct hosted_session *hosted,
                                   const struct client *client);
// Adds `results` to the open map, after any that this client is owed as the writer.
void push_write_results(struct hosted_session *hosted, const struct client *client,
                        const double *results, size_t count, bool packed, struct writer *reply);
