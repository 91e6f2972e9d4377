#include "clients/cli/input/formats/tdms_segments.h"

#include <sys/param.h>

#include "clients/cli/input/formats/tdms_objects.h"

enum { LEAD_IN = 28 };
enum {
    HAS_METADATA = 1 << 1,
    NEW_LIST = 1 << 2,
    HAS_VALUES = 1 << 3,
    INTERLEAVED = 1 << 5,
    IN_BIG_ENDIAN = 1 << 6
};

// One round of values, which a segment may repeat.
struct chunk {
    struct tdms_object *channels[TABLE_COLUMN_LIMIT];
    size_t count;
    uint64_t size, longest, widest;
    uint64_t row_size; // if it is nothing but rows; otherwise 0
};

static bool lay_out(struct tdms_file *file, bool interleaved, struct chunk *chunk,
                    struct error *error)
{
    uint64_t row_size = 0, in_row = 0;
    chunk->count = chunk->size = chunk->longest = chunk->widest = chunk->row_size = 0;
    for (size_t i = 0; i < file->listed_count; i++)
        if (file->listed[i]->has_values && file->listed[i]->index.count) {
            chunk->channels[chunk->count++] = file->listed[i];
            row_size += file->listed[i]->index.type.size;
        }
    interleaved &= chunk->count > 1;
    for (size_t i = 0; i < chunk->count; i++) {
        struct tdms_object *channel = chunk->channels[i];
        const struct tdms_index *index = &channel->index, *first = &chunk->channels[0]->index;
        if (index->all_buffers != first->all_buffers ||
            ((interleaved || index->all_buffers) &&
             (index->count != first->count || index->code == TDMS_STRING)))
            return error_set(error, ERROR_INVALID,
                             "it interleaves channels of different rates, which is not read");
        if (index->all_buffers) {
            channel->start = index->count * index->buffers_before + index->offset_in_row;
            channel->stride = index->row_size;
            chunk->size = index->size;
            chunk->row_size = index->row_size == index->all_buffers ? index->row_size : 0;
        } else {
            channel->start = interleaved ? in_row : chunk->size;
            channel->stride = interleaved ? row_size : index->type.size;
            chunk->size += index->size;
            chunk->row_size = interleaved ? row_size : 0;
        }
        in_row += index->type.size;
        chunk->longest = MAX(chunk->longest, index->count);
        chunk->widest = MAX(chunk->widest, channel->stride);
    }
    return chunk->size || tdms_damaged(file, "it has values, but no channel", error);
}

// How many of its values are whole in the first `size` bytes of a chunk.
static uint64_t values_within(const struct tdms_object *channel, uint64_t size)
{
    const struct tdms_index *index = &channel->index;
    if (index->code == TDMS_STRING)
        return size >= channel->start + index->size ? index->count : 0;
    uint64_t first_end = channel->start + index->type.size;
    return size < first_end ? 0 : MIN(index->count, (size - first_end) / channel->stride + 1);
}

// In slices, so that interleaved channels share one filling of the window.
static bool take_chunk(struct tdms_file *file, const struct chunk *chunk, uint64_t offset,
                       uint64_t size, tdms_take *take, struct error *error)
{
    uint64_t slice = TDMS_WINDOW / 2 / chunk->widest + 1;
    for (uint64_t first = 0; first < MIN(chunk->longest, size); first += slice)
        for (size_t i = 0; i < chunk->count; i++) {
            struct tdms_object *channel = chunk->channels[i];
            uint64_t count = channel->copy ? values_within(channel, size) : 0;
            if (first < count &&
                !take(file, channel, offset, first, MIN(slice, count - first), error))
                return false;
        }
    return true;
}

static bool read_values(struct tdms_file *file, bool interleaved, uint64_t end, tdms_take *take,
                        struct error *error)
{
    struct chunk chunk;
    if (!lay_out(file, interleaved, &chunk, error))
        return false;
    uint64_t size = end - file->metadata_end, rest = size % chunk.size;
    if (!file->cut_off && (chunk.row_size ? rest % chunk.row_size : rest))
        return tdms_damaged(file, "its values do not fit its channels", error);
    for (size_t i = 0; !take && i < chunk.count; i++) {
        struct tdms_object *channel = chunk.channels[i];
        channel->trace.batch = channel->index.count;
        channel->trace.length +=
            size / chunk.size * channel->index.count + values_within(channel, rest);
    }
    for (uint64_t at = file->metadata_end; take && at < end; at += chunk.size)
        if (!take_chunk(file, &chunk, at, MIN(chunk.size, end - at), take, error))
            return false;
    return true;
}

// A damaged length looks like a cut, and would have the later segments read as values.
static bool check_is_last(struct tdms_file *file, struct error *error)
{
    enum { MARK = 12, OLDEST_VERSION = 4712 };
    for (uint64_t at = file->at; at + MARK <= file->binary->size; at++) {
        const uint8_t *bytes = tdms_bytes(file, at, MARK, error);
        if (!bytes)
            return false;
        if (memcmp(bytes, "TDSm", 4) == 0 &&
            stored_bits(bytes + 8, 4, bytes[4] & IN_BIG_ENDIAN) - OLDEST_VERSION <= 1)
            return tdms_damaged(file, "its length runs over the next segment", error);
    }
    return true;
}

// A writer that crashes leaves the last length as all ones.
static bool read_segment(struct tdms_file *file, tdms_take *take, uint64_t *end,
                         struct error *error)
{
    uint64_t left = file->binary->size - file->segment;
    const uint8_t *lead_in = tdms_bytes(file, file->segment, MIN(left, LEAD_IN), error);
    if (!lead_in)
        return false;
    if (memcmp(lead_in, "TDSm", MIN(left, 4)) != 0)
        return tdms_damaged(file, "it does not start with TDSm", error);
    *end = file->binary->size;
    if ((file->cut_off = left < LEAD_IN))
        return true;
    uint64_t contents = stored_bits(lead_in + 4, 4, false);
    file->big_endian = contents & IN_BIG_ENDIAN;
    uint64_t length = stored_bits(lead_in + 12, 8, file->big_endian);
    uint64_t metadata = stored_bits(lead_in + 20, 8, file->big_endian);
    if (metadata > length)
        return tdms_damaged(file, "its metadata run over its length", error);
    file->at = file->segment + LEAD_IN;
    file->cut_off = length > left - LEAD_IN;
    if (file->cut_off && !take && !check_is_last(file, error))
        return false;
    if (metadata > left - LEAD_IN)
        return true;
    file->metadata_end = file->at + metadata;
    *end = file->cut_off ? *end : file->at + length;
    if (contents & HAS_METADATA) {
        file->list += !!(contents & NEW_LIST);
        file->listed_count = contents & NEW_LIST ? 0 : file->listed_count;
        if (!tdms_read_objects(file, error))
            return false;
    }
    if (*end == file->metadata_end)
        return true;
    if (!(contents & HAS_VALUES))
        return tdms_damaged(file, "it has bytes that belong to nothing", error);
    return read_values(file, contents & INTERLEAVED, *end, take, error);
}

bool tdms_walk(struct tdms_file *file, tdms_take *take, struct error *error)
{
    file->list++;
    file->listed_count = 0;
    for (uint64_t end = file->segment = 0; file->segment < file->binary->size; file->segment = end)
        if (!read_segment(file, take, &end, error))
            return false;
    file->scanned = true;
    return true;
}
