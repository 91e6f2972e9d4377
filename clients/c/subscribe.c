#include "clients/c/subscribe.h"

#include "clients/c/link.h"
#include "proto/rpc/notice.h"

bool subscribe_send(struct narx *narx, struct subscription *subscription)
{
    const struct narx_feed *feed = &subscription->feed;
    struct writer *request = link_begin(narx, "subscribe", subscription->pattern);
    writer_flag(request, "packed", true);
    writer_list(request, "topics");
    for (size_t i = 0; topic_names[i]; i++)
        if (!feed->topics || feed->topics & 1U << i)
            writer_text(request, NULL, topic_names[i]);
    writer_end(request);
    if (feed->every)
        writer_integer(request, "every", feed->every);
    if (feed->interval_ms)
        writer_integer(request, "interval_ms", feed->interval_ms);
    if (feed->resume)
        writer_integer(request, "from", (int64_t)feed->from);
    if (feed->resume && subscription->from_event)
        writer_integer(request, "from_event", (int64_t)subscription->from_event);
    subscription->resuming = feed->resume;
    const msgpack_object *reply = link_call(narx);
    subscription->number = value_number(value_get(reply, "subscription"));
    return reply;
}

bool subscribe_resume_all(struct narx *narx)
{
    for (struct subscription *each = narx->subscriptions; each; each = each->next)
        each->number = -1;
    for (struct subscription *each = narx->subscriptions; each; each = each->next) {
        // A daemon with no store may have begun the session anew.
        each->feed.resume = each->feed.resume && narx->has_store;
        if (!subscribe_send(narx, each))
            return false;
    }
    return true;
}
