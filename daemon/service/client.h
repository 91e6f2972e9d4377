// A client of the service: a connection, a sample port, a forwarder or the daemon itself. It makes
// the requests of docs/reference/protocol.md, and is given their replies and its feeds.
#pragma once

#include "daemon/service/base/callbacks.h"
#include "daemon/service/service.h"

struct client;

// Returns NULL if memory ran out.
struct client *client_open(struct service *service, const struct client_callbacks *callbacks,
                           void *context, enum access access);
// Ends its subscriptions and its claims as a writer. Changes that it has asked for still take
// effect, and its queries that have not begun are dropped.
void client_close(struct client *client);

// Sets the client's access by the token. False, and counted, if it is wrong.
bool client_present_token(struct client *client, const char *token, size_t length);
// ACCESS_NONE again if a reload has withdrawn its token.
enum access client_access(const struct client *client);

// Whether the method of this name needs the read-write token.
bool client_method_writes(const char *method);
// `method` need not end in a zero. `parameters` is a map or NULL, and is not kept.
void client_request(struct client *client, uint64_t tag, const char *method, size_t length,
                    const msgpack_object *parameters);
// The same with a writer that holds one finished map.
void client_request_encoded(struct client *client, uint64_t tag, const char *method,
                            const struct writer *parameters);
// The `push` request with `count` packed rows of `width` numbers. Results are packed too.
void client_push(struct client *client, uint64_t tag, const char *session, const double *samples,
                 size_t count, size_t width, bool wants_results);
// Makes the packed pushes that the MessagePack-RPC bytes start with, each with its id as the tag.
// Returns how many bytes it took, which is 0 if they start with anything else. The client must
// have a `reply` callback.
size_t client_push_messages(struct client *client, const char *bytes, size_t size);

// Runs `work` on a thread, as one of the client's queries, and then `done` on the loop. That has an
// error if `work` did not run, and comes even after client_close.
void client_work(struct client *client, void (*work)(void *context),
                 void (*done)(void *context, const struct error *error), void *context);

// Whether it has used its share of this turn of the loop, has much work waiting, or is ahead of
// the disk. If so, make no more requests until `wake` comes and this is false.
bool client_is_congested(struct client *client);
// Whether requests are still under way.
bool client_is_waiting(const struct client *client);
// Whether it subscribes or writes, and so may be quiet for long.
bool client_is_engaged(const struct client *client);
// Call when `room` has grown, so that it is told what it missed.
void client_has_room(struct client *client);
