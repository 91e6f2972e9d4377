#include "daemon/service/state/request.h"

#include "daemon/service/base/counter.h"
#include "daemon/service/state/registry.h"
#include "daemon/service/state/unavailable.h"

enum { REQUEST_NS = 300, KEPT_REPLY_BYTES = MEBIBYTE };

COUNTER(requests, "Requests made")
COUNTER(refused_access, "Requests refused for want of the right token")

const struct field session_fields[] = {SESSION_FIELD, {0}};
static const struct field no_fields[] = {{0}};

bool request_read(struct request *request, void *target)
{
    const struct field *fields =
        request->method->parameters ? request->method->parameters : no_fields;
    schema_defaults(fields, target);
    return schema_read(fields, request->parameters, target, "", request->error);
}

struct hosted_session *request_read_session(struct request *request, void *target)
{
    return request_read(request, target) ? registry_find(request->service, target, request->error)
                                         : NULL;
}

struct hosted_session *request_read_stored_session(struct request *request, void *target)
{
    if (!request_read(request, target))
        return NULL;
    struct hosted_session *unavailable = unavailable_find(request->service, target);
    return unavailable ? unavailable : registry_find(request->service, target, request->error);
}

bool request_require(const struct request *request, enum access access)
{
    if (request->client->access >= access)
        return true;
    refused_access_counter.value++;
    return error_set(request->error, ERROR_DENIED, "%s",
                     request->client->access == ACCESS_NONE ? "present a token first, with hello"
                     : access == ACCESS_LOCAL ? "this is served over the Unix socket only"
                                              : "this needs the read-write token");
}

void request_count(size_t requests)
{
    requests_counter.value += requests;
}

struct request request_begin(struct client *client, uint64_t tag, struct error *error)
{
    struct writer *reply = &client->service->reply;
    requests_counter.value++;
    writer_clear(reply);
    writer_map(reply, NULL);
    return (struct request){client->service, client, tag, .reply = reply, .error = error};
}

void request_end(const struct request *request, bool succeeded)
{
    struct writer *reply = request->reply;
    client_spend(request->client,
                 REQUEST_NS + (double)reply->buffer.size); // about a nanosecond a byte
    if (request->is_deferred)
        return;
    if (succeeded)
        writer_end(reply);
    client_answer(request->client, request->tag, succeeded ? NULL : request->error, reply);
    if (reply->buffer.alloc > KEPT_REPLY_BYTES)
        writer_free(reply);
}
