#include "daemon/service/state/hosted.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/feeds/feed.h"
#include "daemon/service/serving/refit.h"
#include "daemon/service/serving/searches.h"
#include "daemon/service/state/arrivals.h"
#include "daemon/service/state/unavailable.h"
#include "proto/base/now.h"
#include "proto/base/suggest.h"

enum { OVERHEAD_BYTES = 16 << 10, MOST_SUGGESTED = 1000 };

GAUGE(sessions, "Sessions that are open")

struct hosted_session *hosted_new(const char *name)
{
    struct hosted_session *hosted = calloc(1, sizeof *hosted);
    if (!hosted)
        return NULL;
    snprintf(hosted->name, sizeof hosted->name, "%s", name);
    hosted->references = hosted->version = 1;
    STAILQ_INIT(&hosted->waiting);
    return hosted;
}

struct hosted_session *hosted_retain(struct hosted_session *hosted)
{
    hosted->references++;
    return hosted;
}

void hosted_release(struct hosted_session *hosted)
{
    if (!hosted || --hosted->references)
        return;
    if (hosted->service)
        service_charge(hosted->service, &hosted->charged, 0);
    session_free(hosted->core);
    refit_free(hosted->refit);
    event_list_clear(&hosted->events);
    writer_free(&hosted->settings);
    writer_free(&hosted->layout);
    writer_free(&hosted->undone);
    writer_free(&hosted->brief);
    msgpack_sbuffer_destroy(&hosted->owed);
    free(hosted->producers);
    free(hosted);
}

bool hosted_check_name(const char *name, const char *what, struct error *error)
{
    bool valid = *name && !strpbrk(name, "*?[\\");
    for (const char *at = name; valid && *at; at++)
        valid = !iscntrl((unsigned char)*at);
    return valid ||
           error_set(error, ERROR_INVALID,
                     "a %s needs a name with no control character and none of * ? [ \\", what);
}

bool hosted_matches(const struct hosted_session *hosted, const char *pattern)
{
    return fnmatch(pattern, hosted->name, 0) == 0;
}

// Where `name` is or would be.
static size_t position(const struct service *service, const char *name, bool *found)
{
    size_t low = 0, high = service->session_count;
    *found = false;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = strcmp(name, service->sessions[middle]->name);
        if (order == 0) {
            *found = true;
            return middle;
        }
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

struct hosted_session *hosted_find(const struct service *service, const char *name,
                                   struct error *error)
{
    bool found;
    size_t at = position(service, name, &found);
    if (found || !error)
        return found ? service->sessions[at] : NULL;
    const struct hosted_session *unavailable = unavailable_find(service, name);
    if (unavailable) {
        *error = unavailable->trouble;
        return NULL;
    }
    struct suggestion suggestion = {.typed = name, .length = strlen(name)};
    for (size_t i = 0; service->session_count <= MOST_SUGGESTED && i < service->session_count; i++)
        suggest_offer(&suggestion, service->sessions[i]->name);
    error_record(error, ERROR_NOT_FOUND, NULL, "there is no session \"%s\"; %s", name,
                 suggestion.nearest ? suggest_advice(&suggestion) : "open it first");
    return NULL;
}

static void take_facts(struct hosted_session *hosted, const struct session_facts *facts)
{
    hosted->facts = *facts;
    hosted->facts.names = NULL;
    service_charge(hosted->service, &hosted->charged, facts->bytes + OVERHEAD_BYTES);
}

bool hosted_add(struct service *service, struct hosted_session *hosted, struct error *error)
{
    if (service->session_count == service->session_capacity) {
        size_t capacity = 2 * service->session_capacity + 16;
        struct hosted_session **sessions =
            reallocarray(service->sessions, capacity, sizeof(struct hosted_session *));
        if (!sessions)
            return error_no_memory(error);
        service->sessions = sessions;
        service->session_capacity = capacity;
    }
    writer_clear(&hosted->layout);
    writer_map(&hosted->layout, NULL);
    session_write_layout(hosted->core, &hosted->layout);
    writer_end(&hosted->layout);
    if (hosted->layout.failed || hosted->settings.failed)
        return error_no_memory(error);
    bool found;
    size_t at = position(service, hosted->name, &found);
    memmove(&service->sessions[at + 1], &service->sessions[at],
            (service->session_count - at) * sizeof(struct hosted_session *));
    service->sessions[at] = hosted;
    sessions_counter.value = ++service->session_count;
    hosted->service = service;
    struct session_facts facts = session_facts(hosted->core);
    take_facts(hosted, &facts);
    return true;
}

void hosted_remove(struct hosted_session *hosted)
{
    struct service *service = hosted->service;
    bool found;
    size_t at = position(service, hosted->name, &found);
    sessions_counter.value = --service->session_count;
    memmove(&service->sessions[at], &service->sessions[at + 1],
            (service->session_count - at) * sizeof(struct hosted_session *));
    hosted_set_writer(hosted, NULL);
    feed_detach(hosted);
    hosted->deleted = true;
    refit_cancel(hosted);
    hosted_release(hosted);
}

void hosted_set_writer(struct hosted_session *hosted, struct client *client)
{
    if (hosted->writer)
        LIST_REMOVE(hosted, claim_link);
    if (client)
        LIST_INSERT_HEAD(&client->claims, hosted, claim_link);
    hosted->writer = client;
    hosted->owed.size = 0;
}

struct producer *hosted_producer(const struct hosted_session *hosted, const char *id)
{
    for (size_t i = 0; i < hosted->producer_count; i++)
        if (strcmp(hosted->producers[i].id, id) == 0)
            return &hosted->producers[i];
    return NULL;
}

struct producer *hosted_add_producer(struct hosted_session *hosted, const char *id)
{
    struct producer *known = hosted_producer(hosted, id);
    if (known && known == hosted->producers)
        return known;
    struct producer latest = known ? *known : (struct producer){0};
    snprintf(latest.id, sizeof latest.id, "%s", id);
    if (!known && hosted->producer_count < RECENT_PRODUCERS) {
        struct producer *more =
            reallocarray(hosted->producers, hosted->producer_count + 1, sizeof *more);
        if (!more)
            return NULL;
        hosted->producers = more;
        hosted->producer_count++;
    }
    size_t before = known ? (size_t)(known - hosted->producers) : hosted->producer_count - 1;
    memmove(hosted->producers + 1, hosted->producers, before * sizeof latest);
    hosted->producers[0] = latest;
    return hosted->producers;
}

bool hosted_restore_producer(struct hosted_session *hosted, const char *id, uint64_t offset,
                             struct error *error)
{
    struct producer *producer = hosted_add_producer(hosted, id);
    if (!producer)
        return error_no_memory(error);
    producer->accepted = producer->applied = producer->submitted = producer->durable = offset;
    return true;
}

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

void serving_absorb(struct hosted_session *hosted, struct effects *effects)
{
    journal_results(hosted, effects->sink.results, effects->sink.count);
    publish_in_order(hosted, effects);
    take_facts(hosted, &effects->facts);
    hosted->version++;
    journal_end_change(hosted->service);
    if (hosted->facts.held || hosted->test_feeds)
        hosted_revisit(hosted);
    if (hosted->facts.refit_every)
        refit_consider(hosted);
    if (hosted->facts.has_search)
        searches_consider(hosted);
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
