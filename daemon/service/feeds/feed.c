#include "daemon/service/feeds/feed.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/requests/status.h"
#include "daemon/service/state/arrivals.h"

enum { NOTICE_BYTES = 256, ROWS_BYTES = 32 << 10, STREAM_PUSHES = 8, STREAM_WAIT_MS = 1 };

COUNTER(missed_predictions, "Results that a subscriber was too far behind to be sent")
COUNTER(missed_events, "Events that a subscriber was too far behind to be sent")

void notice_write(const struct notice *notice, const char *key, struct writer *writer)
{
    writer_map(writer, key);
    writer_integer(writer, "subscription", (int64_t)notice->subscription);
    writer_text(writer, "session", notice->session);
    if (notice->body) {
        wire_write_entries(writer, notice->body);
    } else {
        size_t width = layout_result_width(notice->layout);
        writer_integer(writer, "width", (int64_t)width);
        writer_integer(writer, "next",
                       (int64_t)notice->rows[(notice->count - 1) * width + RESULT_SEQ] + 1);
        wire_write_rows(writer, "rows", notice->rows, notice->count, width, notice->packed);
    }
    writer_end(writer);
}

bool feed_wants(const struct tap *tap, enum notice_kind kind)
{
    return tap->subscription->topics & 1U << kind;
}

static bool has_room(const struct tap *tap, size_t bytes)
{
    const struct client *client = tap->subscription->client;
    return !client->calls->room || client->calls->room(client->context) >= bytes + NOTICE_BYTES;
}

static void send_notice(const struct tap *tap, struct notice notice)
{
    struct client *client = tap->subscription->client;
    notice.subscription = tap->subscription->number;
    notice.session = tap->hosted->name;
    notice.layout = &tap->hosted->facts.layout;
    notice.packed = tap->subscription->packed;
    if (client->calls->notice)
        client->calls->notice(client->context, &notice);
    client_wake(client);
}

// False if memory ran out.
static bool send_map(const struct tap *tap, enum notice_kind kind, const struct writer *map)
{
    msgpack_unpacked tree = {0};
    const msgpack_object *body = writer_decode(map, &tree);
    if (body)
        send_notice(tap, (struct notice){kind, .body = body});
    msgpack_unpacked_destroy(&tree);
    return body;
}

static void miss(struct tap *tap, uint64_t predictions, uint64_t events)
{
    tap->missed_predictions += predictions;
    tap->missed_events += events;
    missed_predictions_counter.value += predictions;
    missed_events_counter.value += events;
    tap->subscription->client->has_missed |= predictions || events;
}

// Whether a notice of `bytes` can go now. What was missed is told first.
static bool make_way(struct tap *tap, size_t bytes)
{
    if (!has_room(tap, bytes))
        return false;
    if (!tap->missed_predictions && !tap->missed_events)
        return true;
    struct writer map = {0};
    writer_map(&map, NULL);
    writer_integer(&map, "predictions", (int64_t)tap->missed_predictions);
    writer_integer(&map, "events", (int64_t)tap->missed_events);
    writer_end(&map);
    bool told = send_map(tap, NOTICE_MISSED, &map);
    if (told)
        tap->missed_predictions = tap->missed_events = 0;
    writer_free(&map);
    return told;
}

void client_has_room(struct client *client)
{
    if (!client->has_missed)
        return;
    client->has_missed = false;
    struct subscription *subscription;
    struct tap *tap;
    LIST_FOREACH (subscription, &client->subscriptions, of_client)
        LIST_FOREACH (tap, &subscription->taps, of_subscription)
            if (!make_way(tap, 0))
                client->has_missed = true;
}

// How many of the results numbered from `first` up to `end` the tap would be sent.
static uint64_t count_wanted(const struct tap *tap, uint64_t first, uint64_t end)
{
    uint64_t every = tap->subscription->every;
    first = MAX(first, tap->from.seq);
    return end > first ? (end + every - 1) / every - (first + every - 1) / every : 0;
}

