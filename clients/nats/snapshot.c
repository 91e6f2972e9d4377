#include "clients/nats/snapshot.h"

#include <string.h>
#include <sys/param.h>

enum { VERSION = 1 };

struct head {
    size_t version, applied, clock_ms, time_us, sessions;
    const msgpack_object *command_ids;
};

#define COUNT(member)                                                                              \
    {                                                                                              \
#member, FIELD_INTEGER, FIELD_AT(struct head, member), .max = 0x1p53, .required = true     \
    }

static const struct field head_fields[] = {
    COUNT(version),
    COUNT(applied),
    COUNT(clock_ms),
    COUNT(time_us),
    COUNT(sessions),
    {"command_ids", FIELD_VALUE, FIELD_AT(struct head, command_ids), .required = true},
    {0},
};

// Sends the bytes so far, if there are at least `least`.
static bool send_bytes(struct writer *bytes, size_t least, struct stream *stream,
                       struct error *error)
{
    const msgpack_sbuffer *buffer = &bytes->buffer;
    if (bytes->failed)
        return error_no_memory(error);
    if (buffer->size < least)
        return true;
    for (size_t done = 0; done < buffer->size; done += BUS_PIECE_BYTES)
        if (!stream_append(stream, bus_subject(stream->bus, "snapshots.%zu", stream->shard).text,
                           NULL, buffer->data + done, MIN(buffer->size - done, BUS_PIECE_BYTES),
                           error))
            return false;
    writer_clear(bytes);
    return true;
}

bool snapshot_write(struct shard *shard, uint64_t applied, struct stream *stream,
                    struct snapshot *snapshot, struct error *error)
{
    if (!stream_refresh_beyond(stream, snapshot->last, error))
        return false;
    snapshot->first = stream->last + 1;
    msgpack_object ids = {MSGPACK_OBJECT_BIN,
                          .via.bin = {sizeof shard->command_ids, (char *)shard->command_ids}};
    struct writer bytes = {0};
    writer_map(&bytes, NULL);
    schema_write(head_fields,
                 &(struct head){VERSION, applied, shard->backend.clock_ms, shard->backend.time_us,
                                shard->count, &ids},
                 &bytes);
    writer_end(&bytes);
    bool sent = true;
    for (size_t i = 0; sent && i < shard->count; i++) {
        session_save(shard->sessions[i], &bytes);
        *error = shard->backend.error;
        sent = !error->code && send_bytes(&bytes, BUS_PIECE_BYTES, stream, error);
    }
    sent = sent && send_bytes(&bytes, 0, stream, error);
    writer_free(&bytes);
    snapshot->last = stream->last;
    return sent;
}

static bool read_head(struct shard *shard, const msgpack_object *map, struct head *head,
                      struct error *error)
{
    if (value_number(value_get(map, "version")) > VERSION)
        return error_set(error, ERROR_STORAGE,
                         "a newer member wrote its snapshot; upgrade this one");
    if (!schema_read(head_fields, map, head, "", error) ||
        head->command_ids->type != MSGPACK_OBJECT_BIN ||
        head->command_ids->via.bin.size != sizeof shard->command_ids)
        return error_set(error, ERROR_STORAGE, "its snapshot is damaged");
    memcpy(shard->command_ids, head->command_ids->via.bin.ptr, sizeof shard->command_ids);
    shard->backend.clock_ms = head->clock_ms;
    shard->backend.time_us = head->time_us;
    return true;
}

static bool read_piece(struct shard *shard, natsMsg *piece, msgpack_unpacker *unpacker,
                       struct head *head, struct error *error)
{
    size_t size = (size_t)natsMsg_GetDataLength(piece);
    if (!msgpack_unpacker_reserve_buffer(unpacker, size))
        return error_no_memory(error);
    memcpy(msgpack_unpacker_buffer(unpacker), natsMsg_GetData(piece), size);
    msgpack_unpacker_buffer_consumed(unpacker, size);
    msgpack_unpacked map = {0};
    bool read = true;
    while (read && msgpack_unpacker_next(unpacker, &map) == MSGPACK_UNPACK_SUCCESS) {
        if (!head->version) {
            read = read_head(shard, &map.data, head, error);
            continue;
        }
        shard_add(shard, session_load(&shard->backend, &map.data));
        *error = shard->backend.error;
        read = !error->code;
    }
    msgpack_unpacked_destroy(&map);
    return read;
}

bool snapshot_read(struct shard *shard, uint64_t *applied, struct stream *stream,
                   struct snapshot snapshot, struct error *error)
{
    struct head head = {0};
    msgpack_unpacker unpacker;
    if (!msgpack_unpacker_init(&unpacker, BUS_PIECE_BYTES))
        return error_no_memory(error);
    bool read = !snapshot.last || stream_refresh_beyond(stream, snapshot.last, error);
    for (uint64_t seq = snapshot.first; read && seq && seq <= snapshot.last; seq++) {
        natsMsg *piece = stream_get(stream, seq, error);
        read = piece && read_piece(shard, piece, &unpacker, &head, error);
        natsMsg_Destroy(piece);
    }
    msgpack_unpacker_destroy(&unpacker);
    *applied = head.applied;
    bool is_whole = !snapshot.first || (head.version && shard->count == head.sessions);
    return read && (is_whole || error_set(error, ERROR_STORAGE, "its snapshot is incomplete"));
}
