// Messages to publish, on their way from the relay's thread to the broker's.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>

struct outgoing {
    STAILQ_ENTRY(outgoing) link;
    const char *topic;
    size_t size;
    int qos;
    char payload[];
};

struct outbox {
    int wakeup; // an eventfd, written when the first message comes
    pthread_mutex_t lock;
    STAILQ_HEAD(, outgoing) messages;
    atomic_bool is_open;  // the broker is connected
    atomic_size_t unsent; // here or in the library; the broker's thread counts them down
};

void outbox_init(struct outbox *outbox, int wakeup);
void outbox_free(struct outbox *outbox);

// False while the broker is away or much is unsent.
bool outbox_has_room(const struct outbox *outbox);
// False if memory ran out.
bool outbox_add(struct outbox *outbox, const char *topic, const char *payload, size_t size,
                int qos);
// The oldest, for the caller to free, or NULL.
struct outgoing *outbox_take(struct outbox *outbox);