// The rows are numbered consecutively, and few enough for one notice.
static void send_rows(struct tap *tap, const double *rows, size_t count)
{
    size_t width = layout_result_width(&tap->hosted->facts.layout);
    uint64_t first = (uint64_t)rows[RESULT_SEQ], every = tap->subscription->every;
    size_t wanted = count_wanted(tap, first, first + count);
    if (!wanted)
        return;
    size_t bytes = wanted * width * sizeof *rows;
    rows += ((MAX(first, tap->from.seq) + every - 1) / every * every - first) * width;
    if (every > 1) {
        double *thinned = buffer_resize(&tap->hosted->service->thinned, bytes);
        for (size_t i = 0; thinned && i < wanted; i++)
            memcpy(thinned + i * width, rows + i * every * width, width * sizeof *rows);
        rows = thinned;
    }
    if (rows && make_way(tap, bytes))
        send_notice(tap, (struct notice){NOTICE_PREDICTIONS, .rows = rows, .count = wanted});
    else
        miss(tap, wanted, 0);
}

void feed_send_results(struct tap *tap, const double *rows, size_t count)
{
    size_t width = layout_result_width(&tap->hosted->facts.layout);
    size_t most = ROWS_BYTES / (width * sizeof *rows) + 1;
    for (size_t done = 0; done < count; done += most)
        send_rows(tap, rows + done * width, MIN(most, count - done));
}

// What does not fit shows later as a jump in the numbers.
static void park(struct tap *tap, const double *rows, size_t count)
{
    struct service *service = tap->hosted->service;
    size_t bytes = count * layout_result_width(&tap->hosted->facts.layout) * sizeof *rows;
    if (tap->parked.size + bytes <= service->config->limits.feed_bytes / 2 &&
        bytes <= service_spare_memory(service))
        msgpack_sbuffer_write(&tap->parked, (const char *)rows, bytes);
    service_charge(service, &tap->charged, sizeof *tap + tap->parked.alloc);
}

static void distribute(struct hosted *hosted, const double *rows, size_t count)
{
    struct tap *tap;
    LIST_FOREACH (tap, &hosted->taps, of_session)
        if (feed_wants(tap, NOTICE_PREDICTIONS))
            (tap->is_resuming ? park : feed_send_results)(tap, rows, count);
}

void feed_flush(struct service *service)
{
    struct hosted *hosted = service->fresh_session;
    if (!hosted)
        return;
    size_t row_bytes = layout_result_width(&hosted->facts.layout) * sizeof(double);
    distribute(hosted, (const double *)service->fresh.data, service->fresh.size / row_bytes);
    service->fresh_session = NULL;
    service->fresh.size = 0;
}

static void on_timer(uv_timer_t *timer)
{
    feed_flush(timer->data);
}

// Waking a subscriber costs as much as dozens of samples. A client that waits for each result
// before it sends again is not streaming, so it is never kept waiting.
void feed_end_turn(struct service *service)
{
    if (service->fresh_pushes < STREAM_PUSHES)
        feed_flush(service);
    else if (!uv_is_active((uv_handle_t *)&service->feed_timer))
        uv_timer_start(&service->feed_timer, on_timer, STREAM_WAIT_MS, 0);
    service->fresh_pushes = 0;
}

void feed_results(struct hosted *hosted, const double *rows, size_t count)
{
    if (!count || LIST_EMPTY(&hosted->taps))
        return;
    struct service *service = hosted->service;
    size_t bytes = count * layout_result_width(&hosted->facts.layout) * sizeof *rows;
    if (service->fresh_session != hosted || service->fresh.size + bytes > ROWS_BYTES)
        feed_flush(service);
    if (bytes <= ROWS_BYTES &&
        msgpack_sbuffer_write(&service->fresh, (const char *)rows, bytes) == 0) {
        service->fresh_pushes = service->fresh_session ? service->fresh_pushes + 1 : 1;
        service->fresh_session = hosted;
        return;
    }
    feed_flush(service);
    distribute(hosted, rows, count);
}

void feed_send_event(struct tap *tap, const struct event *event)
{
    if (!feed_wants(tap, NOTICE_EVENTS))
        return;
    struct writer map = {0};
    event_write(event, &map);
    if (!make_way(tap, map.buffer.size) || !send_map(tap, NOTICE_EVENTS, &map))
        miss(tap, 0, 1);
    writer_free(&map);
}

void feed_event(struct hosted *hosted, const struct event *event, bool may_repeat)
{
    feed_flush(hosted->service);
    struct tap *tap;
    LIST_FOREACH (tap, &hosted->taps, of_session)
        if (!tap->is_resuming && !(may_repeat && event_is_before(event, tap->from)))
            feed_send_event(tap, event);
}

void feed_miss_results(struct tap *tap, uint64_t first, uint64_t end)
{
    if (feed_wants(tap, NOTICE_PREDICTIONS))
        miss(tap, count_wanted(tap, first, end), 0);
}

