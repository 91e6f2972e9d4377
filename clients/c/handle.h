// The handle that all of libnarx shares. Each of its files calls only those before it:
//
//     handle                              errors, and the buffers that results are returned in
//     session_state, subscription_state   what has arrived so far
//     link                                messages over the socket
//     push, subscribe                     requests that a new connection must repeat
//     connect                             connecting, and connecting again
//     session, notices, request           the calls of narx.h, which outlast a lost connection
#pragma once

#include <sys/types.h>

#include "clients/c/narx_value.h"
#include "proto/rpc/address.h"
#include "proto/rpc/token.h"
#include "proto/rpc/wire.h"

struct narx {
    int descriptor, reconnect_ms;
    pid_t child;
    char address[ADDRESS_TEXT_SIZE], token[TOKEN_SIZE], producer[TOKEN_MADE_SIZE];
    bool has_store;
    size_t message_bytes;
    uint32_t last_id;
    struct writer output;
    struct wire_input input;
    struct error error;
    msgpack_sbuffer rows; // an aligned copy of the latest packed rows
    char *json;
    struct narx_session *sessions;
    struct subscription *subscriptions;
    msgpack_sbuffer notices; // those that came during other calls
    size_t notices_read;
    msgpack_unpacked queued_notice;
    msgpack_object reply, notice;
    char notice_session[WIRE_NAME_SIZE];
};

// Copies packed rows to where they are aligned. Returns NULL without memory.
const double *handle_rows(struct narx *narx, const msgpack_object *packed);
const char *handle_json(struct narx *narx, const msgpack_object *value);
