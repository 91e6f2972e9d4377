#include "clients/mqtt/sink.h"

#include "proto/base/now.h"

enum { NOTICES_A_TURN = 16 };

static bool publish(void *context, const char *session, const char *message, size_t size)
{
    struct sink *sink = context;
    char topic[EXPANDED_TOPIC_SIZE];
    size_t line_end = sink->settings->feed.format != ENCODER_MSGPACK;
    return outbox_add(sink->outbox, sink_topic(sink->settings, session, topic), message,
                      size - line_end, (int)sink->settings->qos);
}

bool sink_open(struct sink *sink, struct error *error)
{
    const struct feed_settings *feed = &sink->settings->feed;
    narx_set_reconnect_ms(sink->narx, 1);
    sink->encoder = encoder_new(feed->format, publish, sink);
    if (!sink->encoder)
        return error_no_memory(error);
    if (narx_subscribe(sink->narx, feed->session,
                       &(struct narx_feed){sink->settings->topics, (unsigned)feed->every}))
        return true;
    *error = *narx_last_error(sink->narx);
    return error_within(error, "the feed of %s", feed->session);
}

void sink_serve(struct sink *sink)
{
    sink->more = true;
    for (size_t i = 0; sink->more && i < NOTICES_A_TURN && outbox_has_room(sink->outbox); i++) {
        struct narx_notice notice;
        if (!narx_next(sink->narx, 0, &notice))
            report(&sink->log, "the feed of %s: %s", sink->settings->feed.session,
                   narx_error(sink->narx));
        sink->more = notice.kind;
        size_t lost = notice.kind ? encoder_take(sink->encoder, notice.kind,
                                                 narx_notice_value(sink->narx), now_unix_us())
                                  : 0;
        if (lost)
            report(&sink->log, "dropped %zu messages of %s while the broker was away or behind",
                   lost, notice.session);
    }
}

void sink_close(struct sink *sink)
{
    encoder_free(sink->encoder);
    narx_free(sink->narx);
    *sink = (struct sink){sink->settings, sink->outbox};
}
