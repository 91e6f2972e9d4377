// One MessagePack-RPC connection: bytes in, requests to the service, replies and feeds out.
#pragma once

#include <sys/queue.h>

#include "daemon/service/client.h"
#include "proto/rpc/wire.h"

// A zeroed one is empty.
struct connections {
    LIST_HEAD(, connection) list;
    size_t count, sockets; // those that are served, and all
};

enum phase {
    PHASE_SERVING,
    PHASE_FINISHING, // it has sent all it will, and is owed its replies
    PHASE_REFUSED,   // it has been told why, and what it still sends is thrown away
    PHASE_CLOSED,
};

struct connection {
    union {
        uv_handle_t handle;
        uv_stream_t stream;
        uv_pipe_t pipe;
        uv_tcp_t tcp;
    } socket;
    struct connections *all;
    struct service *service;
    struct client *client;
    enum phase phase;
    size_t second_half; // bytes of the last read, until the first half has been served
    uint64_t read_ns;
    bool is_reading, is_parent;
    struct wire_input input;
    struct writer output;
    msgpack_sbuffer sending; // with the kernel, unless its size is 0
    size_t large_bytes;      // of large replies that are with the kernel too
    uv_write_t write;
    uv_shutdown_t shutdown;
    size_t charged;
    uint64_t opened_ms, heard_ms, partial_since_ms;
    LIST_ENTRY(connection) link;
};

// Its socket is not open yet. Returns NULL if memory ran out.
struct connection *connection_new(struct connections *connections, struct service *service,
                                  uv_handle_type type);
bool connection_serve(struct connection *connection, struct error *error);
// Writes what is queued, as far as the socket takes it.
void connection_send(struct connection *connection);
// Stops serving it and tells it why. The socket lingers, unless many do.
void connection_refuse(struct connection *connection, const struct error *error);
// The memory stays until the loop's next turn.
void connection_close(struct connection *connection);
