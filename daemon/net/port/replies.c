#include "daemon/net/port/replies.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/service/base/counter.h"
#include "daemon/store/buffer.h"

COUNTER(port_lost_replies, "Replies that a port could not send")

// A rig that gets a prefix reads one reply for each packet, even an empty one. Without, it receives
// into a fixed size, so a reply holds no more records than its packet did.
static void answer(struct replies *replies, const double *rows, size_t count, size_t requested)
{
    const struct packing *packing = &replies->packing;
    size_t most = packing_most_records(packing, replies->most_bytes);
    most = packing->prefix ? most : MIN(most, MAX(requested, 1));
    for (bool is_owed = packing->prefix; count || is_owed; is_owed = false) {
        size_t records = MIN(most, count), size = packing->prefix_size + records * packing->size;
        char *packet = buffer_resize(&replies->bytes, size);
        if (packet)
            packing_write(packing, rows, records, replies->result_width, packet);
        port_lost_replies_counter.value += !packet || !replies->send(replies->port, packet, size);
        count -= records;
        rows = count ? rows + records * replies->result_width : NULL;
    }
}

static void drop_front(msgpack_sbuffer *buffer, size_t size)
{
    if (size)
        memmove(buffer->data, buffer->data + size, buffer->size -= size);
}

// A session that holds samples back or decimates gives more or fewer results than it takes.
static void deal(struct replies *replies)
{
    const size_t *packets = (const size_t *)replies->packets.data;
    const double *rows = (const double *)replies->results.data;
    size_t width = replies->result_width, count = replies->results.size / sizeof *rows / width;
    size_t waiting = replies->packets.size / sizeof *packets, answered = 0, dealt = 0;
    for (; answered < waiting && packets[answered] <= replies->taken; answered++) {
        replies->taken -= packets[answered];
        size_t share = MIN(count - dealt, replies->taken ? packets[answered] : SIZE_MAX);
        answer(replies, share ? rows + dealt * width : NULL, share, packets[answered]);
        dealt += share;
    }
    if (!waiting && !replies->taken && count)
        answer(replies, rows, dealt = count, 0);
    drop_front(&replies->packets, answered * sizeof *packets);
    drop_front(&replies->results, dealt * width * sizeof *rows);
}

bool replies_expect(struct replies *replies, size_t samples)
{
    bool noted =
        msgpack_sbuffer_write(&replies->packets, (const char *)&samples, sizeof samples) == 0;
    deal(replies);
    return noted;
}

bool replies_take(struct replies *replies, size_t samples, const msgpack_object *results)
{
    bool kept =
        !value_doubles_count(results) ||
        msgpack_sbuffer_write(&replies->results, results->via.bin.ptr, results->via.bin.size) == 0;
    replies->taken += samples;
    deal(replies);
    return kept;
}

void replies_reset(struct replies *replies)
{
    free(msgpack_sbuffer_release(&replies->packets));
    free(msgpack_sbuffer_release(&replies->results));
    free(msgpack_sbuffer_release(&replies->bytes));
    replies->taken = 0;
}
