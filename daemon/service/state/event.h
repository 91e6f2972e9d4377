// Events that outlive the call that raised them.
#pragma once

#include "daemon/core/session/session.h"

struct event {
    struct event *next;
    uint64_t seq, index; // `index` counts the earlier events with that `seq`
    double time;         // Unix seconds
    char *kind, *output; // `output` is empty for none
    struct session_alarm alarm;
    char text[];
};

// A place in a session's feed: before the result `seq`, and after `event` events with that `seq`.
struct feed_position {
    uint64_t seq, event;
};

static inline struct feed_position event_after(const struct event *event)
{
    return (struct feed_position){event->seq, event->index + 1};
}

static inline bool event_is_before(const struct event *event, struct feed_position position)
{
    return event->seq < position.seq ||
           (event->seq == position.seq && event->index < position.event);
}

// Oldest first. A zeroed one is empty.
struct event_list {
    struct event *first, *last;
    size_t count;
};

// Each returns NULL on failure. Free an event with free().
struct event *event_new(const struct session_event *source);
struct event *event_read(const msgpack_object *map);
struct event *event_decode(const msgpack_sbuffer *bytes);
struct event *event_copy(const struct event *event);
void event_write(const struct event *event, struct writer *writer);

// Gives the event the index that follows those in the list.
void event_number(const struct event_list *list, struct event *event);
bool event_list_has(const struct event_list *list, const struct event *event);
// Takes the event, and frees the oldest if there are then more than `most`.
void event_list_add(struct event_list *list, struct event *event, size_t most);
// Removes the oldest, or returns NULL.
struct event *event_list_take(struct event_list *list);
void event_list_clear(struct event_list *list);
void event_list_write(const struct event_list *list, const char *key, struct writer *writer);
