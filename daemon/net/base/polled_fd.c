#include "daemon/net/base/polled_fd.h"

#include <stdlib.h>
#include <unistd.h>

struct watch *watch_open(uv_loop_t *loop, int descriptor, watch_handler *handler, void *context)
{
    struct watch *watch = descriptor < 0 ? NULL : malloc(sizeof *watch);
    if (watch) {
        *watch = (struct watch){.descriptor = descriptor, .handler = handler, .context = context};
        if (uv_poll_init(loop, &watch->poll, descriptor) == 0)
            return watch;
    }
    free(watch);
    if (descriptor >= 0)
        close(descriptor);
    return NULL;
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct watch *watch = (struct watch *)poll;
    // libuv stops polling after an error.
    if (status < 0) {
        events = watch->events;
        watch->events = 0;
    }
    watch->handler(watch->context, events);
}

void watch_want(struct watch *watch, int events)
{
    if (events != watch->events)
        uv_poll_start(&watch->poll, watch->events = events, on_poll);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle);
}

void watch_close(struct watch *watch)
{
    if (!watch)
        return;
    uv_close((uv_handle_t *)&watch->poll, on_closed);
    close(watch->descriptor);
}
