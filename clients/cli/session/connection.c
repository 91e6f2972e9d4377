#include "clients/cli/session/connection.h"

#include <limits.h>

#include "proto/rpc/token.h"

void connection_free(struct connection *connection)
{
    narx_free(connection->narx);
    writer_free(&connection->request);
}

bool connection_failed(const struct connection *connection, struct error *error)
{
    const struct error *cause = narx_last_error(connection->narx);
    // Here ERROR_MALFORMED would mean a mistake on the command line.
    return error_set(error, cause->code == ERROR_MALFORMED ? ERROR_IO : cause->code, "%s",
                     cause->text);
}

struct narx *connection_get(struct connection *connection, struct error *error)
{
    if (connection->narx)
        return connection->narx;
    const char *address = argument_text(connection->arguments, "connect");
    const char *token_file = argument_text(connection->arguments, "token-file");
    char token[TOKEN_SIZE], daemon[PATH_MAX];
    if (token_file && !token_read(token_file, token, error))
        return NULL;
    connection->narx = narx_new();
    if (!connection->narx) {
        error_record(error, ERROR_MEMORY, NULL, "out of memory");
        return NULL;
    }
    if (!address && connection->is_private
            ? narx_start(connection->narx, narx_daemon_beside(daemon))
            : narx_connect(connection->narx, address, token_file ? token : NULL))
        return connection->narx;
    connection_failed(connection, error);
    narx_free(connection->narx);
    return connection->narx = NULL;
}

struct writer *connection_begin(struct connection *connection, const char *session)
{
    return request_begin(&connection->request, session);
}

const msgpack_object *connection_call(struct connection *connection, const char *method,
                                      struct error *error)
{
    writer_end(&connection->request);
    if (!connection_get(connection, error))
        return NULL;
    const msgpack_object *reply = narx_request(connection->narx, method, &connection->request);
    if (!reply)
        connection_failed(connection, error);
    const msgpack_object *stored = value_get(reply, "stored");
    if (!stored || value_is_true(stored))
        return reply;
    error_record(
        error, ERROR_STORAGE, NULL,
        "%s took effect, but the store is failing, so a restart would undo it; see: narxctl status",
        method);
    return NULL;
}

const msgpack_object *connection_ask(struct connection *connection, const char *method,
                                     const char *session, struct error *error)
{
    connection_begin(connection, session);
    return connection_call(connection, method, error);
}

struct narx_session *connection_open_session(struct connection *connection, const char *session,
                                             const msgpack_object *settings, struct error *error)
{
    if (!connection_get(connection, error))
        return NULL;
    struct narx_session *opened = narx_open_value(connection->narx, session, settings);
    if (!opened)
        connection_failed(connection, error);
    return opened;
}

bool connection_name_temporary(const struct connection *connection, struct phrase *name,
                               struct error *error)
{
    char unique[TOKEN_MADE_SIZE];
    if (!token_make(unique, error))
        return false;
    *name = phrase_format("%s-%.12s", connection->arguments->command->name, unique);
    return true;
}

bool connection_delete_temporary(struct connection *connection, const char *name, bool done,
                                 struct error *error)
{
    struct error ignored;
    if (narx_descriptor(connection->narx) < 0)
        return done;
    return connection_ask(connection, "delete", name, done ? error : &ignored) && done;
}

bool connection_check_keep(const struct connection *connection, struct error *error)
{
    return !argument_text(connection->arguments, "keep") ||
           argument_text(connection->arguments, "connect") ||
           usage_error(error, "--keep needs --connect, since a private daemon keeps nothing");
}
