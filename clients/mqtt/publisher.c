#include "clients/mqtt/publisher.h"

#include "proto/base/now.h"

enum { NOTICES_A_TURN = 16 };

static bool publish(void *context, const char *session, const char *message, size_t size)
{
    struct publisher *publisher = context;
    char topic[EXPANDED_TOPIC_SIZE];
    size_t line_end = publisher->settings->feed.format != ENCODER_MSGPACK;
    return outbox_add(publisher->outbox, feed_topic_expand(publisher->settings, session, topic),
                      message, size - line_end, (int)publisher->settings->qos);
}

bool publisher_open(struct publisher *publisher, struct error *error)
{
    const struct feed_settings *feed = &publisher->settings->feed;
    narx_set_reconnect_ms(publisher->narx, 1);
    publisher->encoder = encoder_new(feed->format, publish, publisher);
    if (!publisher->encoder)
        return error_no_memory(error);
    if (narx_subscribe(publisher->narx, feed->session,
                       &(struct narx_feed){publisher->settings->topics, (unsigned)feed->every}))
        return true;
    *error = *narx_last_error(publisher->narx);
    return error_within(error, "the feed of %s", feed->session);
}

void publisher_serve(struct publisher *publisher)
{
    publisher->more = true;
    for (size_t i = 0; publisher->more && i < NOTICES_A_TURN && outbox_has_room(publisher->outbox);
         i++) {
        struct narx_notice notice;
        if (!narx_next(publisher->narx, 0, &notice))
            log_message(&publisher->log_throttle, "the feed of %s: %s",
                        publisher->settings->feed.session, narx_error(publisher->narx));
        publisher->more = notice.kind;
        size_t lost = notice.kind ? encoder_take(publisher->encoder, notice.kind,
                                                 narx_notice_value(publisher->narx), now_unix_us())
                                  : 0;
        if (lost)
            log_message(&publisher->log_throttle,
                        "dropped %zu messages of %s while the broker was away or behind", lost,
                        notice.session);
    }
}

void publisher_close(struct publisher *publisher)
{
    encoder_free(publisher->encoder);
    narx_free(publisher->narx);
    *publisher = (struct publisher){publisher->settings, publisher->outbox};
}
