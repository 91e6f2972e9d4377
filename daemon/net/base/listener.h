// Listening sockets: made here, or inherited from systemd. Each is non-blocking.
#pragma once

#include "proto/base/directory.h"
#include "proto/rpc/address.h"

// `type` is SOCK_STREAM, which also listens, or SOCK_DGRAM. Afterwards `address` has the port that
// was given, if it asked for 0. Returns -1 on failure.
int listener_bind(struct address *address, int type, struct error *error);

// For its owner and group only. It replaces a dead daemon's socket, and nothing else.
int listener_bind_path(const char *path, struct error *error);

// Takes the next socket that systemd passed under `name`, or returns -1. NULL stands for any name
// but "http".
int listener_inherit(const char *name, struct address *address);
