#include "daemon/net/base/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

enum { MOST_INHERITED = 64, PROBE_MS = 1000 };

int listener_bind(struct address *address, int type, struct error *error)
{
    int descriptor = socket(address->socket.ss_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int on = 1;
    if (descriptor >= 0 && type == SOCK_STREAM)
        setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (descriptor >= 0 && bind(descriptor, (void *)&address->socket, address->size) == 0 &&
        (type != SOCK_STREAM || listen(descriptor, SOMAXCONN) == 0) &&
        getsockname(descriptor, (void *)&address->socket, &address->size) == 0)
        return descriptor;
    const char *cause = strerror(errno);
    char text[ADDRESS_TEXT_SIZE];
    error_record(error, ERROR_IO, NULL, "cannot listen on %s: %s", address_format(address, text),
                 cause);
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

static bool clear_path(const char *path, const struct address *address, struct error *error)
{
    struct stat status;
    if (lstat(path, &status))
        return make_parent(path, error);
    if (!S_ISSOCK(status.st_mode))
        return error_set(error, ERROR_EXISTS, "%s is there already, and is not a socket", path);
    int probe = address_connect(address, PROBE_MS);
    if (probe < 0 && errno == ECONNREFUSED)
        unlink(path);
    if (probe < 0)
        return true;
    close(probe);
    return error_set(error, ERROR_BUSY,
                     "another narxd is listening on %s; stop it, or choose another socket", path);
}

int listener_bind_path(const char *path, struct error *error)
{
    struct address address;
    if (!address_from_path(path, &address, error) || !clear_path(path, &address, error))
        return -1;
    mode_t mask = umask(0117);
    int descriptor = listener_bind(&address, SOCK_STREAM, error);
    umask(mask);
    return descriptor;
}

int listener_inherit(const char *name, struct address *address)
{
    static bool taken[MOST_INHERITED];
    char **names = NULL;
    int count = sd_listen_fds_with_names(0, &names), descriptor = -1;
    for (int i = 0; i < count; i++) {
        bool matches = name ? strcmp(names[i], name) == 0 : strcmp(names[i], "http") != 0;
        if (descriptor < 0 && matches && i < MOST_INHERITED && !taken[i]) {
            taken[i] = true;
            descriptor = SD_LISTEN_FDS_START + i;
        }
        free(names[i]);
    }
    free(names);
    if (descriptor >= 0) {
        *address = (struct address){.size = sizeof address->socket};
        getsockname(descriptor, (void *)&address->socket, &address->size);
        fcntl(descriptor, F_SETFL, O_NONBLOCK);
    }
    return descriptor;
}
