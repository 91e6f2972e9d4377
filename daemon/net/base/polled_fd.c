#include "daemon/net/base/polled_fd.h"

#include <stdlib.h>
#include <unistd.h>

struct polled_fd *polled_fd_open(uv_loop_t *loop, int descriptor, polled_fd_handler *handler,
                                 void *context)
{
    struct polled_fd *polled = descriptor < 0 ? NULL : malloc(sizeof *polled);
    if (polled) {
        *polled =
            (struct polled_fd){.descriptor = descriptor, .handler = handler, .context = context};
        if (uv_poll_init(loop, &polled->poll, descriptor) == 0)
            return polled;
    }
    free(polled);
    if (descriptor >= 0)
        close(descriptor);
    return NULL;
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct polled_fd *polled = (struct polled_fd *)poll;
    // libuv stops polling after an error.
    if (status < 0) {
        events = polled->events;
        polled->events = 0;
    }
    polled->handler(polled->context, events);
}

void polled_fd_want(struct polled_fd *polled, int events)
{
    if (events != polled->events)
        uv_poll_start(&polled->poll, polled->events = events, on_poll);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle);
}

void polled_fd_close(struct polled_fd *polled)
{
    if (!polled)
        return;
    uv_close((uv_handle_t *)&polled->poll, on_closed);
    close(polled->descriptor);
}
