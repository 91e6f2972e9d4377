// The table of requests, and one request while it is being made.
#pragma once

#include "daemon/service/state/service_state.h"

struct call {
    struct service *service;
    struct client *client;
    uint64_t tag;
    const msgpack_object *parameters; // a map or NULL, valid until `run` returns
    const struct request *request;
    struct writer *reply; // has its map open
    struct error *error;
    bool is_deferred; // a task will answer
};

// A list of requests ends with one that has no name.
struct request {
    const char *name, *help;
    const struct field *parameters;
    enum access access;
    bool (*run)(struct call *call);
};

extern const struct request push_requests[], session_requests[], status_requests[], feed_requests[],
    access_requests[], checkpoint_requests[], export_requests[], history_requests[],
    backup_requests[], refit_requests[], free_run_requests[];

struct call call_begin(struct client *client, uint64_t tag, struct error *error);
// Counts requests that are made without call_begin.
void call_count(size_t requests);
// Answers, unless a task will.
void call_end(const struct call *call, bool succeeded);

// Fills `target` from the request's table of parameters.
bool call_read(struct call *call, void *target);
// The same for a struct that begins with the session's name. Returns the session, or NULL.
struct hosted *call_read_session(struct call *call, void *target);
// The same, but it finds one that is set aside too.
struct hosted *call_read_stored_session(struct call *call, void *target);
bool call_require(const struct call *call, enum access access);

struct named {
    char session[WIRE_NAME_SIZE];
};

#define SESSION_FIELD                                                                              \
    {                                                                                              \
        "session", FIELD_TEXT, FIELD_AT(struct named, session), .required = true,                  \
                                                                .help = "the session's name"       \
    }

// For a request that takes a session's name and nothing else.
extern const struct field named_fields[];

// NULL if the core has no such verb.
const struct session_verb *command_find(const char *name, size_t length);
bool command_run(struct call *call, const struct session_verb *verb);
// For a verb that is known to exist.
const struct session_verb *command_named(const char *name);
// Runs a verb on a session that is already found, and answers the call.
bool command_start(struct call *call, struct hosted *hosted, const struct session_verb *verb,
                   const msgpack_object *parameters);
// Journals a changing verb that the task has run, and passes on its yield. Takes the parameters'
// bytes.
void command_record(struct task *task, const struct session_verb *verb, struct writer *parameters);
// Runs a verb with no parameters, for no client.
void command_for_daemon(struct hosted *hosted, const char *name);
