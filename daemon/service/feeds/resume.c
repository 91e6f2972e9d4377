#include "daemon/service/feeds/resume.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/service/durable/journal.h"
#include "daemon/service/feeds/subscription.h"
#include "daemon/store/results.h"

enum { MOST_EVENTS = 4096 };

// What a feed is owed of the past.
struct backlog {
    struct result_range range;
    struct result_rows rows;
    struct event_list events;
    uint64_t dropped_events;
};

struct resumption {
    struct task task;
    uint64_t subscription;
    struct feed_position from;
    bool wants_events;
    struct backlog backlog;
};

static void add_to_backlog(struct backlog *backlog, struct event *event)
{
    backlog->dropped_events += !event || backlog->events.count == MOST_EVENTS;
    if (event)
        event_list_add(&backlog->events, event, MOST_EVENTS);
}

static void send_events_through(struct feed *feed, struct event_list *events, uint64_t seq)
{
    while (events->first && events->first->seq <= seq) {
        struct event *event = event_list_take(events);
        feed_send_event(feed, event);
        free(event);
    }
}

// Sends each event before the first result that it applies to. Returns the seq after the last row.
static uint64_t send_rows(struct feed *feed, const msgpack_sbuffer *buffer, uint64_t next,
                          struct event_list *events)
{
    size_t width = layout_result_width(&feed->hosted->facts.layout);
    const double *rows = (const double *)buffer->data;
    for (size_t count = buffer->size / (width * sizeof *rows), run; count; count -= run) {
        uint64_t first = (uint64_t)rows[RESULT_SEQ];
        feed_miss_results(feed, next, first); // a hole leaves a jump in the numbers
        send_events_through(feed, events, first);
        size_t most = events->first ? MIN(count, events->first->seq - first) : count;
        for (run = 1; run < most && (uint64_t)rows[run * width + RESULT_SEQ] == first + run;)
            run++;
        feed_send_results(feed, rows, run);
        next = first + run;
        rows += run * width;
    }
    return next;
}

static void send_backlog(struct feed *feed, struct backlog *backlog)
{
    struct hosted_session *hosted = feed->hosted;
    struct event_list *events = &backlog->events;
    feed_flush(hosted->service);
    struct feed_position unsent = events->last ? event_after(events->last) : feed->from;
    for (const struct event *event = hosted->events.first; event; event = event->next)
        if (!event_is_before(event, unsent))
            add_to_backlog(backlog, event_copy(event));
    feed_miss_events(feed, backlog->dropped_events);
    uint64_t next = send_rows(feed, &backlog->rows.values, feed->from.seq, events);
    next = send_rows(feed, &feed->parked, next, events);
    feed_miss_results(feed, next, hosted->facts.seq);
    send_events_through(feed, events, UINT64_MAX);
    feed_go_live(feed);
}

static enum visit take_event(void *context, const struct store_entry *entry)
{
    struct resumption *resumption = context;
    if (entry->seq > resumption->from.seq || entry->offset >= resumption->from.event)
        add_to_backlog(&resumption->backlog, event_decode(&entry->data));
    return VISIT_NEXT;
}

static bool read_backlog(struct task *task, struct database *reader)
{
    struct resumption *resumption = (struct resumption *)task;
    struct backlog *backlog = &resumption->backlog;
    struct event_range events = {resumption->from.seq, INT64_MAX, -INFINITY, INFINITY};
    return results_read(reader, &backlog->range, SIZE_MAX, &backlog->rows) &&
           (!resumption->wants_events ||
            reader_events(reader, backlog->range.session, &events, take_event, resumption));
}

static void end(struct task *task)
{
    struct resumption *resumption = (struct resumption *)task;
    struct subscription *subscription = subscription_find(task->client, resumption->subscription);
    struct feed *feed = subscription ? LIST_FIRST(&subscription->feeds) : NULL;
    if (feed && task->error.code && !task->service->stopping)
        log_warning("a feed of %s cannot resume: %s", task->hosted->name, task->error.text);
    task->error.code = ERROR_NONE;
    if (feed && feed->hosted == task->hosted)
        send_backlog(feed, &resumption->backlog);
    result_rows_free(&resumption->backlog.rows);
    event_list_clear(&resumption->backlog.events);
    task_finish(task);
}

// Everything before the session's present `seq` is in the store already, or on its way there.
void resume_start(const struct request *request, struct feed *feed, struct feed_position from)
{
    struct hosted_session *hosted = feed->hosted;
    uint64_t to = hosted->facts.seq;
    // A crash takes back only results that will come again. With no crash, a subscriber can be
    // ahead only because an older store was put in place.
    if (from.seq > to && hosted->journal.was_stopped)
        from = hosted->journal.stopped_at;
    feed->from = from;
    feed->is_resuming = true;
    size_t bytes = request->service->config->limits.feed_bytes / 2;
    struct request quiet = *request;
    quiet.tag = CLIENT_NO_REPLY;
    struct resumption *resumption =
        from.seq <= to && request->service->journal->store
            ? task_for_request(&quiet, hosted, sizeof *resumption, bytes)
            : NULL;
    if (!resumption) {
        send_backlog(feed, &(struct backlog){0});
        return;
    }
    size_t width = layout_result_width(&hosted->facts.layout);
    uint64_t most = feed_wants(feed, NOTICE_PREDICTIONS) ? bytes / (width * sizeof(double)) : 0;
    resumption->subscription = feed->subscription->number;
    resumption->from = from;
    resumption->wants_events = feed_wants(feed, NOTICE_EVENTS);
    resumption->backlog.range =
        (struct result_range){hosted->journal.id, width, to - MIN(to - from.seq, most), to};
    journal_read(&resumption->task, read_backlog, end);
}
