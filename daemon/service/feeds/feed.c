#include "daemon/service/feeds/feed.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/state/memory.h"
#include "daemon/service/state/service_state.h"
#include "daemon/service/state/session_status.h"
#include "daemon/store/buffer.h"

enum { NOTICE_BYTES = 256, ROWS_BYTES = 32 << 10, STREAM_PUSHES = 8, STREAM_WAIT_MS = 1 };

COUNTER(missed_predictions, "Results that a subscriber was too far behind to be sent")
COUNTER(missed_events, "Events that a subscriber was too far behind to be sent")

bool feed_wants(const struct feed *feed, enum notice_kind kind)
{
    return feed->subscription->topics & 1U << kind;
}

bool feed_has_room(const struct feed *feed, size_t bytes)
{
    const struct client *client = feed->subscription->client;
    return !client->callbacks->room ||
           client->callbacks->room(client->context) >= bytes + NOTICE_BYTES;
}

static void send_notice(const struct feed *feed, struct notice notice)
{
    struct client *client = feed->subscription->client;
    notice.subscription = feed->subscription->number;
    notice.session = feed->hosted->name;
    notice.layout = &feed->hosted->facts.layout;
    notice.packed = feed->subscription->packed;
    if (client->callbacks->notice)
        client->callbacks->notice(client->context, &notice);
    client_wake(client);
}

// False if memory ran out.
static bool send_written(const struct feed *feed, enum notice_kind kind, const struct writer *map)
{
    msgpack_unpacked tree = {0};
    const msgpack_object *body = writer_decode(map, &tree);
    if (body)
        send_notice(feed, (struct notice){kind, .body = body});
    msgpack_unpacked_destroy(&tree);
    return body;
}

static void miss(struct feed *feed, uint64_t predictions, uint64_t events)
{
    feed->missed_predictions += predictions;
    feed->missed_events += events;
    missed_predictions_counter.value += predictions;
    missed_events_counter.value += events;
    feed->subscription->client->has_missed |= predictions || events;
}

// Whether a notice of `bytes` can go now. What was missed is told first.
static bool prepare_to_send(struct feed *feed, size_t bytes)
{
    if (!feed_has_room(feed, bytes))
        return false;
    if (!feed->missed_predictions && !feed->missed_events)
        return true;
    struct writer map = {0};
    writer_map(&map, NULL);
    writer_integer(&map, "predictions", (int64_t)feed->missed_predictions);
    writer_integer(&map, "events", (int64_t)feed->missed_events);
    writer_end(&map);
    bool told = send_written(feed, NOTICE_MISSED, &map);
    if (told)
        feed->missed_predictions = feed->missed_events = 0;
    writer_free(&map);
    return told;
}

void feed_report_missed(struct client *client)
{
    client->has_missed = false;
    struct subscription *subscription;
    struct feed *feed;
    LIST_FOREACH (subscription, &client->subscriptions, of_client)
        LIST_FOREACH (feed, &subscription->feeds, of_subscription)
            if (!prepare_to_send(feed, 0))
                client->has_missed = true;
}

bool feed_send_map(struct feed *feed, enum notice_kind kind, const msgpack_object *map)
{
    if (!prepare_to_send(feed, 0))
        return false;
    send_notice(feed, (struct notice){kind, .body = map});
    return true;
}

// How many of the results numbered from `first` up to `end` the feed would be sent.
static uint64_t count_wanted(const struct feed *feed, uint64_t first, uint64_t end)
{
    uint64_t every = feed->subscription->every;
    first = MAX(first, feed->from.seq);
    return end > first ? (end + every - 1) / every - (first + every - 1) / every : 0;
}

// The rows are numbered consecutively, and few enough for one notice.
static void send_rows(struct feed *feed, const double *rows, size_t count)
{
    size_t width = layout_result_width(&feed->hosted->facts.layout);
    uint64_t first = (uint64_t)rows[RESULT_SEQ], every = feed->subscription->every;
    size_t wanted = count_wanted(feed, first, first + count);
    if (!wanted)
        return;
    size_t bytes = wanted * width * sizeof *rows;
    rows += ((MAX(first, feed->from.seq) + every - 1) / every * every - first) * width;
    if (every > 1) {
        double *thinned = buffer_resize(&feed->hosted->service->thinned, bytes);
        for (size_t i = 0; thinned && i < wanted; i++)
            memcpy(thinned + i * width, rows + i * every * width, width * sizeof *rows);
        rows = thinned;
    }
    if (rows && prepare_to_send(feed, bytes))
        send_notice(feed, (struct notice){NOTICE_PREDICTIONS, .rows = rows, .count = wanted});
    else
        miss(feed, wanted, 0);
}

void feed_send_results(struct feed *feed, const double *rows, size_t count)
{
    size_t width = layout_result_width(&feed->hosted->facts.layout);
    size_t most = ROWS_BYTES / (width * sizeof *rows) + 1;
    for (size_t done = 0; done < count; done += most)
        send_rows(feed, rows + done * width, MIN(most, count - done));
}

// What does not fit shows later as a jump in the numbers.
static void park(struct feed *feed, const double *rows, size_t count)
{
    struct service *service = feed->hosted->service;
    size_t bytes = count * layout_result_width(&feed->hosted->facts.layout) * sizeof *rows;
    if (feed->parked.size + bytes <= service->config->limits.feed_bytes / 2 &&
        bytes <= service_spare_memory(service))
        msgpack_sbuffer_write(&feed->parked, (const char *)rows, bytes);
    service_charge(service, &feed->charged, sizeof *feed + feed->parked.alloc);
}

