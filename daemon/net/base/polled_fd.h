// A non-blocking socket on the loop, for code that does its own reading and writing.
#pragma once

#include <uv.h>

// `events` holds UV_READABLE and UV_WRITABLE. An error shows as whichever are wanted.
typedef void polled_fd_handler(void *context, int events);

struct polled_fd {
    uv_poll_t poll;
    int descriptor, events;
    polled_fd_handler *handler;
    void *context;
};

// Takes over the descriptor. Returns NULL, having closed it, on failure or if it is -1.
struct polled_fd *polled_fd_open(uv_loop_t *loop, int descriptor, polled_fd_handler *handler,
                                 void *context);
void polled_fd_want(struct polled_fd *polled, int events);
// Closes the descriptor at once, so that its address is free. `polled` may be NULL.
void polled_fd_close(struct polled_fd *polled);
