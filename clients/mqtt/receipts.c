#include "clients/mqtt/receipts.h"

#include <string.h>

// Some brokers pick ids at random, or reuse low ones. So a jump counts as a loss only after a
// streak of consecutive ids, and not where low ids start over.
enum { CONVINCING_STREAK = 16, POOL_IDS = 1024, ID_COUNT = UINT16_MAX };

void receipts_open(struct receipts *receipts, struct spool *spool)
{
    *receipts = (struct receipts){spool, (uint16_t)spool_number(spool, "last_packet_id"),
                                  (unsigned)spool_number(spool, "packet_id_streak")};
}

void receipts_save(struct receipts *receipts)
{
    if (!receipts->changed)
        return;
    spool_set_number(receipts->spool, "last_packet_id", receipts->last_id);
    spool_set_number(receipts->spool, "packet_id_streak", receipts->streak);
    receipts->changed = false;
}

void receipts_connected(struct receipts *receipts, bool session_present)
{
    if (!session_present)
        *receipts = (struct receipts){receipts->spool, .changed = true};
    receipts->resuming = receipts->last_id;
}

static uint64_t add_to_digest(uint64_t digest, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        digest = digest * 1099511628211U + ((const unsigned char *)bytes)[i];
    return digest;
}

struct receipt receipts_take(struct receipts *receipts, const struct mosquitto_message *message)
{
    uint16_t id = (uint16_t)message->mid, last = receipts->last_id;
    uint64_t digest = add_to_digest(1, message->topic, strlen(message->topic) + 1);
    digest = add_to_digest(digest, message->payload, (size_t)message->payloadlen);
    // Ids run from 1 to ID_COUNT, and round again.
    unsigned skipped = last ? (unsigned)(id + ID_COUNT - last - 1) % ID_COUNT : 0;
    if (receipts->resuming && skipped > ID_COUNT / 2 &&
        spool_digest(receipts->spool, id) == (int64_t)digest)
        return (struct receipt){.is_repeat = true};

    bool is_pooled = id <= last && last <= POOL_IDS;
    bool is_believed = receipts->streak == CONVINCING_STREAK && !is_pooled;
    struct receipt receipt = {.after_gap = skipped && (is_believed || receipts->resuming),
                              .dropped = is_believed ? skipped : 0};
    if (!is_believed)
        receipts->streak = skipped ? 0 : receipts->streak + 1;
    receipts->last_id = id;
    receipts->resuming = false;
    receipts->changed = true;
    spool_set_digest(receipts->spool, id, (int64_t)digest);
    return receipt;
}
