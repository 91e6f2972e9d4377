#include "daemon/service/requests/access.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/feeds/feed.h"
#include "daemon/service/state/request.h"

COUNTER(refused_tokens, "Wrong tokens presented")

static const char *const file_names[TOKEN_KINDS] = {"token", "read-token"};

// Under another name first, so that a crash or a full disk leaves no half-written token.
static bool make_file(const char *path, struct error *error)
{
    char token[TOKEN_MADE_SIZE], partial[PATH_MAX + 32];
    if (!token_make(token, error))
        return false;
    snprintf(partial, sizeof partial, "%s.partial", path);
    int file = open(partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool made = (file >= 0 && dprintf(file, "%s\n", token) > 0 && fsync(file) == 0 &&
                 rename(partial, path) == 0) ||
                error_set(error, ERROR_STORAGE, "cannot write %s: %s", path, strerror(errno));
    if (file >= 0)
        close(file);
    return made;
}

static bool load(const char *file, const char *state, const char *name, char token[TOKEN_SIZE],
                 struct error *error)
{
    const char *credentials = getenv("CREDENTIALS_DIRECTORY");
    char path[PATH_MAX + 16];
    if (*file)
        return token_read(file, token, error);
    snprintf(path, sizeof path, "%s/%s", credentials ? credentials : "", name);
    if (credentials && access(path, F_OK) == 0)
        return token_read(path, token, error);
    if (!*state)
        return *token || token_make(token, error);
    snprintf(path, sizeof path, "%s/%s", state, name);
    return (access(path, F_OK) == 0 || make_file(path, error)) && token_read(path, token, error);
}

bool access_load(const struct config *config, struct tokens *tokens, struct error *error)
{
    const char *const files[TOKEN_KINDS] = {config->token_file, config->read_token_file};
    for (size_t i = 0; i < TOKEN_KINDS; i++)
        if (!load(files[i], config->state, file_names[i], tokens->of[i], error))
            return false;
    return strcmp(tokens->of[TOKEN_WRITE], tokens->of[TOKEN_READ]) != 0 ||
           error_set(error, ERROR_INVALID, "the read-only and read-write tokens must differ");
}

void access_install(struct service *service, const struct tokens *tokens)
{
    struct client *client;
    LIST_FOREACH (client, &service->clients, link) {
        size_t kind = client->access == ACCESS_WRITE ? TOKEN_WRITE : TOKEN_READ;
        if (client->by_token && strcmp(tokens->of[kind], service->tokens.of[kind]) != 0) {
            client->access = ACCESS_NONE;
            feed_unsubscribe_all(client);
            client_wake(client);
        }
    }
    service->tokens = *tokens;
}

bool client_present_token(struct client *client, const char *token, size_t length)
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
                  !client_present_token(client, token->via.str.ptr, token->via.str.size)))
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
    writer_flag(request->reply, "store", request->service->journal.store);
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
