#include "daemon/service/requests/access.h"

#include <string.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/durable/journal.h"
#include "daemon/service/feeds/subscription.h"
#include "daemon/service/requests/methods.h"

COUNTER(refused_tokens, "Wrong tokens presented")

void access_install(struct service *service, const struct tokens *tokens)
{
    struct client *client;
    LIST_FOREACH (client, &service->clients, link) {
        size_t kind = client->access == ACCESS_WRITE ? TOKEN_WRITE : TOKEN_READ;
        if (client->by_token && strcmp(tokens->of[kind], service->tokens.of[kind]) != 0) {
            client->access = ACCESS_NONE;
            subscription_end_all(client);
            client_wake(client);
        }
    }
    service->tokens = *tokens;
}

bool access_present_token(struct client *client, const char *token, size_t length)
{
    const struct tokens *tokens = &client->service->tokens;
    bool writes = token_matches(tokens->of[TOKEN_WRITE], token, length);
    bool reads = token_matches(tokens->of[TOKEN_READ], token, length);
    if (!writes && !reads) {
        refused_tokens_counter.value++;
        return false;
    }
    client->access = writes ? ACCESS_WRITE : ACCESS_READ;
    client->by_token = true;
    return true;
}

struct hello_parameters {
    size_t protocol;
    const msgpack_object *token; // never a text field, whose errors would quote it
    char producer[WIRE_PRODUCER_SIZE];
};

static const struct field hello_fields[] = {
    {"protocol", FIELD_INTEGER, FIELD_AT(struct hello_parameters, protocol), .min = 1,
     .max = WIRE_PROTOCOL, .initial = WIRE_PROTOCOL, .help = "the version that the client speaks"},
    {"token", FIELD_VALUE, FIELD_AT(struct hello_parameters, token), .help = "needed over TCP"},
    {"producer", FIELD_TEXT, FIELD_AT(struct hello_parameters, producer),
     .help = "a random id that stays the same across connections"},
    {0},
};

static bool hello(struct request *request)
{
    struct client *client = request->client;
    struct hello_parameters parameters;
    if (!request_read(request, &parameters))
        return false;
    const msgpack_object *token = parameters.token;
    bool renames = *parameters.producer && strcmp(parameters.producer, client->producer) != 0;
    if (renames && client->has_pushed)
        return error_set(request->error, ERROR_INVALID, "producer must be given before any push");
    if (token && (token->type != MSGPACK_OBJECT_STR ||
                  !access_present_token(client, token->via.str.ptr, token->via.str.size)))
        return error_set(request->error, ERROR_DENIED, "the token is wrong");
    if (client->access == ACCESS_NONE) {
        refused_tokens_counter.value++;
        return error_set(request->error, ERROR_DENIED,
                         "a token is needed; see the file \"token\" in the daemon's state "
                         "directory");
    }
    if (renames)
        memcpy(client->producer, parameters.producer, sizeof client->producer);
    writer_integer(request->reply, "protocol", WIRE_PROTOCOL);
    writer_text(request->reply, "version", NARX_VERSION);
    writer_text(request->reply, "access", client->access >= ACCESS_WRITE ? "write" : "read");
    writer_flag(request->reply, "store", request->service->journal->store);
    writer_integer(request->reply, "message_bytes",
                   (int64_t)request->service->config->limits.message_bytes);
    return true;
}

static bool tokens(struct request *request)
{
    static const char *const keys[ENDPOINT_COUNT] = {"listen", "http", "https"};
    const struct service *service = request->service;
    if (!request_read(request, NULL))
        return false;
    writer_text(request->reply, "write", service->tokens.of[TOKEN_WRITE]);
    writer_text(request->reply, "read", service->tokens.of[TOKEN_READ]);
    for (size_t i = 0; i < ENDPOINT_COUNT; i++)
        if (*service->addresses[i])
            writer_text(request->reply, keys[i], service->addresses[i]);
    return true;
}

const struct method access_methods[] = {
    {"hello", "Agree on the protocol, and present a token", hello_fields, ACCESS_NONE, hello},
    {"tokens", "Return the tokens and the addresses served", NULL, ACCESS_LOCAL, tokens},
    {0},
};
