// Subscribing to feeds, and taking their notices.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/c/connect.h"
#include "clients/c/link.h"
#include "clients/c/subscribe.h"
#include "proto/base/now.h"
#include "proto/rpc/notice.h"

bool narx_subscribe(struct narx *narx, const char *pattern, const struct narx_feed *feed)
{
    struct subscription *subscription = calloc(1, sizeof *subscription + strlen(pattern) + 1);
    if (!subscription)
        return error_no_memory(&narx->error);
    memcpy(subscription->pattern, pattern, strlen(pattern) + 1);
    if (feed)
        subscription->feed = *feed;
    while (!subscribe_send(narx, subscription)) {
        if (!connect_again(narx)) {
            free(subscription);
            return false;
        }
    }
    subscription->next = narx->subscriptions;
    narx->subscriptions = subscription;
    return true;
}

static bool present(struct narx *narx, const msgpack_object *notification,
                    struct narx_notice *notice)
{
    const msgpack_object *map = notification_parameters(notification);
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
    return (notice->rows = handle_rows(narx, rows));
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
        if (outcome == LINK_FAILED ? !connect_again(narx) : !present(narx, &message.value, notice))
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
    return handle_json(narx, &narx->notice);
}