static void distribute(struct hosted_session *hosted, const double *rows, size_t count)
{
    struct feed *feed;
    LIST_FOREACH (feed, &hosted->feeds, of_session)
        if (feed_wants(feed, NOTICE_PREDICTIONS))
            (feed->is_resuming ? park : feed_send_results)(feed, rows, count);
}

void feed_flush(struct service *service)
{
    struct hosted_session *hosted = service->batched_session;
    if (!hosted)
        return;
    size_t row_bytes = layout_result_width(&hosted->facts.layout) * sizeof(double);
    distribute(hosted, (const double *)service->batched.data, service->batched.size / row_bytes);
    service->batched_session = NULL;
    service->batched.size = 0;
}

static void on_timer(uv_timer_t *timer)
{
    feed_flush(timer->data);
}

// Waking a subscriber costs as much as dozens of samples. A client that waits for each result
// before it sends again is not streaming, so it is never kept waiting.
void feed_end_turn(struct service *service)
{
    if (service->batched_pushes < STREAM_PUSHES)
        feed_flush(service);
    else if (!uv_is_active((uv_handle_t *)&service->feed_timer))
        uv_timer_start(&service->feed_timer, on_timer, STREAM_WAIT_MS, 0);
    service->batched_pushes = 0;
}

void feed_results(struct hosted_session *hosted, const double *rows, size_t count)
{
    if (!count || LIST_EMPTY(&hosted->feeds))
        return;
    struct service *service = hosted->service;
    size_t bytes = count * layout_result_width(&hosted->facts.layout) * sizeof *rows;
    if (service->batched_session != hosted || service->batched.size + bytes > ROWS_BYTES)
        feed_flush(service);
    if (bytes <= ROWS_BYTES &&
        msgpack_sbuffer_write(&service->batched, (const char *)rows, bytes) == 0) {
        service->batched_pushes = service->batched_session ? service->batched_pushes + 1 : 1;
        service->batched_session = hosted;
        return;
    }
    feed_flush(service);
    distribute(hosted, rows, count);
}

void feed_send_event(struct feed *feed, const struct event *event)
{
    if (!feed_wants(feed, NOTICE_EVENTS))
        return;
    struct writer map = {0};
    event_write(event, &map);
    if (!prepare_to_send(feed, map.buffer.size) || !send_written(feed, NOTICE_EVENTS, &map))
        miss(feed, 0, 1);
    writer_free(&map);
}

void feed_event(struct hosted_session *hosted, const struct event *event, bool may_repeat)
{
    feed_flush(hosted->service);
    struct feed *feed;
    LIST_FOREACH (feed, &hosted->feeds, of_session)
        if (!feed->is_resuming && !(may_repeat && event_is_before(event, feed->from)))
            feed_send_event(feed, event);
}

void feed_miss_results(struct feed *feed, uint64_t first, uint64_t end)
{
    if (feed_wants(feed, NOTICE_PREDICTIONS))
        miss(feed, count_wanted(feed, first, end), 0);
}

void feed_miss_events(struct feed *feed, uint64_t count)
{
    if (feed_wants(feed, NOTICE_EVENTS))
        miss(feed, 0, count);
}

void feed_go_live(struct feed *feed)
{
    prepare_to_send(feed, 0);
    free(msgpack_sbuffer_release(&feed->parked));
    service_charge(feed->hosted->service, &feed->charged, sizeof *feed);
    feed->is_resuming = false;
}

struct feed *feed_open(struct subscription *subscription, struct hosted_session *hosted)
{
    struct feed *feed = calloc(1, sizeof *feed);
    if (!feed)
        return NULL;
    feed_flush(hosted->service);
    feed->subscription = subscription;
    feed->hosted = hosted;
    LIST_INSERT_HEAD(&hosted->feeds, feed, of_session);
    LIST_INSERT_HEAD(&subscription->feeds, feed, of_subscription);
    service_charge(hosted->service, &feed->charged, sizeof *feed);
    hosted->test_feeds += feed_wants(feed, NOTICE_TESTS);
    if (feed_wants(feed, NOTICE_TESTS))
        hosted_revisit(hosted);
    struct writer map = {0};
    writer_map(&map, NULL);
    status_write_layout(hosted, &map);
    writer_end(&map);
    bool sent = send_written(feed, NOTICE_LAYOUT, &map);
    writer_free(&map);
    if (!sent)
        feed_close(feed);
    return sent ? feed : NULL;
}

void feed_close(struct feed *feed)
{
    feed->hosted->test_feeds -= feed_wants(feed, NOTICE_TESTS);
    service_charge(feed->hosted->service, &feed->charged, 0);
    LIST_REMOVE(feed, of_session);
    LIST_REMOVE(feed, of_subscription);
    msgpack_sbuffer_destroy(&feed->parked);
    free(feed);
}

void feed_attach(struct hosted_session *hosted)
{
    struct subscription *subscription;
    LIST_FOREACH (subscription, &hosted->service->subscriptions, of_service)
        if (hosted_matches(hosted, subscription->pattern) && !feed_open(subscription, hosted))
            log_warning("out of memory: a subscriber will not hear of %s", hosted->name);
}

void feed_detach(struct hosted_session *hosted)
{
    feed_flush(hosted->service);
    for (struct feed *feed = LIST_FIRST(&hosted->feeds), *next; feed; feed = next) {
        next = LIST_NEXT(feed, of_session);
        feed_close(feed);
    }
}
