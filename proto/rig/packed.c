#include "proto/rig/packed.h"

#include <inttypes.h>
#include <string.h>

#include "proto/rig/packing.h"

enum { PACKET_LIMIT = 16 << 20 };

struct packed_state {
    struct packing packing;
    msgpack_sbuffer partial;
    bool synchronised; // the stream's last packet was good
};

static bool start(struct decoder *decoder, struct error *error)
{
    struct packed_state *packed = decoder->state;
    return packing_init(&packed->packing, &decoder->settings, decoder->fields, error);
}

static void stop(struct decoder *decoder)
{
    msgpack_sbuffer_destroy(&((struct packed_state *)decoder->state)->partial);
}

// Takes all of a packet's records or none. Its last record may lack the padding.
static bool take_body(struct decoder *decoder, const char *bytes, size_t size)
{
    const struct packing *packing = &((struct packed_state *)decoder->state)->packing;
    size_t count = (size + packing->padding) / packing->size;
    if (size != count * packing->size && size + packing->padding != count * packing->size) {
        parser_bad(decoder, count + 1,
                   "%zu bytes are not a whole number of %zu-byte records; check fields, align "
                   "and prefix",
                   size, packing->size);
        return false;
    }
    for (; count; count--, bytes += packing->size) {
        packing_read(packing, bytes, parser_row(decoder));
        parser_keep(decoder);
    }
    return true;
}

static bool take_packet(struct decoder *decoder, const char *bytes, size_t size)
{
    uint64_t before = decoder->total;
    bool good = take_body(decoder, bytes, size);
    if (decoder->handler.packet)
        decoder->handler.packet(decoder->handler.context, decoder->total - before);
    return good;
}

// Returns how many bytes made whole packets, or SIZE_MAX if the prefixes cannot be trusted.
static size_t take_packets(struct decoder *decoder, const char *bytes, size_t size)
{
    struct packed_state *packed = decoder->state;
    const struct packing *packing = &packed->packing;
    size_t used = 0;
    if (!packing->prefix) {
        used = size - size % packing->size;
        take_packet(decoder, bytes, used);
        return used;
    }
    while (size - used >= packing->prefix_size) {
        uint64_t prefix = packing_read_prefix(packing, bytes + used);
        uint64_t body = packing_body_size(packing, prefix);
        if (body > PACKET_LIMIT) {
            parser_bad(decoder, 1,
                       "a prefix of %" PRIu64 " is past the limit of %d bytes a packet; check "
                       "byte_order and prefix",
                       prefix, PACKET_LIMIT);
            return SIZE_MAX;
        }
        if (size - used - packing->prefix_size < body)
            break;
        // One odd packet among good ones is skipped. More, and the prefix means something else.
        bool good = take_packet(decoder, bytes + used + packing->prefix_size, body);
        if (!good && !packed->synchronised)
            return SIZE_MAX;
        packed->synchronised = body ? good : packed->synchronised;
        used += packing->prefix_size + body;
    }
    return used;
}

static bool push(struct decoder *decoder, const char *bytes, size_t size)
{
    msgpack_sbuffer *partial = &((struct packed_state *)decoder->state)->partial;
    if (!size || msgpack_sbuffer_write(partial, bytes, size))
        return !size;
    size_t used = take_packets(decoder, partial->data, partial->size);
    partial->size = used == SIZE_MAX ? 0 : partial->size - used;
    if (used && partial->size)
        memmove(partial->data, partial->data + used, partial->size);
    return used != SIZE_MAX;
}

// Whether the prefixes account for every byte.
static bool adds_up(const struct packing *packing, const char *bytes, size_t size)
{
    uint64_t at = 0;
    while (at + packing->prefix_size <= size)
        at += packing->prefix_size +
              packing_body_size(packing, packing_read_prefix(packing, bytes + at));
    return at == size;
}

static void message(struct decoder *decoder, const char *bytes, size_t size)
{
    struct packed_state *packed = decoder->state;
    if (!packed->packing.prefix)
        take_packet(decoder, bytes, size);
    else if (adds_up(&packed->packing, bytes, size))
        take_packets(decoder, bytes, size);
    else
        parser_bad(decoder, size / packed->packing.size + 1,
                   "the prefix does not match the packet's %zu bytes; check byte_order and prefix",
                   size);
}

static void end(struct decoder *decoder, enum decoder_ending ending)
{
    (void)ending;
    struct packed_state *packed = decoder->state;
    if (packed->partial.size)
        parser_bad(decoder, packed->partial.size / packed->packing.size + 1,
                   "the stream ended with %zu bytes left over; a record has %zu",
                   packed->partial.size, packed->packing.size);
    packed->partial.size = 0;
    packed->synchronised = false;
}

const struct rig_parser packed_parser = {
    sizeof(struct packed_state), start, stop, NULL, push, message, end};
