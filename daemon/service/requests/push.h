// The requests of a writer: push, sync and release.
#pragma once

#include "daemon/service/state/request.h"
#include "proto/rpc/push.h"

// `width`, unless 0, is how many numbers the caller takes a sample to have. Returns the session if
// the client is now its writer.
struct hosted_session *push_directly(struct client *client, uint64_t tag,
                                     const struct push_parameters *parameters, size_t width);
