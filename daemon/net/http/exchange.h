// One HTTP request, from its headers to its response.
#pragma once

#include "daemon/net/http/peer.h"

struct exchange;
typedef void exchange_step(struct exchange *exchange);

enum { METHOD_SIZE = 64 };

struct exchange {
    struct http_peer *peer;   // NULL if the connection closed while a worker had the exchange
    exchange_step *start;     // runs once the body is whole
    char method[METHOD_SIZE]; // the protocol's request
    msgpack_sbuffer body;
    size_t charged;
    msgpack_zone *zone;
    msgpack_object parameters; // a map in `zone`
    exchange_step *proceed;    // once they are read

    msgpack_sbuffer reply; // from the service
    bool awaits_reply, has_reply;
    exchange_step *render;  // makes the response from `reply`, on any thread
    void *context;          // for its steps; freed with the exchange
    exchange_step *cleanup; // runs as it ends, or is NULL
    bool is_influx;         // so tokens and errors take InfluxDB's forms

    // An error is answered as JSON, with `status` or else the one that suits its code.
    struct error error;
    unsigned status;
    struct MHD_Response *response;
    msgpack_sbuffer text; // of a long response
    struct stream *stream;

    uv_work_t job;
    exchange_step *work, *after_work;
    bool is_working;
};

// False if memory ran out.
bool exchange_begin(struct http_peer *peer);
void exchange_end(struct http_peer *peer);

// Is false. A status of 0 stands for the one that suits the code.
#define exchange_refuse(exchange, http_status, ...)                                                \
    ((exchange)->status = (http_status), error_set(&(exchange)->error, __VA_ARGS__))

// Sets the response. Bytes that it takes are freed, and may be NULL if memory ran out.
void exchange_give(struct exchange *exchange, const char *type, char *bytes, size_t size);
void exchange_lend(struct exchange *exchange, const char *type, const char *lasting_text);
void exchange_respond_empty(struct exchange *exchange);
void exchange_respond(struct exchange *exchange, const char *type, struct MHD_Response *response);

// Sends the response or the error, or else suspends the connection until peer_resume. Call it only
// from libmicrohttpd's handler. False if the connection must close.
bool exchange_answer(struct exchange *exchange);

// Runs `work`, on a worker if it has many `bytes` to go through, then `after` on the loop.
void exchange_work(struct exchange *exchange, size_t bytes, exchange_step *work,
                   exchange_step *after);
// The same for a request that only reads. If the client has left, `work` gives way to an error.
void exchange_work_as_query(struct exchange *exchange, size_t bytes, exchange_step *work,
                            exchange_step *after);
