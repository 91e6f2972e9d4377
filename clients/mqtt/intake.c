#include "clients/mqtt/intake.h"

#include <inttypes.h>

void intake_open(struct intake *intake, const struct bridge_settings *settings, struct spool *spool)
{
    intake->settings = settings;
    intake->spool = spool;
    receipts_open(&intake->receipts, spool);
    for (size_t i = 0; i < settings->sample_topic_count; i++)
        queue_open(&intake->queues[i], spool, settings->sample_topics[i].session,
                   settings->sample_topics[i].topic);
    queues_set_others_aside(spool);
}

void intake_interrupt(struct intake *intake)
{
    for (size_t i = 0; i < intake->settings->sample_topic_count; i++)
        queue_add_gap(&intake->queues[i]);
}

void intake_connected(struct intake *intake, bool session_present)
{
    if (!session_present && intake->receipts.last_id)
        log_message(NULL, "the broker has forgotten the bridge, and kept no messages for it");
    if (!session_present)
        intake_interrupt(intake);
    receipts_connected(&intake->receipts, session_present);
    for (size_t i = 0; i < intake->settings->sample_topic_count; i++)
        intake->topics[i].was_away = true;
}

static void admit(struct intake *intake, size_t index, const struct mosquitto_message *message)
{
    struct topic_state *topic = &intake->topics[index];
    struct queue *queue = &intake->queues[index];
    size_t size = (size_t)message->payloadlen;
    bool fits = queue->bytes + queue_cost(size) <= bridge_spool_share(intake->settings);
    // A broker keeps no message of QoS 0 for a client that is away.
    if (!fits || (topic->was_away && message->qos == 0))
        queue_add_gap(queue);
    topic->was_away = false;
    if (fits) {
        queue_add_message(queue, message->payload, size);
        return;
    }
    intake->overflowed++;
    log_message(&topic->log_throttle,
                "dropping messages for %s, whose share of spool_bytes is full",
                intake->settings->sample_topics[index].session);
}

bool intake_take(struct intake *intake, const struct mosquitto_message *message)
{
    struct receipt receipt =
        message->qos ? receipts_take(&intake->receipts, message) : (struct receipt){0};
    if (receipt.dropped)
        log_message(
            &intake->log_throttle,
            "the broker dropped %u messages or more; let it queue more (max_queued_messages)",
            receipt.dropped);
    if (receipt.after_gap)
        intake_interrupt(intake);
    bool is_fresh = !receipt.is_repeat && !message->retain && message->payloadlen;
    intake->repeats += receipt.is_repeat;
    intake->retained += message->retain && !receipt.is_repeat;
    bool is_wanted = false;
    for (size_t i = 0; i < intake->settings->sample_topic_count; i++) {
        bool matches = false;
        mosquitto_topic_matches_sub(intake->settings->sample_topics[i].topic, message->topic,
                                    &matches);
        if (matches && is_fresh)
            admit(intake, i, message);
        is_wanted |= matches;
    }
    intake->messages += is_fresh && is_wanted;
    return is_wanted;
}

void intake_save(struct intake *intake)
{
    receipts_save(&intake->receipts);
}

void intake_log_totals(struct intake *intake)
{
    size_t waiting = 0;
    spool_begin(intake->spool);
    for (size_t i = 0; i < intake->settings->sample_topic_count; i++)
        waiting += queue_count_messages(&intake->queues[i]);
    spool_commit(intake->spool);
    log_message(NULL,
                "took %" PRIu64 " messages; skipped %" PRIu64 " retained and %" PRIu64
                " repeated; dropped %" PRIu64 "; %zu wait in the spool",
                intake->messages, intake->retained, intake->repeats, intake->overflowed, waiting);
}
