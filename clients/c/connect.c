#include "clients/c/connect.h"

#include <errno.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clients/c/link.h"
#include "clients/c/push.h"
#include "clients/c/subscribe.h"
#include "proto/base/now.h"

enum { CONNECT_MS = 10000, FIRST_PAUSE_MS = 5, LONGEST_PAUSE_MS = 500 };

void narx_free(struct narx *narx)
{
    if (!narx)
        return;
    link_close(narx);
    while (narx->child > 0 && waitpid(narx->child, NULL, 0) < 0 && errno == EINTR)
        continue;
    sessions_free(narx);
    subscriptions_free(narx);
    writer_free(&narx->output);
    msgpack_sbuffer_destroy(&narx->rows);
    free(narx->json);
    free(narx);
}

static bool greet(struct narx *narx, const char *token)
{
    if (!*narx->producer && !token_make(narx->producer, &narx->error))
        return false;
    struct writer *hello = link_begin(narx, "hello", NULL);
    writer_integer(hello, "protocol", WIRE_PROTOCOL);
    writer_text(hello, "producer", narx->producer);
    if (*token)
        writer_text(hello, "token", token);
    const msgpack_object *reply = link_call(narx);
    if (!reply) {
        link_close(narx);
        return false;
    }
    narx->has_store = value_is_true(value_get(reply, "store"));
    narx->message_bytes = (size_t)MAX(value_number(value_get(reply, "message_bytes")), 0);
    return true;
}

// Asks whichever local daemon serves this port. The token goes to no other listener.
static void find_local_token(const struct address *address, char token[TOKEN_SIZE])
{
    for (int owner = ADDRESS_USER; owner <= ADDRESS_SYSTEM && !*token; owner++) {
        char path[PATH_MAX], exact[ADDRESS_TEXT_SIZE], any[32], any_six[32];
        snprintf(any, sizeof any, "0.0.0.0:%u", address_port(address));
        snprintf(any_six, sizeof any_six, "[::]:%u", address_port(address));
        // Beside a daemon on 0.0.0.0, anyone may listen on the same port of [::1].
        bool is_four = address->socket.ss_family == AF_INET;
        const char *const served[] = {address_format(address, exact), any_six, is_four ? any : NULL,
                                      NULL};
        struct narx *local = narx_new();
        if (narx_connect(local, address_port_link(owner, address_port(address), path), NULL)) {
            link_begin(local, "tokens", NULL);
            const msgpack_object *reply = link_call(local);
            const msgpack_object *write = value_get(reply, "write");
            if (value_choice(value_get(reply, "listen"), served) >= 0 &&
                value_is_type(write, MSGPACK_OBJECT_STR))
                snprintf(token, TOKEN_SIZE, "%.*s", VALUE_TEXT(write));
        }
        narx_free(local);
    }
}

static bool dial(struct narx *narx)
{
    struct address address;
    if (!(address_is_path(narx->address) ? address_from_path : address_from_host)(
            narx->address, &address, &narx->error))
        return false;
    narx->descriptor = address_connect(&address, CONNECT_MS);
    if (narx->descriptor < 0)
        return error_set(&narx->error, ERROR_IO, "cannot connect to %s: %s; %s", narx->address,
                         strerror(errno),
                         errno == EACCES ? "only its owner and group may" : "is narxd running?");
    char token[TOKEN_SIZE];
    memcpy(token, narx->token, sizeof token);
    if (!*token && address_is_loopback(&address))
        find_local_token(&address, token);
    return greet(narx, token);
}

static const char *setting(const char *given, const char *variable)
{
    const char *value = given ? given : getenv(variable);
    return value && *value ? value : NULL;
}

static bool is_fresh(struct narx *narx)
{
    return narx && ((narx->descriptor < 0 && !narx->child && !narx->sessions) ||
                    error_set(&narx->error, ERROR_INVALID, "this handle is in use already"));
}

bool narx_connect(struct narx *narx, const char *address, const char *token)
{
    if (!is_fresh(narx))
        return false;
    char path[PATH_MAX];
    const char *token_file = setting(NULL, "NARX_TOKEN_FILE");
    address = setting(address, "NARX_ADDRESS");
    if (!address && access(address = address_default_socket(ADDRESS_USER, path), F_OK))
        address = address_default_socket(ADDRESS_SYSTEM, path);
    snprintf(narx->address, sizeof narx->address, "%s", address);
    // What is in the environment is meant for TCP.
    bool local = address_is_path(address);
    token = local ? token : setting(token, "NARX_TOKEN");
    snprintf(narx->token, sizeof narx->token, "%s", token ? token : "");
    if ((local || token || !token_file || token_read(token_file, narx->token, &narx->error)) &&
        dial(narx))
        return true;
    *narx->address = '\0';
    return false;
}

const char *narx_daemon_beside(char path[PATH_MAX])
{
    char self[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", self, sizeof self);
    const char *slash = length > 0 ? memrchr(self, '/', (size_t)length) : NULL;
    if (!slash)
        return NULL;
    snprintf(path, PATH_MAX, "%.*s/narxd", (int)(slash - self), self);
    return access(path, X_OK) == 0 ? path : NULL;
}

bool narx_start_configured(struct narx *narx, const char *program, int settings)
{
    if (!is_fresh(narx))
        return false;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return error_set(&narx->error, ERROR_IO, "cannot make a socket: %s", strerror(errno));
    char *arguments[] = {(char *)(program ? program : "narxd"), "--private",
                         settings < 0 ? NULL : "--config=/proc/self/fd/3", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    if (settings >= 0)
        posix_spawn_file_actions_adddup2(&actions, settings, 3);
    // A socket of the parent's that stayed open here would hide its closing from the other end.
    posix_spawn_file_actions_addclosefrom_np(&actions, settings < 0 ? 3 : 4);
    int status = posix_spawnp(&narx->child, *arguments, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (status) {
        close(ends[0]);
        narx->child = 0;
        return error_set(&narx->error, ERROR_IO, "cannot start %s: %s", *arguments,
                         strerror(status));
    }
    narx->descriptor = ends[0];
    snprintf(narx->address, sizeof narx->address, "the private narxd");
    return greet(narx, "");
}

bool narx_start(struct narx *narx, const char *program)
{
    return narx_start_configured(narx, program, -1);
}

bool connect_again(struct narx *narx)
{
    if (!*narx->address)
        return error_set(&narx->error, ERROR_IO, "not connected; call narx_connect or narx_start");
    if (narx->descriptor >= 0 || narx->child || narx->reconnect_ms == 0)
        return false;
    uint64_t start_ms = now_steady_ms();
    for (int pause_ms = FIRST_PAUSE_MS;; pause_ms = MIN(2 * pause_ms, LONGEST_PAUSE_MS)) {
        if (poll(NULL, 0, pause_ms) < 0)
            return false; // a signal, such as Ctrl-C
        if (dial(narx) && subscribe_resume_all(narx) && push_resume_all(narx))
            return true;
        link_close(narx);
        if (narx->error.code != ERROR_IO && narx->error.code != ERROR_LIMIT)
            return false;
        if (narx->reconnect_ms > 0 && now_steady_ms() - start_ms >= (uint64_t)narx->reconnect_ms)
            return error_within(&narx->error, "lost the connection, and tried again for %g s",
                                narx->reconnect_ms / 1e3);
    }
}
