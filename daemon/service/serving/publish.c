#include "daemon/service/serving/publish.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/service/durable/entries.h"
#include "daemon/service/feeds/feed.h"
#include "proto/base/now.h"

static void publish(struct hosted_session *hosted, struct event *event, bool may_repeat)
{
    bool is_alarm = strcmp(event->kind, "alarm") == 0;
    // A private daemon's parent shows the alarms itself.
    bool is_news = event->alarm.fault && !hosted->service->config->is_private;
    log_line(!is_news   ? LEVEL_DEBUG
             : is_alarm ? LEVEL_WARNING
                        : LEVEL_INFO,
             "%s: %s%s", hosted->name, is_alarm ? "alarm: " : "", event->text);
    event->time = now_unix_s();
    event_number(&hosted->events, event);
    event_list_add(&hosted->events, event, RECENT_EVENTS);
    journal_event(hosted, event);
    feed_event(hosted, event, may_repeat);
}

// Each event goes out before the first result that it applies to, so that one position says how far
// a subscriber has come in both.
static void publish_in_order(struct hosted_session *hosted, struct effects *effects)
{
    const double *rows = effects->sink.results;
    size_t count = effects->sink.count, width = layout_result_width(&hosted->facts.layout);
    for (struct event *event; (event = event_list_take(&effects->events));) {
        uint64_t first = count ? (uint64_t)rows[RESULT_SEQ] : 0;
        size_t before = MIN(count, MAX(event->seq, first) - first);
        feed_results(hosted, rows, before);
        rows += before * width;
        count -= before;
        publish(hosted, event, true);
    }
    feed_results(hosted, rows, count);
}

void publish_effects(struct hosted_session *hosted, struct effects *effects)
{
    journal_results(hosted, effects->sink.results, effects->sink.count);
    publish_in_order(hosted, effects);
    hosted_take_facts(hosted, &effects->facts);
    hosted->version++;
    journal_end_change(hosted->service);
    if (hosted->facts.held || hosted->test_feeds)
        hosted_revisit(hosted);
}

void publish_event(struct hosted_session *hosted, const char *kind, const char *format, ...)
{
    char text[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct event *event = event_new(&(struct session_event){hosted->facts.seq, kind, NULL, text});
    if (event)
        publish(hosted, event, false);
}
