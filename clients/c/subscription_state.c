#include "clients/c/subscription_state.h"

#include <stdlib.h>

void subscriptions_free(struct narx *narx)
{
    for (struct subscription *subscription; (subscription = narx->subscriptions);) {
        narx->subscriptions = subscription->next;
        free(subscription);
    }
    msgpack_sbuffer_destroy(&narx->notices);
    msgpack_unpacked_destroy(&narx->queued_notice);
}

void subscriptions_advance(struct narx *narx, const msgpack_object *notification)
{
    const msgpack_object *map = notification_parameters(notification);
    struct subscription *subscription = narx->subscriptions;
    while (subscription && subscription->number != value_number(value_get(map, "subscription")))
        subscription = subscription->next;
    if (!subscription || !value_is_text(value_get(map, "session"), subscription->pattern))
        return;
    const msgpack_object *index = value_get(map, "index"), *seq = value_get(map, "seq");
    seq = seq ? seq : value_get(map, "next");
    if (subscription->resuming && value_is_text(value_at(notification, 1), "layout")) {
        subscription->resuming = false;
    } else if (value_is_type(seq, MSGPACK_OBJECT_POSITIVE_INTEGER)) {
        subscription->feed.resume = true;
        subscription->feed.from = seq->via.u64;
        subscription->from_event = value_is_number(index) ? index->via.u64 + 1 : 0;
    }
}
