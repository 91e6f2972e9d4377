#include "proto/rig/join.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// A whole sample waits SETTLE_MS for earlier ones that a burst has put behind it.
enum { SLOT_LIMIT = 16384, BYTE_LIMIT = 8 << 20, SETTLE_MS = 100 };

bool join_init(struct join *join, struct decoder *decoder, struct error *error)
{
    *join = (struct join){.decoder = decoder, .capacity = SLOT_LIMIT};
    join->slot_size = sizeof(struct join_slot) + decoder->width * sizeof(double);
    while (join->capacity * join->slot_size > BYTE_LIMIT)
        join->capacity /= 2;
    join->slots = calloc(join->capacity, join->slot_size);
    return join->slots || error_no_memory(error);
}

void join_free(struct join *join)
{
    free(join->slots);
    free(join->past);
}

bool join_remember(struct join *join, struct error *error)
{
    return join->past || (join->past = calloc(join->capacity, join->slot_size)) ||
           error_no_memory(error);
}

static struct join_slot *past_at(const struct join *join, size_t number)
{
    return (struct join_slot *)(join->past + (number & (join->capacity - 1)) * join->slot_size);
}

const struct join_slot *join_recall(const struct join *join, int64_t time)
{
    if (!join_has_passed(join, time))
        return NULL;
    size_t low = join->past_count - MIN(join->past_count, join->capacity);
    for (size_t high = join->past_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (past_at(join, middle)->time == time)
            return past_at(join, middle);
        if (past_at(join, middle)->time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static inline struct join_slot *slot_at(const struct join *join, size_t position)
{
    size_t index = (join->first + position) & (join->capacity - 1);
    return (struct join_slot *)(join->slots + index * join->slot_size);
}

static bool is_whole(const struct join *join, const struct join_slot *slot)
{
    return slot->filled + join->decoder->stamped == join->decoder->width;
}

bool join_holds_whole(const struct join *join, int64_t time)
{
    for (size_t i = 0; i < join->count && slot_at(join, i)->time <= time; i++)
        if (is_whole(join, slot_at(join, i)))
            return true;
    return false;
}

static void release(struct join *join, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct join_slot *slot = slot_at(join, i);
        memcpy(parser_row(join->decoder), slot->values, join->decoder->width * sizeof(double));
        parser_keep(join->decoder);
        join->past_count = join->started ? join->past_count : 0;
        if (join->past)
            memcpy(past_at(join, join->past_count++), slot, join->slot_size);
        join->last_time = slot->time;
        join->started = true;
    }
    join->count -= count;
    // A ring that went round for no need would take up all its pages.
    join->first = join->count ? join->first + count : 0;
    join->unseen -= MIN(join->unseen, count);
}

// The position of the first slot that is not earlier than `time`.
static size_t search(const struct join *join, int64_t time)
{
    size_t low = 0, high = join->count;
    if (high && slot_at(join, high - 1)->time <= time)
        return high - (slot_at(join, high - 1)->time == time);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (slot_at(join, middle)->time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Moves whichever side is shorter, so that a burst sent newest first costs no more than one in
// order.
static struct join_slot *insert(struct join *join, size_t position)
{
    if (position < join->count / 2) {
        join->first--;
        for (size_t i = 0; i < position; i++)
            memcpy(slot_at(join, i), slot_at(join, i + 1), join->slot_size);
    } else {
        for (size_t i = join->count; i > position; i--)
            memcpy(slot_at(join, i), slot_at(join, i - 1), join->slot_size);
    }
    join->count++;
    join->unseen = MIN(join->unseen, position);
    return slot_at(join, position);
}

struct join_slot *join_slot(struct join *join, int64_t time)
{
    if (join->count == join->capacity)
        release(join, 1);
    if (join_has_passed(join, time))
        return NULL;
    size_t position = search(join, time);
    if (position < join->count && slot_at(join, position)->time == time)
        return slot_at(join, position);
    struct join_slot *slot = insert(join, position);
    *slot = (struct join_slot){.time = time, .since_ms = UINT64_MAX};
    for (size_t i = 0; i < join->decoder->width; i++)
        slot->values[i] = NAN;
    return slot;
}

bool join_flush(struct join *join, uint64_t now_ms)
{
    for (; join->unseen < join->count; join->unseen++)
        slot_at(join, join->unseen)->since_ms = MIN(slot_at(join, join->unseen)->since_ms, now_ms);
    // A later whole sample shows that the missing fields of an earlier one are not coming.
    size_t ready = now_ms == UINT64_MAX ? join->count : 0;
    for (size_t i = ready; i < join->count; i++) {
        const struct join_slot *slot = slot_at(join, i);
        uint64_t age_ms = now_ms - slot->since_ms;
        if (age_ms < SETTLE_MS)
            break;
        if (is_whole(join, slot) || (double)age_ms >= join->decoder->settings.wait_s * 1e3)
            ready = i + 1;
    }
    release(join, ready);
    return join->count > 0;
}

void join_drain(struct join *join, bool all)
{
    size_t ready = join->count;
    while (!all && ready && !is_whole(join, slot_at(join, ready - 1)))
        ready--;
    release(join, ready);
}

void join_save(const struct join *join, struct writer *writer)
{
    if (join->started)
        writer_integer(writer, "last_time", join->last_time);
    writer_list(writer, "slots");
    for (size_t i = 0; i < join->count; i++)
        writer_bin(writer, NULL, slot_at(join, i), join->slot_size);
    writer_end(writer);
}

void join_restore(struct join *join, const msgpack_object *saved)
{
    const msgpack_object *slots = value_get(saved, "slots");
    join->started = value_get(saved, "last_time");
    join->last_time = saved_integer(saved, "last_time");
    for (size_t i = 0; i < MIN(value_count(slots), join->capacity); i++) {
        const msgpack_object *bytes = value_at(slots, i);
        if (bytes->type != MSGPACK_OBJECT_BIN || bytes->via.bin.size != join->slot_size)
            continue;
        memcpy(insert(join, join->count), bytes->via.bin.ptr, join->slot_size);
    }
}
