// Events that outlive the call that raised them.
#pragma once

#include "daemon/core/session/session.h"

struct event {
    struct event *next;
    uint64_t seq;
    double time;         // Unix seconds
    char *kind, *output; // `output` is empty for none
    char text[];
};

// Oldest first. A zeroed one is empty.
struct event_list {
    struct event *first, *last;
    size_t count;
};

// Both return NULL on failure. Free an event with free().
struct event *event_new(const struct session_event *source);
struct event *event_read(const msgpack_object *map);
void event_write(const struct event *event, struct writer *writer);

// Takes the event, and frees the oldest if there are then more than `most`.
void event_list_add(struct event_list *list, struct event *event, size_t most);
// Removes the oldest, or returns NULL.
struct event *event_list_take(struct event_list *list);
void event_list_clear(struct event_list *list);
void event_list_write(const struct event_list *list, const char *key, struct writer *writer);
