// InfluxDB's write requests, as a third transport. A session gets such a port with its first one.
#pragma once

#include <sys/queue.h>

#include "daemon/service/service.h"
#include "proto/base/span.h"

// The caller fills in the first four, zeroes the rest, and keeps it until `done` or writes_cancel.
struct write_request {
    struct span lines;
    int64_t unit_ns; // of its timestamps
    // Comes once its whole samples are on disk, or with `error`. It must not call the service.
    void (*done)(void *context);
    void *context;
    // ERROR_INVALID means that some lines were refused and the others taken. After any other code,
    // the request can be made again.
    struct error error;

    struct write_port *writes; // NULL unless it is under way
    TAILQ_ENTRY(write_request) link;
    enum { WRITE_QUEUED, WRITE_READING, WRITE_SETTLING, WRITE_SYNCING, WRITE_DONE } stage;
    int64_t latest_ns;
    uint64_t sync;
};

// False, with the request's error set, if it is refused at once. `done` then does not come.
bool writes_start(struct service *service, const char *session, struct write_request *request);
void writes_cancel(struct write_request *request);
// Closes the port of one session, or with NULL, every one.
void writes_close(const char *session);
