// What a client gives the service when it opens: its access, and the functions that take its
// output.
//
// Only `wake` may call the service: the others queue output. None is called after client_close.
#pragma once

#include "daemon/service/base/notice.h"
#include "proto/base/error.h"

enum access {
    ACCESS_NONE, // until it presents a token
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_LOCAL, // may also ask for the tokens
};

// Any may be NULL.
struct client_callbacks {
    // Comes during the request or later. Without an error, `result` is one encoded map.
    void (*reply)(void *context, uint64_t tag, const struct error *error, const void *result,
                  size_t size);
    void (*notice)(void *context, const struct notice *notice);
    // How many bytes of notices it can take now. What does not fit is counted as missed.
    size_t (*room)(void *context);
    // Comes once before the loop sleeps, after replies or notices, or when the client may no longer
    // be congested. This is the time to write what was queued, and to read on.
    void (*wake)(void *context);
    // Takes the place of `reply` for a result that is slow to copy. It may keep the bytes.
    void (*large_reply)(void *context, uint64_t tag, msgpack_sbuffer *result);
    // Whether the other end has gone, though the client is not closed yet. It must not call the
    // service.
    bool (*has_left)(void *context);
};

// The tag of a request that wants no reply unless it fails.
#define CLIENT_NO_REPLY UINT64_MAX
