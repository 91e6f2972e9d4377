#include "daemon/service/base/counter.h"

#include <string.h>

static struct counter *first;

void counter_register(struct counter *counter)
{
    struct counter **at = &first;
    while (*at && strcmp((*at)->name, counter->name) < 0)
        at = &(*at)->next;
    counter->next = *at;
    *at = counter;
}

const struct counter *counter_first(void)
{
    return first;
}
