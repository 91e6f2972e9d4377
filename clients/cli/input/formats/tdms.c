// Reading LabVIEW's TDMS files. A channel's values may lie anywhere in the file, so they are first
// copied, each channel in one piece, to a temporary file of doubles.
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "clients/cli/base/scratch.h"
#include "clients/cli/input/formats/gzip.h"
#include "clients/cli/input/formats/tdms_objects.h"
#include "clients/cli/input/formats/tdms_segments.h"

struct tdms_copy {
    int descriptor;
    uint64_t start, written; // in values
    size_t held;
    double values[512];
};

struct tdms {
    struct tdms_file file;
    struct trace_list list;
    FILE *copies;
    char text[SHEET_TEXT_LIMIT];
};

// A string is copied as its offset times this, plus its length.
enum { TEXT_LENGTHS = SHEET_TEXT_LIMIT + 1 };

// Its own, or else its group's or the file's.
static struct tdms_scaling *scaling_of(const struct tdms_file *file,
                                       const struct tdms_object *channel)
{
    const size_t lengths[] = {channel->path.length, channel->group_length, 1};
    for (size_t i = 0; channel->trace.kind == TRACE_NUMBERS && i < 3; i++) {
        const struct tdms_object *owner =
            tdms_find(file, (struct span){channel->path.text, lengths[i]});
        if (owner && owner->scaling)
            return owner->scaling;
    }
    return NULL;
}

static bool open_tdms(struct binary_file *binary, struct error *error)
{
    struct tdms *tdms = binary->state;
    struct tdms_file *file = &tdms->file;
    file->binary = binary;
    if (!tdms_walk(file, NULL, error))
        return false;
    for (size_t i = 0; i < file->count; i++) {
        struct trace trace = file->objects[i]->trace;
        if (!trace.length)
            continue;
        struct tdms_scaling *scaling = scaling_of(file, file->objects[i]);
        if (scaling && !trace.flaw)
            trace.flaw = tdms_scaling_flaw(scaling);
        trace.start_s += trace.offset_s;
        if (!trace_add(&tdms->list, binary, &trace, error))
            return false;
    }
    if (file->cut_off)
        strcpy(binary->note, "its last segment is cut off, and is read as far as it goes");
    return !file->cut_off || binary->count ||
           error_set(error, ERROR_INVALID, "the TDMS file is cut off before its first value");
}

static bool flush(struct tdms_copy *copy, struct error *error)
{
    size_t size = copy->held * sizeof(double);
    off_t offset = (off_t)((copy->start + copy->written) * sizeof(double));
    copy->written += copy->held;
    copy->held = 0;
    return pwrite(copy->descriptor, copy->values, size, offset) == (ssize_t)size
               ? scratch_may_go_on(error)
               : scratch_fail(error);
}

// Strings are stored as the offsets of their ends, and then their bytes.
static bool locate_string(struct tdms_file *file, const struct tdms_index *index, uint64_t ends,
                          uint64_t at, double *value, struct error *error)
{
    size_t before = at ? 4 : 0;
    const uint8_t *bytes = tdms_bytes(file, ends + 4 * at - before, before + 4, error);
    if (!bytes)
        return false;
    uint64_t start = at ? stored_bits(bytes, 4, file->big_endian) : 0;
    uint64_t end = stored_bits(bytes + before, 4, file->big_endian), table = 4 * index->count;
    if (end < start || end > index->size - table)
        return tdms_damaged(file, "a string lies outside its channel", error);
    *value = (double)((ends + table + start) * TEXT_LENGTHS + MIN(end - start, SHEET_TEXT_LIMIT));
    return true;
}

static bool decode(struct tdms_file *file, const struct tdms_object *channel, uint64_t chunk,
                   uint64_t at, double *value, struct error *error)
{
    const struct tdms_index *index = &channel->index;
    if (index->code == TDMS_STRING)
        return locate_string(file, index, chunk + channel->start, at, value, error);
    const uint8_t *bytes =
        tdms_bytes(file, chunk + channel->start + at * channel->stride, index->type.size, error);
    if (!bytes)
        return false;
    if (index->type.kind == STORED_OTHER)
        *value = tdms_unix_s(bytes, file->big_endian);
    else if (index->bit)
        *value =
            (double)(stored_bits(bytes, index->type.size, file->big_endian) >> (index->bit - 1) &
                     1);
    else
        *value = stored_number(bytes, index->type, file->big_endian);
    return true;
}

static bool copy_values(struct tdms_file *file, struct tdms_object *channel, uint64_t chunk,
                        uint64_t first, uint64_t count, struct error *error)
{
    struct tdms_copy *copy = channel->copy;
    for (uint64_t at = first; at < first + count; at++)
        if (!decode(file, channel, chunk, at, &copy->values[copy->held++], error) ||
            (copy->held == sizeof copy->values / sizeof(double) && !flush(copy, error)))
            return false;
    return true;
}

static bool copy_needed(struct binary_file *binary, struct error *error)
{
    struct tdms *tdms = binary->state;
    struct tdms_file *file = &tdms->file;
    uint64_t total = 0;
    if (!(tdms->copies = scratch_open(error)))
        return false;
    for (size_t i = 0; i < tdms->list.count; i++) {
        struct tdms_object *channel = tdms->list.all[i].handle;
        if (!tdms->list.all[i].needed)
            continue;
        if (!(channel->copy = malloc(sizeof *channel->copy)))
            return error_no_memory(error);
        *channel->copy = (struct tdms_copy){fileno(tdms->copies), total};
        total += channel->trace.length;
    }
    if (!check_expansion(binary->size, total * sizeof(double), error) ||
        !tdms_walk(file, copy_values, error))
        return false;
    for (size_t i = 0; i < file->count; i++)
        if (file->objects[i]->copy && !flush(file->objects[i]->copy, error))
            return false;
    return true;
}

static bool read_copy(struct binary_file *binary, const struct trace *trace, uint64_t first,
                      size_t count, double *values, struct error *error)
{
    const struct tdms *tdms = binary->state;
    const struct tdms_object *channel = trace->handle;
    const struct tdms_scaling *scaling = scaling_of(&tdms->file, channel);
    off_t offset = (off_t)((channel->copy->start + first) * sizeof *values);
    size_t size = count * sizeof *values;
    if (pread(channel->copy->descriptor, values, size, offset) != (ssize_t)size)
        return scratch_fail(error);
    if (scaling)
        tdms_scaling_apply(scaling, values, count);
    return true;
}

// Not through the window, which several channels of strings would take from one another.
static bool read_text(struct binary_file *binary, double value, struct span *text,
                      struct error *error)
{
    struct tdms *tdms = binary->state;
    *text = (struct span){tdms->text, (uint64_t)value % TEXT_LENGTHS};
    return pread(binary->descriptor, tdms->text, text->length,
                 (off_t)((uint64_t)value / TEXT_LENGTHS)) == (ssize_t)text->length ||
           error_set(error, ERROR_IO, "it changed while it was read");
}

static bool write_group(struct binary_file *binary, size_t index, struct sheet *sheet,
                        struct error *error)
{
    static const struct trace_reader reader = {copy_needed, read_copy, read_text};
    struct tdms *tdms = binary->state;
    return trace_write(&tdms->list, &reader, binary, index, sheet, error);
}

static void close_tdms(struct binary_file *binary)
{
    struct tdms *tdms = binary->state;
    tdms_free_objects(&tdms->file);
    free(tdms->list.all);
    scratch_close(tdms->copies);
}

const struct binary_format tdms_format = {
    "a TDMS file", "group", false, sizeof(struct tdms), open_tdms, write_group, close_tdms};
