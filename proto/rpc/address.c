#include "proto/rpc/address.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

bool address_is_path(const char *text)
{
    return strchr(text, '/') ? !strstr(text, "://") : !strchr(text, ':');
}

bool address_from_path(const char *path, struct address *address, struct error *error)
{
    struct sockaddr_un local = {.sun_family = AF_UNIX};
    if (!*path || strlen(path) >= sizeof local.sun_path)
        return error_set(error, ERROR_INVALID,
                         "a socket path must be 1 to %zu bytes long, not \"%s\"",
                         sizeof local.sun_path - 1, path);
    memcpy(local.sun_path, path, strlen(path) + 1);
    memcpy(&address->socket, &local, sizeof local);
    address->size = sizeof local;
    return true;
}

bool address_from_host(const char *text, struct address *address, struct error *error)
{
    const char *colon = strrchr(text, ':');
    char *end = NULL;
    unsigned long port = colon ? strtoul(colon + 1, &end, 10) : 0;
    if (!colon || end == colon + 1 || *end || port > 65535 || strchr(text, '/'))
        return error_set(error, ERROR_INVALID, "\"%s\" must be HOST:PORT, such as 127.0.0.1:6279",
                         text);
    int bracket = *text == '[' && colon[-1] == ']';
    char host[ADDRESS_TEXT_SIZE];
    snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2 * bracket, text + bracket);
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(*host ? host : "127.0.0.1", colon + 1, &hints, &found);
    if (status)
        return error_set(error, ERROR_IO, "cannot find the host \"%s\": %s", host,
                         gai_strerror(status));
    const struct addrinfo *best = found;
    for (const struct addrinfo *each = found->ai_next; each; each = each->ai_next)
        if (best->ai_family != AF_INET && each->ai_family == AF_INET)
            best = each;
    memcpy(&address->socket, best->ai_addr, best->ai_addrlen);
    address->size = best->ai_addrlen;
    freeaddrinfo(found);
    return true;
}

bool address_is_loopback(const struct address *address)
{
    const struct sockaddr_in *four = (const void *)&address->socket;
    const struct sockaddr_in6 *six = (const void *)&address->socket;
    if (address->socket.ss_family == AF_INET)
        return ntohl(four->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return address->socket.ss_family == AF_INET6 && IN6_IS_ADDR_LOOPBACK(&six->sin6_addr);
}

unsigned address_port(const struct address *address)
{
    struct sockaddr_in four; // IPv6 keeps its port in the same place
    memcpy(&four, &address->socket, sizeof four);
    return ntohs(four.sin_port);
}

const char *address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE])
{
    const struct sockaddr_un *local = (const void *)&address->socket;
    char host[INET6_ADDRSTRLEN + 16] = "";
    bool six = address->socket.ss_family == AF_INET6;
    if (address->socket.ss_family == AF_UNIX) {
        snprintf(text, ADDRESS_TEXT_SIZE, "%.*s", (int)sizeof local->sun_path, local->sun_path);
        return text;
    }
    getnameinfo((const void *)&address->socket, address->size, host, sizeof host, NULL, 0,
                NI_NUMERICHOST);
    snprintf(text, ADDRESS_TEXT_SIZE, "%s%s%s:%u", six ? "[" : "", host, six ? "]" : "",
             address_port(address));
    return text;
}

static void set_option(int descriptor, int level, int name, int value)
{
    setsockopt(descriptor, level, name, &value, sizeof value);
}

void address_tune_tcp(int descriptor)
{
    set_option(descriptor, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(descriptor, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, 10);
    set_option(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, 2);
}

int address_connect(const struct address *address, int timeout_ms)
{
    int descriptor = socket(address->socket.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return -1;
    struct timeval timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000L};
    setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    if (connect(descriptor, (const void *)&address->socket, address->size)) {
        int cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
        close(descriptor);
        errno = cause;
        return -1;
    }
    timeout = (struct timeval){0};
    setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    if (address->socket.ss_family != AF_UNIX)
        address_tune_tcp(descriptor);
    return descriptor;
}

const char *address_state_directory(char path[PATH_MAX])
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (geteuid() != 0 && state && *state)
        snprintf(path, PATH_MAX, "%s/narxd", state);
    else if (geteuid() != 0 && home && *home)
        snprintf(path, PATH_MAX, "%s/.local/state/narxd", home);
    else
        snprintf(path, PATH_MAX, "/var/lib/narxd");
    return path;
}

static const char *runtime_file(enum address_owner owner, const char *name, char path[PATH_MAX])
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    if (owner == ADDRESS_USER && runtime && *runtime)
        snprintf(path, PATH_MAX, "%s/narxd", runtime);
    else if (owner == ADDRESS_SYSTEM || geteuid() == 0)
        snprintf(path, PATH_MAX, "/run/narxd");
    else
        address_state_directory(path);
    size_t length = strlen(path);
    snprintf(path + length, PATH_MAX - length, "/%s", name);
    return path;
}

const char *address_default_socket(enum address_owner owner, char path[PATH_MAX])
{
    return runtime_file(owner, "narxd.sock", path);
}

const char *address_port_link(enum address_owner owner, unsigned port, char path[PATH_MAX])
{
    char name[32];
    snprintf(name, sizeof name, "port-%u.sock", port);
    return runtime_file(owner, name, path);
}
