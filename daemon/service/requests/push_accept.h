// The steps of every push, wherever it runs: one writer a session, and each sample once.
#pragma once

#include "daemon/service/state/request.h"
#include "proto/rpc/push.h"

// The samples of one push, less those that were skipped as repeats.
struct push {
    const double *samples;
    size_t count, skipped;
    bool wants_results, packed;
};

// Whether the client may write, and these samples fit the session. Gives their number. `width`,
// unless 0, is how many numbers the caller takes a sample to have.
bool push_check(const struct request *request, const struct hosted_session *hosted,
                const msgpack_object *samples, size_t width, size_t *count);
bool push_copy_samples(const struct hosted_session *hosted, const msgpack_object *samples,
                       size_t count, double *copy, struct error *error);
// The last step that can fail. It leaves out of `pushed` what the producer has sent before, and
// makes the client the session's writer.
bool push_accept(struct hosted_session *hosted, struct client *client, size_t offset,
                 struct push *pushed, struct error *error);
// Counts samples from the session's writer as accepted.
void push_count_accepted(struct hosted_session *hosted, size_t count);
// Journals samples that the core has taken, and publishes their effects.
void push_take_effect(struct hosted_session *hosted, const struct client *client,
                      const double *samples, size_t count, struct effects *effects);

// NULL if the client's producer is not remembered.
struct producer *push_producer(const struct hosted_session *hosted, const struct client *client);
struct push_progress push_progress(const struct hosted_session *hosted,
                                   const struct client *client);
// Each adds to the open map.
void push_reply_progress(const struct hosted_session *hosted, const struct client *client,
                         struct writer *reply);
void push_reply(struct hosted_session *hosted, const struct client *client,
                const struct push *pushed, const double *results, size_t count,
                struct writer *reply);
