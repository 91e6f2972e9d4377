// Following feeds, and resuming them on a new connection.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/c/link.h"
#include "proto/base/now.h"
#include "proto/rpc/notice.h"

struct subscription {
    struct subscription *next;
    struct narx_feed feed; // `from` follows what has arrived
    double number;
    bool resuming;
    uint64_t from_event; // how many events with the seq `from` have arrived
    char pattern[];
};

void subscriptions_free(struct narx *narx)
{
    for (struct subscription *subscription; (subscription = narx->subscriptions);) {
        narx->subscriptions = subscription->next;
        free(subscription);
    }
    msgpack_sbuffer_destroy(&narx->notices);
    msgpack_unpacked_destroy(&narx->queued_notice);
}

static bool subscribe(struct narx *narx, struct subscription *subscription)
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

bool narx_subscribe(struct narx *narx, const char *pattern, const struct narx_feed *feed)
{
    struct subscription *subscription = calloc(1, sizeof *subscription + strlen(pattern) + 1);
    if (!subscription)
        return error_no_memory(&narx->error);
    memcpy(subscription->pattern, pattern, strlen(pattern) + 1);
    if (feed)
        subscription->feed = *feed;
    while (!subscribe(narx, subscription)) {
        if (!link_recover(narx)) {
            free(subscription);
            return false;
        }
    }
    subscription->next = narx->subscriptions;
    narx->subscriptions = subscription;
    return true;
}

bool subscriptions_resume(struct narx *narx)
{
    for (struct subscription *each = narx->subscriptions; each; each = each->next)
        each->number = -1;
    for (struct subscription *each = narx->subscriptions; each; each = each->next) {
        // A daemon with no store may have begun the session anew.
        each->feed.resume = each->feed.resume && narx->has_store;
        if (!subscribe(narx, each))
            return false;
    }
    return true;
}

static const msgpack_object *parameters_of(const msgpack_object *notification)
{
    return value_at(value_at(notification, 2), 0);
}

void subscriptions_note(struct narx *narx, const msgpack_object *notification)
{
    const msgpack_object *map = parameters_of(notification);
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

static bool present(struct narx *narx, const msgpack_object *notification,
                    struct narx_notice *notice)
{
    const msgpack_object *map = parameters_of(notification);
    const msgpack_object *session = value_get(map, "session"), *rows = value_get(map, "rows");
    int kind = value_choice(value_at(notification, 1), notice_names);
    if (kind < 0 || !value_is_type(session, MSGPACK_OBJECT_STR))
        return true;
    narx->notice = *map;
    snprintf(narx->notice_session, sizeof narx->notice_session, "%.*s", VALUE_TEXT(session));
    *notice = (struct narx_notice){.kind = notice_names[kind], .session = narx->notice_session};
    double width = value_number(value_get(map, "width"));
    if (!rows || !(width >= 1))
        return true;
    notice->width = (size_t)width;
    notice->count = value_doubles_count(rows) / notice->width;
    return (notice->rows = link_rows(narx, rows));
}

bool narx_next(struct narx *narx, int timeout_ms, struct narx_notice *notice)
{
    uint64_t deadline_ms = timeout_ms > 0 ? now_steady_ms() + timeout_ms : 0;
    *notice = (struct narx_notice){0};
    while (!notice->kind) {
        if (narx->notices_read < narx->notices.size) {
            if (msgpack_unpack_next(&narx->queued_notice, narx->notices.data, narx->notices.size,
                                    &narx->notices_read) <= 0)
                return error_no_memory(&narx->error);
            if (!present(narx, &narx->queued_notice.data, notice))
                return false;
            continue;
        }
        narx->notices.size = narx->notices_read = 0;
        struct wire_message message;
        int64_t left_ms = timeout_ms > 0 ? (int64_t)(deadline_ms - now_steady_ms()) : 0;
        int wait_ms = timeout_ms < 0 ? LINK_FOR_EVER : (int)MAX(left_ms, 0);
        enum link_outcome outcome = link_receive(narx, wait_ms, &message);
        if (outcome == LINK_NOTHING)
            return true;
        if (outcome == LINK_FAILED ? !link_recover(narx) : !present(narx, &message.value, notice))
            return false;
    }
    return true;
}

const msgpack_object *narx_notice_value(const struct narx *narx)
{
    return &narx->notice;
}

const char *narx_notice_json(struct narx *narx)
{
    return link_json(narx, &narx->notice);
}
