#include "clients/cli/session/connection.h"

#include <limits.h>

#include "proto/rpc/token.h"

void client_free(struct client *client)
{
    narx_free(client->narx);
    writer_free(&client->request);
}

bool client_failed(const struct client *client, struct error *error)
{
    const struct error *cause = narx_last_error(client->narx);
    // Here ERROR_MALFORMED would mean a mistake on the command line.
    return error_set(error, cause->code == ERROR_MALFORMED ? ERROR_IO : cause->code, "%s",
                     cause->text);
}

struct narx *client_connect(struct client *client, struct error *error)
{
    if (client->narx)
        return client->narx;
    const char *address = argument_text(client->arguments, "connect");
    const char *token_file = argument_text(client->arguments, "token-file");
    char token[TOKEN_SIZE], daemon[PATH_MAX];
    if (token_file && !token_read(token_file, token, error))
        return NULL;
    client->narx = narx_new();
    if (!client->narx) {
        error_record(error, ERROR_MEMORY, NULL, "out of memory");
        return NULL;
    }
    if (!address && client->arguments->command->private_daemon
            ? narx_start(client->narx, narx_daemon_beside(daemon))
            : narx_connect(client->narx, address, token_file ? token : NULL))
        return client->narx;
    client_failed(client, error);
    narx_free(client->narx);
    return client->narx = NULL;
}

struct writer *client_begin(struct client *client, const char *session)
{
    return request_begin(&client->request, session);
}

const msgpack_object *client_call(struct client *client, const char *method, struct error *error)
{
    writer_end(&client->request);
    if (!client_connect(client, error))
        return NULL;
    const msgpack_object *reply = narx_request(client->narx, method, &client->request);
    if (!reply)
        client_failed(client, error);
    const msgpack_object *stored = value_get(reply, "stored");
    if (!stored || value_is_true(stored))
        return reply;
    error_record(
        error, ERROR_STORAGE, NULL,
        "%s took effect, but the store is failing, so a restart would undo it; see: narxctl status",
        method);
    return NULL;
}

const msgpack_object *client_ask(struct client *client, const char *method, const char *session,
                                 struct error *error)
{
    client_begin(client, session);
    return client_call(client, method, error);
}

struct narx_session *client_open(struct client *client, const char *session,
                                 const msgpack_object *settings, struct error *error)
{
    if (!client_connect(client, error))
        return NULL;
    struct narx_session *opened = narx_open_value(client->narx, session, settings);
    if (!opened)
        client_failed(client, error);
    return opened;
}