void feed_miss_events(struct tap *tap, uint64_t count)
{
    if (feed_wants(tap, NOTICE_EVENTS))
        miss(tap, 0, count);
}

void feed_go_live(struct tap *tap)
{
    make_way(tap, 0);
    free(msgpack_sbuffer_release(&tap->parked));
    service_charge(tap->hosted->service, &tap->charged, sizeof *tap);
    tap->is_resuming = false;
}

static bool owes_tests(const struct tap *tap)
{
    return feed_wants(tap, NOTICE_TESTS) && tap->tested_version != tap->hosted->version;
}

static bool tests_are_due(const struct tap *tap)
{
    return owes_tests(tap) && has_room(tap, 0) &&
           (!tap->tested_version ||
            uv_now(tap->hosted->service->loop) - tap->tested_ms >= tap->subscription->interval_ms);
}

// A subscriber with no room gets the then latest tests once it has some, so none count as missed.
static void end_tests(struct task *task)
{
    struct hosted *hosted = task->hosted;
    writer_end(&task->reply);
    writer_end(&task->reply);
    msgpack_unpacked tree = {0};
    const msgpack_object *body = writer_decode(&task->reply, &tree);
    feed_flush(task->service);
    struct tap *tap;
    LIST_FOREACH (tap, &hosted->taps, of_session) {
        if (body && tests_are_due(tap) && make_way(tap, 0)) {
            send_notice(tap, (struct notice){NOTICE_TESTS, .body = body});
            tap->tested_version = hosted->version;
            tap->tested_ms = uv_now(task->service->loop);
        }
    }
    msgpack_unpacked_destroy(&tree);
    hosted->is_testing = false;
    task_finish(task);
}

static void start_tests(struct task *task)
{
    writer_map(&task->reply, "status");
    status_write(task, SESSION_FULL, end_tests);
}

bool feed_send_tests(struct hosted *hosted)
{
    bool owed = false, due = false;
    struct tap *tap;
    LIST_FOREACH (tap, &hosted->taps, of_session) {
        owed = owed || owes_tests(tap);
        due = due || tests_are_due(tap);
    }
    struct task *task = due && !hosted->is_testing ? task_for_session(hosted, sizeof *task) : NULL;
    if (task) {
        hosted->is_testing = true;
        task_enqueue(task, start_tests);
    }
    return owed;
}

struct tap *feed_tap(struct subscription *subscription, struct hosted *hosted)
{
    struct tap *tap = calloc(1, sizeof *tap);
    if (!tap)
        return NULL;
    feed_flush(hosted->service);
    tap->subscription = subscription;
    tap->hosted = hosted;
    LIST_INSERT_HEAD(&hosted->taps, tap, of_session);
    LIST_INSERT_HEAD(&subscription->taps, tap, of_subscription);
    service_charge(hosted->service, &tap->charged, sizeof *tap);
    hosted->test_taps += feed_wants(tap, NOTICE_TESTS);
    if (feed_wants(tap, NOTICE_TESTS))
        clock_watch(hosted);
    struct writer map = {0};
    writer_map(&map, NULL);
    status_write_layout(hosted, &map);
    writer_end(&map);
    bool sent = send_map(tap, NOTICE_LAYOUT, &map);
    writer_free(&map);
    if (!sent)
        feed_untap(tap);
    return sent ? tap : NULL;
}

void feed_untap(struct tap *tap)
{
    tap->hosted->test_taps -= feed_wants(tap, NOTICE_TESTS);
    service_charge(tap->hosted->service, &tap->charged, 0);
    LIST_REMOVE(tap, of_session);
    LIST_REMOVE(tap, of_subscription);
    msgpack_sbuffer_destroy(&tap->parked);
    free(tap);
}

void feed_attach(struct hosted *hosted)
{
    struct subscription *subscription;
    LIST_FOREACH (subscription, &hosted->service->subscriptions, of_service)
        if (hosted_matches(hosted, subscription->pattern) && !feed_tap(subscription, hosted))
            log_warning("out of memory: a subscriber will not hear of %s", hosted->name);
}

void feed_detach(struct hosted *hosted)
{
    feed_flush(hosted->service);
    for (struct tap *tap = LIST_FIRST(&hosted->taps), *next; tap; tap = next) {
        next = LIST_NEXT(tap, of_session);
        feed_untap(tap);
    }
}
