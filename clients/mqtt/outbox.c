#include "clients/mqtt/outbox.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

enum { MOST_UNSENT = 1024 };

void outbox_init(struct outbox *outbox, int wakeup)
{
    outbox->wakeup = wakeup;
    pthread_mutex_init(&outbox->lock, NULL);
    STAILQ_INIT(&outbox->messages);
}

void outbox_free(struct outbox *outbox)
{
    for (struct outgoing *message; (message = outbox_take(outbox));)
        free(message);
    pthread_mutex_destroy(&outbox->lock);
}

bool outbox_has_room(const struct outbox *outbox)
{
    return outbox->is_open && outbox->unsent < MOST_UNSENT;
}

bool outbox_add(struct outbox *outbox, const char *topic, const char *payload, size_t size, int qos)
{
    size_t topic_size = strlen(topic) + 1;
    struct outgoing *message = malloc(sizeof *message + size + topic_size);
    if (!message)
        return false;
    *message = (struct outgoing){.size = size, .qos = qos};
    message->topic = memcpy(mempcpy(message->payload, payload, size), topic, topic_size);
    outbox->unsent++;
    pthread_mutex_lock(&outbox->lock);
    bool is_first = STAILQ_EMPTY(&outbox->messages);
    STAILQ_INSERT_TAIL(&outbox->messages, message, link);
    pthread_mutex_unlock(&outbox->lock);
    if (is_first)
        eventfd_write(outbox->wakeup, 1);
    return true;
}

struct outgoing *outbox_take(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    struct outgoing *message = STAILQ_FIRST(&outbox->messages);
    if (message)
        STAILQ_REMOVE_HEAD(&outbox->messages, link);
    pthread_mutex_unlock(&outbox->lock);
    return message;
}
