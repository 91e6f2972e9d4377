#include "daemon/service/state/request.h"

#include <stdio.h>
#include <string.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/state/unavailable.h"
#include "proto/base/suggest.h"

enum { CALL_NS = 300, KEPT_REPLY_BYTES = MEBIBYTE };

COUNTER(requests, "Requests made")
COUNTER(refused_access, "Requests refused for want of the right token")

const struct field named_fields[] = {SESSION_FIELD, {0}};
static const struct field no_fields[] = {{0}};

static bool describe(struct call *call);

static const struct request own_requests[] = {
    {"describe", "List the requests and settings", NULL, ACCESS_READ, describe},
    {0},
};

// Pushes come first, since they are looked for most.
static const struct request *const tables[] = {
    push_requests,
    session_requests,
    status_requests,
    feed_requests,
    checkpoint_requests,
    export_requests,
    history_requests,
    backup_requests,
    access_requests,
    refit_requests,
    free_run_requests,
    own_requests,
    NULL,
};

static void describe_one(const char *name, const char *help, bool writes, bool takes_session,
                         const struct field *parameters, struct writer *reply)
{
    writer_map(reply, NULL);
    writer_text(reply, "name", name);
    writer_text(reply, "help", help);
    writer_flag(reply, "writes", writes);
    writer_list(reply, "parameters");
    if (takes_session)
        schema_describe(named_fields, "", reply);
    schema_describe(parameters ? parameters : no_fields, "", reply);
    writer_end(reply);
    writer_end(reply);
}

static bool describe(struct call *call)
{
    struct writer *reply = call->reply;
    if (!call_read(call, NULL))
        return false;
    writer_list(reply, "requests");
    for (size_t i = 0; tables[i]; i++)
        for (const struct request *each = tables[i]; each->name; each++)
            describe_one(each->name, each->help, each->access >= ACCESS_WRITE, false,
                         each->parameters, reply);
    for (const struct session_verb *verb = session_verbs; verb->name; verb++)
        describe_one(verb->name, verb->help, verb->changes, true, verb->parameters, reply);
    writer_end(reply);
    writer_list(reply, "settings");
    schema_describe(session_settings, "", reply);
    writer_end(reply);
    writer_list(reply, "configuration");
    schema_describe(call->service->config->fields, "", reply);
    writer_end(reply);
    return true;
}

bool call_read(struct call *call, void *target)
{
    const struct field *fields = call->request->parameters ? call->request->parameters : no_fields;
    schema_defaults(fields, target);
    return schema_read(fields, call->parameters, target, "", call->error);
}

struct hosted *call_read_session(struct call *call, void *target)
{
    return call_read(call, target) ? hosted_find(call->service, target, call->error) : NULL;
}

struct hosted *call_read_stored_session(struct call *call, void *target)
{
    if (!call_read(call, target))
        return NULL;
    struct hosted *aside = aside_find(call->service, target);
    return aside ? aside : hosted_find(call->service, target, call->error);
}

bool call_require(const struct call *call, enum access access)
{
    if (call->client->access >= access)
        return true;
    refused_access_counter.value++;
    return error_set(call->error, ERROR_DENIED, "%s",
                     call->client->access == ACCESS_NONE ? "present a token first, with hello"
                     : access == ACCESS_LOCAL ? "this is served over the Unix socket only"
                                              : "this needs the read-write token");
}

static bool refuse_method(const char *method, size_t length, struct error *error)
{
    struct suggestion suggestion = {.typed = method, .length = length};
    for (size_t i = 0; tables[i]; i++)
        for (const struct request *each = tables[i]; each->name; each++)
            suggest_offer(&suggestion, each->name);
    for (const struct session_verb *verb = session_verbs; verb->name; verb++)
        suggest_offer(&suggestion, verb->name);
    return error_set(error, ERROR_UNKNOWN_METHOD, "there is no request \"%.*s\"; %s",
                     length <= WIRE_NAME_SIZE ? (int)length : 0, method,
                     suggest_advice(&suggestion));
}

bool client_request_writes(const char *method)
{
    for (size_t i = 0; tables[i]; i++)
        for (const struct request *each = tables[i]; each->name; each++)
            if (strcmp(each->name, method) == 0)
                return each->access == ACCESS_WRITE;
    const struct session_verb *verb = command_find(method, strlen(method));
    return verb && verb->changes;
}

static bool dispatch(struct call *call, const char *method, size_t length)
{
    for (size_t i = 0; tables[i]; i++)
        for (call->request = tables[i]; call->request->name; call->request++)
            if (strlen(call->request->name) == length &&
                memcmp(call->request->name, method, length) == 0)
                return call_require(call, call->request->access) && call->request->run(call);
    if (!call_require(call, ACCESS_READ))
        return false;
    const struct session_verb *verb = command_find(method, length);
    return verb ? command_run(call, verb) : refuse_method(method, length, call->error);
}

void call_count(size_t requests)
{
    requests_counter.value += requests;
}

struct call call_begin(struct client *client, uint64_t tag, struct error *error)
{
    struct writer *reply = &client->service->reply;
    requests_counter.value++;
    writer_clear(reply);
    writer_map(reply, NULL);
    return (struct call){client->service, client, tag, .reply = reply, .error = error};
}

void call_end(const struct call *call, bool succeeded)
{
    struct writer *reply = call->reply;
    client_spend(call->client, CALL_NS + (double)reply->buffer.size); // about a nanosecond a byte
    if (call->is_deferred)
        return;
    if (succeeded)
        writer_end(reply);
    client_answer(call->client, call->tag, succeeded ? NULL : call->error, reply);
    if (reply->buffer.alloc > KEPT_REPLY_BYTES)
        writer_free(reply);
}

void client_call(struct client *client, uint64_t tag, const char *method, size_t length,
                 const msgpack_object *parameters)
{
    struct error error;
    struct call call = call_begin(client, tag, &error);
    call.parameters = parameters;
    call_end(&call, dispatch(&call, length ? method : "", length));
}
