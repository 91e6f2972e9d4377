#include "daemon/service/feeds/resume.h"

#include <math.h>
#include <stdlib.h>

#include "daemon/service/workers/task.h"
#include "daemon/store/results.h"

enum { MOST_EVENTS = 4096 };

// What a tap is owed of the past.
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

static void owe_event(struct backlog *backlog, struct event *event)
{
    backlog->dropped_events += !event || backlog->events.count == MOST_EVENTS;
    if (event)
        event_list_add(&backlog->events, event, MOST_EVENTS);
}

static void send_events_through(struct tap *tap, struct event_list *events, uint64_t seq)
{
    while (events->first && events->first->seq <= seq) {
        struct event *event = event_list_take(events);
        feed_send_event(tap, event);
        free(event);
    }
}

// Sends each event before the first result that it applies to. Returns the seq after the last row.
static uint64_t send_rows(struct tap *tap, const msgpack_sbuffer *buffer, uint64_t next,
                          struct event_list *events)
{
    size_t width = layout_result_width(&tap->hosted->facts.layout);
    const double *rows = (const double *)buffer->data;
    for (size_t count = buffer->size / (width * sizeof *rows), run; count; count -= run) {
        uint64_t first = (uint64_t)rows[RESULT_SEQ];
        feed_miss_results(tap, next, first); // a hole leaves a jump in the numbers
        send_events_through(tap, events, first);
        size_t most = events->first ? MIN(count, events->first->seq - first) : count;
        for (run = 1; run < most && (uint64_t)rows[run * width + RESULT_SEQ] == first + run;)
            run++;
        feed_send_results(tap, rows, run);
        next = first + run;
        rows += run * width;
    }
    return next;
}

static void catch_up(struct tap *tap, struct backlog *backlog)
{
    struct hosted *hosted = tap->hosted;
    struct event_list *events = &backlog->events;
    feed_flush(hosted->service);
    struct feed_position unsent = events->last ? event_after(events->last) : tap->from;
    for (const struct event *event = hosted->events.first; event; event = event->next)
        if (!event_is_before(event, unsent))
            owe_event(backlog, event_copy(event));
    feed_miss_events(tap, backlog->dropped_events);
    uint64_t next = send_rows(tap, &backlog->rows.values, tap->from.seq, events);
    next = send_rows(tap, &tap->parked, next, events);
    feed_miss_results(tap, next, hosted->facts.seq);
    send_events_through(tap, events, UINT64_MAX);
    feed_go_live(tap);
}

static enum visit take_event(void *context, const struct store_record *record)
{
    struct resumption *resumption = context;
    if (record->seq > resumption->from.seq || record->offset >= resumption->from.event)
        owe_event(&resumption->backlog, event_decode(&record->data));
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
    struct subscription *subscription = feed_subscription(task->client, resumption->subscription);
    struct tap *tap = subscription ? LIST_FIRST(&subscription->taps) : NULL;
    if (tap && task->error.code && !task->service->stopping)
        log_warning("a feed of %s cannot resume: %s", task->hosted->name, task->error.text);
    task->error.code = ERROR_NONE;
    if (tap && tap->hosted == task->hosted)
        catch_up(tap, &resumption->backlog);
    result_rows_free(&resumption->backlog.rows);
    event_list_clear(&resumption->backlog.events);
    task_finish(task);
}

// Everything before the session's present `seq` is in the store already, or on its way there.
void resume_start(const struct call *call, struct tap *tap, struct feed_position from)
{
    struct hosted *hosted = tap->hosted;
    uint64_t to = hosted->facts.seq;
    // A crash takes back only results that will come again. With no crash, a subscriber can be
    // ahead only because an older store was put in place.
    if (from.seq > to && hosted->journal.was_stopped)
        from = hosted->journal.stopped_at;
    tap->from = from;
    tap->is_resuming = true;
    size_t bytes = call->service->config->limits.feed_bytes / 2;
    struct call quiet = *call;
    quiet.tag = CLIENT_NO_REPLY;
    struct resumption *resumption = from.seq <= to && call->service->journal.store
                                        ? task_for_call(&quiet, hosted, sizeof *resumption, bytes)
                                        : NULL;
    if (!resumption) {
        catch_up(tap, &(struct backlog){0});
        return;
    }
    size_t width = layout_result_width(&hosted->facts.layout);
    uint64_t most = feed_wants(tap, NOTICE_PREDICTIONS) ? bytes / (width * sizeof(double)) : 0;
    resumption->subscription = tap->subscription->number;
    resumption->from = from;
    resumption->wants_events = feed_wants(tap, NOTICE_EVENTS);
    resumption->backlog.range =
        (struct result_range){hosted->journal.id, width, to - MIN(to - from.seq, most), to};
    journal_read(&resumption->task, read_backlog, end);
}
