// One HTTP connection, and the server that it belongs to.
#pragma once

#include <microhttpd.h>
#include <sys/queue.h>

#include "daemon/net/http/identity.h"
#include "daemon/service/client.h"
#include "proto/base/throttle.h"
#include "proto/rpc/wire.h"

struct http_server {
    struct service *service;
    struct MHD_Daemon *daemon;
    int listener; // it belongs to `daemon`
    struct address address;
    struct identity identity;
    uv_poll_t poll;
    uv_idle_t idle; // active while libmicrohttpd has work that no socket will announce
    uv_timer_t timer;
    size_t ticks, closed_handles;
    LIST_HEAD(, http_peer) peers; // newest first
    size_t peer_count;
    struct throttle write_log;
    size_t served_count, surplus_count; // without those that are being closed
};

// One connection. It is one client of the service, and so one writer.
struct http_peer {
    LIST_ENTRY(http_peer) link;
    struct http_server *server;
    struct MHD_Connection *connection;
    struct client *client;
    char producer[WIRE_PRODUCER_SIZE]; // that the client was opened for
    bool is_replaced;                  // the producer has used another connection since
    struct exchange *exchange;         // the request under way, or NULL
    uint64_t deadline_ms;              // when it is closed, unless suspended
    bool is_surplus;                   // past the limit, and accepted only to be told so
    bool is_suspended, is_closing;
};

// Each lets libmicrohttpd do its work: now, or on the loop's next turn.
void http_server_run(struct http_server *server);
void http_server_run_soon(struct http_server *server);

// Call it only from one of libmicrohttpd's callbacks. Until resumed, the connection is not closed.
void peer_suspend(struct http_peer *peer);
void peer_resume(struct http_peer *peer);
// Gives it this long from now.
void peer_allow(struct http_peer *peer, double seconds);

int peer_socket(const struct http_peer *peer);
// NULL if the request has none.
const char *peer_header(const struct http_peer *peer, const char *name);
// The same from its query string.
const char *peer_argument(const struct http_peer *peer, const char *name);
const struct config *peer_config(const struct http_peer *peer);
