// One request while it is being made, and the method that serves it.
#pragma once

#include "daemon/service/state/client_state.h"
#include "daemon/service/state/hosted.h"
#include "daemon/service/state/service_state.h"

struct request {
    struct service *service;
    struct client *client;
    uint64_t tag;
    const msgpack_object *parameters; // a map or NULL, valid until `run` returns
    const struct method *method;
    struct writer *reply; // has its map open
    struct error *error;
    bool is_deferred; // a task will answer
};

// A list of methods ends with one that has no name.
struct method {
    const char *name, *help;
    const struct field *parameters;
    enum access access;
    bool (*run)(struct request *request);
};

struct request request_begin(struct client *client, uint64_t tag, struct error *error);
// Counts requests that are made without request_begin.
void request_count(size_t requests);
// Answers, unless a task will.
void request_end(const struct request *request, bool succeeded);

// Fills `target` from the method's table of parameters.
bool request_read(struct request *request, void *target);
// The same for a struct that begins with the session's name. Returns the session, or NULL.
struct hosted_session *request_read_session(struct request *request, void *target);
// The same, but it finds one that is unavailable too.
struct hosted_session *request_read_stored_session(struct request *request, void *target);
bool request_require(const struct request *request, enum access access);

struct session_parameter {
    char session[WIRE_NAME_SIZE];
};

#define SESSION_FIELD                                                                              \
    {                                                                                              \
        "session", FIELD_TEXT, FIELD_AT(struct session_parameter, session),                        \
            .required = true, .help = "the session's name"                                         \
    }

// For a request that takes a session's name and nothing else.
extern const struct field session_fields[];
