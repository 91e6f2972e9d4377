// A non-blocking socket on the loop, for code that does its own reading and writing.
#pragma once

#include <uv.h>

// `events` holds UV_READABLE and UV_WRITABLE. An error shows as whichever are wanted.
typedef void watch_handler(void *context, int events);

struct watch {
    uv_poll_t poll;
    int descriptor, events;
    watch_handler *handler;
    void *context;
};

// Takes over the descriptor. Returns NULL, having closed it, on failure or if it is -1.
struct watch *watch_open(uv_loop_t *loop, int descriptor, watch_handler *handler, void *context);
void watch_want(struct watch *watch, int events);
// Closes the descriptor at once, so that its address is free. `watch` may be NULL.
void watch_close(struct watch *watch);
