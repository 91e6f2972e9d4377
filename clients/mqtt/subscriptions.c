#include "clients/mqtt/subscriptions.h"

#include <string.h>

// The library holds a message of QoS 2 in memory after the broker has let go of it, so a kill would
// lose it. At QoS 1 the broker keeps it until the spool has it, and the receipts catch repeats.
enum { QOS = 1 };

// If some topic matches both filters, writes the narrowest filter that covers the two.
static bool merge(const char *one, const char *other, char *cover)
{
    if ((*one == '$') != (*other == '$'))
        return false; // no wildcard matches a first level such as $SYS
    for (;; one++, other++) {
        if (*one == '#' || *other == '#') {
            stpcpy(cover, "#");
            return true;
        }
        size_t length = strcspn(one, "/"), other_length = strcspn(other, "/");
        if (*one == '+' || *other == '+')
            *cover++ = '+';
        else if (length == other_length && memcmp(one, other, length) == 0)
            cover = mempcpy(cover, one, length);
        else
            return false;
        one += length;
        other += other_length;
        if (!*one || !*other) {
            const char *rest = *one ? one : other; // a/# matches a too
            stpcpy(cover, *rest ? "/#" : "");
            return !*rest || strcmp(rest, "/#") == 0;
        }
        *cover++ = '/';
    }
}

static void want(struct subscriptions *subscriptions, const char *filter)
{
    struct subscription *wanted = subscriptions->wanted, cover = {0};
    for (size_t i = 0; i < subscriptions->count; i++) {
        if (merge(wanted[i].filter, filter, cover.filter)) {
            wanted[i] = wanted[--subscriptions->count];
            want(subscriptions, cover.filter);
            return;
        }
    }
    snprintf(wanted[subscriptions->count++].filter, sizeof wanted->filter, "%s", filter);
}

void subscriptions_init(struct subscriptions *subscriptions, const struct bridge_settings *settings,
                        struct spool *spool, struct mosquitto *client)
{
    subscriptions->spool = spool;
    subscriptions->client = client;
    for (size_t i = 0; i < settings->sample_topic_count; i++)
        want(subscriptions, settings->sample_topics[i].topic);
}

static void drop_unless_wanted(void *context, const char *filter)
{
    struct subscriptions *subscriptions = context;
    for (size_t i = 0; i < subscriptions->count; i++)
        if (strcmp(subscriptions->wanted[i].filter, filter) == 0)
            return;
    log_message(NULL, "unsubscribing from %s", filter);
    mosquitto_unsubscribe(subscriptions->client, &subscriptions->last_request_id, filter);
}

static void rig_wanted(struct subscriptions *subscriptions)
{
    for (size_t i = 0; i < subscriptions->count; i++)
        spool_add_filter(subscriptions->spool, subscriptions->wanted[i].filter);
}

bool subscriptions_renew(struct subscriptions *subscriptions)
{
    subscriptions->last_request_id = 0;
    spool_each_filter(subscriptions->spool, drop_unless_wanted, subscriptions);
    rig_wanted(subscriptions);
    for (size_t i = 0; i < subscriptions->count; i++) {
        struct subscription *each = &subscriptions->wanted[i];
        mosquitto_subscribe(subscriptions->client, &each->request_id, each->filter, QOS);
        subscriptions->last_request_id = each->request_id;
    }
    return !subscriptions->last_request_id;
}

bool subscriptions_confirm(struct subscriptions *subscriptions, int request_id, bool refused)
{
    for (size_t i = 0; refused && i < subscriptions->count; i++)
        if (subscriptions->wanted[i].request_id == request_id)
            log_message(NULL, "the broker refuses a subscription to %s",
                        subscriptions->wanted[i].filter);
    if (request_id != subscriptions->last_request_id)
        return false;
    subscriptions->last_request_id = 0;
    spool_clear_filters(subscriptions->spool);
    rig_wanted(subscriptions);
    return true;
}

void subscriptions_drop_stray(struct subscriptions *subscriptions, const char *topic)
{
    bool is_covered = false;
    for (size_t i = 0; !is_covered && i < subscriptions->count; i++)
        mosquitto_topic_matches_sub(subscriptions->wanted[i].filter, topic, &is_covered);
    if (!is_covered &&
        log_message(&subscriptions->log_throttle, "no entry takes %s; unsubscribing", topic))
        mosquitto_unsubscribe(subscriptions->client, NULL, topic);
}
