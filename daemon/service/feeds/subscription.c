#include "daemon/service/feeds/subscription.h"

#include <stdlib.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/state/service_state.h"

GAUGE(subscriptions, "Subscriptions that are open")

void subscription_add(struct subscription *subscription)
{
    struct service *service = subscription->client->service;
    LIST_INSERT_HEAD(&subscription->client->subscriptions, subscription, of_client);
    LIST_INSERT_HEAD(&service->subscriptions, subscription, of_service);
    subscriptions_counter.value = ++service->subscription_count;
}

void subscription_end(struct subscription *subscription)
{
    for (struct feed *feed = LIST_FIRST(&subscription->feeds), *next; feed; feed = next) {
        next = LIST_NEXT(feed, of_subscription);
        feed_close(feed);
    }
    LIST_REMOVE(subscription, of_client);
    LIST_REMOVE(subscription, of_service);
    subscriptions_counter.value = --subscription->client->service->subscription_count;
    free(subscription);
}

void subscription_end_all(struct client *client)
{
    for (struct subscription *each = LIST_FIRST(&client->subscriptions), *next; each; each = next) {
        next = LIST_NEXT(each, of_client);
        subscription_end(each);
    }
}

struct subscription *subscription_find(const struct client *client, uint64_t number)
{
    struct subscription *subscription = LIST_FIRST(&client->subscriptions);
    while (subscription && subscription->number != number)
        subscription = LIST_NEXT(subscription, of_client);
    return subscription;
}
