// The table of requests, and one request while it is being made.
#pragma once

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

// A list of requests ends with one that has no name.
struct method {
    const char *name, *help;
    const struct field *parameters;
    enum access access;
    bool (*run)(struct request *request);
};

extern const struct method push_methods[], session_methods[], status_methods[], feed_methods[],
    access_methods[], checkpoint_methods[], export_methods[], page_methods[], backup_methods[],
    refit_methods[], free_run_methods[];

struct request request_begin(struct client *client, uint64_t tag, struct error *error);
// Counts requests that are made without request_begin.
void request_count(size_t requests);
// Answers, unless a task will.
void request_end(const struct request *request, bool succeeded);

// Fills `target` from the request's table of parameters.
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

// NULL if the core has no such verb.
const struct session_verb *verb_find(const char *name, size_t length);
bool command_run(struct request *request, const struct session_verb *verb);
// For a verb that is known to exist.
const struct session_verb *verb_named(const char *name);
// Runs a verb on a session that is already found, and answers the call.
bool command_start(struct request *request, struct hosted_session *hosted,
                   const struct session_verb *verb, const msgpack_object *parameters);
// Journals a changing verb that the task has run, and passes on its effects. Takes the parameters'
// bytes.
void command_record(struct task *task, const struct session_verb *verb, struct writer *parameters);
// Runs a verb with no parameters, for no client.
void command_for_daemon(struct hosted_session *hosted, const char *name);
