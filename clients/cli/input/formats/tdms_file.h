// The structure of a TDMS file, after NI's "TDMS File Format Internal Structure": a chain of
// segments, each with changes to the objects (tdms_objects.c) and then chunks of values
// (tdms_segments.c).
#pragma once

#include "clients/cli/input/formats/stored.h"
#include "clients/cli/input/formats/tdms_scale.h"
#include "clients/cli/input/formats/trace.h"

enum { TDMS_WINDOW = 256 << 10, TDMS_STRING = 0x20, TDMS_TIME_STAMP = 0x44 };

// What a chunk holds of one channel.
struct tdms_index {
    bool known;
    uint32_t code;
    struct stored_type type; // for a string, that of its offset
    uint64_t count, size;
    // DAQmx has rows of bytes, in a buffer for each card.
    uint64_t row_size, buffers_before, all_buffers, offset_in_row;
    unsigned bit; // of a digital line, from 1, or 0
};

// The file, a group or a channel.
struct tdms_object {
    struct span path;
    size_t group_length; // of a channel, the part of `path` that is its group's; otherwise 0
    char group[SHEET_NAME_SIZE];
    struct trace trace;
    struct tdms_scaling *scaling; // or NULL
    struct tdms_index index;
    uint64_t list; // the last one that it was on
    bool has_values;
    uint64_t start, stride; // of its values in a chunk
    struct tdms_copy *copy;
};

struct tdms_file {
    const struct binary_file *binary;
    uint8_t window[TDMS_WINDOW];
    uint64_t window_start, window_end;
    void *tree;
    struct tdms_object *objects[TRACE_LIMIT], *listed[TABLE_COLUMN_LIMIT];
    size_t count, listed_count;
    uint64_t list;
    bool scanned; // a walk has taken in the lengths and the properties
    // Of the segment being read:
    uint64_t segment, at, metadata_end;
    bool big_endian, cut_off;
};

// At most TDMS_WINDOW bytes, valid until the next call, or NULL on failure.
const uint8_t *tdms_bytes(struct tdms_file *file, uint64_t offset, size_t size,
                          struct error *error);

// Is false.
static inline bool tdms_damaged(const struct tdms_file *file, const char *fault,
                                struct error *error)
{
    return error_set(error, ERROR_INVALID, "the TDMS segment at byte %llu is damaged: %s",
                     (unsigned long long)file->segment, fault);
}
