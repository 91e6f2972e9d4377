#include "clients/mqtt/outbox.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

enum { MOST_UNSENT = 1024 };

void outbox_init(struct outbox *outbox, int doorbell)
{
    outbox->doorbell = doorbell;
    pthread_mutex_init(&outbox->lock, NULL);
    STAILQ_INIT(&outbox->letters);
}

void outbox_free(struct outbox *outbox)
{
    for (struct letter *letter; (letter = outbox_take(outbox));)
        free(letter);
    pthread_mutex_destroy(&outbox->lock);
}

bool outbox_has_room(const struct outbox *outbox)
{
    return outbox->is_open && outbox->unsent < MOST_UNSENT;
}

bool outbox_add(struct outbox *outbox, const char *topic, const char *payload, size_t size, int qos)
{
    size_t topic_size = strlen(topic) + 1;
    struct letter *letter = malloc(sizeof *letter + size + topic_size);
    if (!letter)
        return false;
    *letter = (struct letter){.size = size, .qos = qos};
    letter->topic = memcpy(mempcpy(letter->payload, payload, size), topic, topic_size);
    outbox->unsent++;
    pthread_mutex_lock(&outbox->lock);
    bool is_first = STAILQ_EMPTY(&outbox->letters);
    STAILQ_INSERT_TAIL(&outbox->letters, letter, link);
    pthread_mutex_unlock(&outbox->lock);
    if (is_first)
        eventfd_write(outbox->doorbell, 1);
    return true;
}

struct letter *outbox_take(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    struct letter *letter = STAILQ_FIRST(&outbox->letters);
    if (letter)
        STAILQ_REMOVE_HEAD(&outbox->letters, link);
    pthread_mutex_unlock(&outbox->lock);
    return letter;
}
