// The requests that start and end subscriptions.
#include <stdlib.h>
#include <string.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/feeds/resume.h"
#include "daemon/service/feeds/subscription.h"
#include "daemon/service/requests/methods.h"
#include "daemon/service/state/memory.h"

enum { FEED_BYTES = 512 }; // with its layout

COUNTER(refused_subscriptions, "Subscriptions refused by limits.subscriptions")

struct subscribe_parameters {
    struct session_parameter named;
    unsigned topics;
    size_t every, interval_ms, from, from_event;
    bool packed;
};

static bool read_topics(const msgpack_object *value, void *member, const char *path,
                        struct error *error)
{
    unsigned topics = 0;
    bool valid = value_count(value) > 0;
    for (size_t i = 0; valid && i < value_count(value); i++) {
        int kind = value_choice(value_at(value, i), topic_names);
        valid = kind >= 0;
        topics |= valid ? 1U << kind : 0;
    }
    *(unsigned *)member = topics;
    return valid ||
           error_at(error, value, "%s must be a list of predictions, tests or events", path);
}

static const struct field subscribe_fields[] = {
    {"session", FIELD_TEXT, FIELD_AT(struct session_parameter, session), .required = true,
     .help = "a session's name, or a pattern such as rig-*"},
    {"topics", FIELD_CUSTOM, FIELD_AT(struct subscribe_parameters, topics), .read = read_topics,
     .initial_text = "all", .help = "a list of predictions, tests and events"},
    {"every", FIELD_INTEGER, FIELD_AT(struct subscribe_parameters, every), .min = 1, .max = 1e9,
     .initial = 1, .help = "keep the results whose seq is a multiple of this"},
    {"interval_ms", FIELD_INTEGER, FIELD_AT(struct subscribe_parameters, interval_ms), .min = 20,
     .max = 1e9, .initial = 1000, .unit = "ms", .help = "the least time between tests"},
    {"packed", FIELD_FLAG, FIELD_AT(struct subscribe_parameters, packed),
     .help = "send rows as one bin"},
    {"from", FIELD_INTEGER, FIELD_AT(struct subscribe_parameters, from), .max = 0x1p53,
     .initial_text = "now", .help = "the seq to resume one session's feed at"},
    {"from_event", FIELD_INTEGER, FIELD_AT(struct subscribe_parameters, from_event), .max = 0x1p53,
     .help = "how many events with that seq have come already"},
    {0},
};

static bool may_subscribe(struct request *request, const char *pattern, bool resumes)
{
    struct service *service = request->service;
    size_t limit = service->config->limits.subscriptions;
    bool is_name = hosted_check_name(pattern, "session", request->error);
    if (!*pattern)
        return false;
    if (resumes && !is_name)
        return error_set(request->error, ERROR_INVALID, "from needs one session, not a pattern");
    if (service->subscription_count >= limit) {
        refused_subscriptions_counter.value++;
        return error_set(request->error, ERROR_LIMIT,
                         "there are %zu subscriptions already; end some, or raise "
                         "limits.subscriptions",
                         limit);
    }
    return service_has_memory(service, (is_name ? 1 : service->session_count) * FEED_BYTES,
                              request->error);
}

static bool subscribe(struct request *request)
{
    struct service *service = request->service;
    struct subscribe_parameters parameters = {.topics = ALL_TOPICS};
    bool resumes = value_is_number(value_get(request->parameters, "from"));
    if (!request_read(request, &parameters) ||
        !may_subscribe(request, parameters.named.session, resumes))
        return false;
    struct subscription *subscription = malloc(sizeof *subscription);
    if (!subscription)
        return error_no_memory(request->error);
    *subscription = (struct subscription){request->client,
                                          ++service->last_serial,
                                          .topics = parameters.topics,
                                          .every = parameters.every,
                                          .interval_ms = parameters.interval_ms,
                                          .packed = parameters.packed};
    memcpy(subscription->pattern, parameters.named.session, sizeof subscription->pattern);
    subscription_add(subscription);

    // The reply goes first, so that the client knows the number in the notifications.
    writer_integer(request->reply, "subscription", (int64_t)subscription->number);
    writer_end(request->reply);
    client_answer(request->client, request->tag, NULL, request->reply);
    request->is_deferred = true;
    for (size_t i = 0; i < service->session_count; i++) {
        if (!hosted_matches(service->sessions[i], subscription->pattern))
            continue;
        struct feed *feed = feed_open(subscription, service->sessions[i]);
        if (feed && resumes)
            resume_start(request, feed,
                         (struct feed_position){parameters.from, parameters.from_event});
        else if (!feed)
            client_answer(request->client, CLIENT_NO_REPLY,
                          &(struct error){ERROR_MEMORY, .text = "out of memory for a feed"}, NULL);
    }
    return true;
}

static const struct field unsubscribe_fields[] = {
    {"subscription", FIELD_INTEGER, .max = 0x1p53, .required = true,
     .help = "the number that subscribe returned"},
    {0},
};

static bool unsubscribe(struct request *request)
{
    size_t number;
    if (!request_read(request, &number))
        return false;
    struct subscription *subscription = subscription_find(request->client, number);
    if (!subscription)
        return error_set(request->error, ERROR_NOT_FOUND, "this client has no subscription %zu",
                         number);
    feed_flush(request->service);
    subscription_end(subscription);
    return true;
}

const struct method feed_methods[] = {
    {"subscribe", "Follow sessions' predictions, tests and events", subscribe_fields, ACCESS_READ,
     subscribe},
    {"unsubscribe", "End a subscription", unsubscribe_fields, ACCESS_READ, unsubscribe},
    {0},
};
