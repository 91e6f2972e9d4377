// Addresses as users write them, a socket path or HOST:PORT, and where a local daemon keeps things.
#pragma once

#include <limits.h>
#include <sys/socket.h>

#include "proto/base/error.h"

enum { ADDRESS_TEXT_SIZE = 320 };

struct address {
    struct sockaddr_storage socket;
    socklen_t size;
};

// A path has a slash, or no colon.
bool address_is_path(const char *text);
bool address_from_path(const char *path, struct address *address, struct error *error);
// HOST:PORT or [IPV6]:PORT. No host means 127.0.0.1, and a name prefers IPv4. It may block on DNS.
bool address_from_host(const char *text, struct address *address, struct error *error);

bool address_is_loopback(const struct address *address);
unsigned address_port(const struct address *address);
// Returns `text`.
const char *address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE]);

// Sends each write at once, and notices within half a minute that the other machine lost power.
void address_tune_tcp(int descriptor);
// A blocking stream socket, or -1 with errno set.
int address_connect(const struct address *address, int timeout_ms);

enum address_owner { ADDRESS_USER, ADDRESS_SYSTEM };

// Default places. Each returns `path`.
const char *address_state_directory(char path[PATH_MAX]);
const char *address_default_socket(enum address_owner owner, char path[PATH_MAX]);
// A link from a TCP port to the Unix socket of the daemon that serves it, where local clients can
// ask for the token.
const char *address_port_link(enum address_owner owner, unsigned port, char path[PATH_MAX]);
