// LabVIEW's TDMS files as books. A channel's values may lie anywhere in the file, so they are first
// copied, each channel in one piece, to a temporary file of doubles.
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "clients/cli/base/scratch.h"
#include "clients/cli/input/formats/gzip.h"
#include "clients/cli/input/formats/tdms_objects.h"
#include "clients/cli/input/formats/tdms_segments.h"

struct tdms_spool {
    int descriptor;
    uint64_t start, written; // in values
    size_t held;
    double values[512];
};

struct tdms {
    struct tdms_file file;
    struct trace_list list;
    FILE *spooled;
    char text[SHEET_TEXT_LIMIT];
};

// A string is spooled as its offset times this, plus its length.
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

static bool open_tdms(struct book *book, struct error *error)
{
    struct tdms *tdms = book->state;
    struct tdms_file *file = &tdms->file;
    file->book = book;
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
        if (!trace_add(&tdms->list, book, &trace, error))
            return false;
    }
    if (file->cut_off)
        strcpy(book->note, "its last segment is cut off, and is read as far as it goes");
    return !file->cut_off || book->count ||
           error_set(error, ERROR_INVALID, "the TDMS file is cut off before its first value");
}

static bool flush(struct tdms_spool *spool, struct error *error)
{
    size_t size = spool->held * sizeof(double);
    off_t offset = (off_t)((spool->start + spool->written) * sizeof(double));
    spool->written += spool->held;
    spool->held = 0;
    return pwrite(spool->descriptor, spool->values, size, offset) == (ssize_t)size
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

static bool spool_values(struct tdms_file *file, struct tdms_object *channel, uint64_t chunk,
                         uint64_t first, uint64_t count, struct error *error)
{
    struct tdms_spool *spool = channel->spool;
    for (uint64_t at = first; at < first + count; at++)
        if (!decode(file, channel, chunk, at, &spool->values[spool->held++], error) ||
            (spool->held == sizeof spool->values / sizeof(double) && !flush(spool, error)))
            return false;
    return true;
}

static bool spool_needed(struct book *book, struct error *error)
{
    struct tdms *tdms = book->state;
    struct tdms_file *file = &tdms->file;
    uint64_t total = 0;
    if (!(tdms->spooled = scratch_open(error)))
        return false;
    for (size_t i = 0; i < tdms->list.count; i++) {
        struct tdms_object *channel = tdms->list.all[i].origin;
        if (!tdms->list.all[i].needed)
            continue;
        if (!(channel->spool = malloc(sizeof *channel->spool)))
            return error_no_memory(error);
        *channel->spool = (struct tdms_spool){fileno(tdms->spooled), total};
        total += channel->trace.length;
    }
    if (!check_expansion(book->size, total * sizeof(double), error) ||
        !tdms_walk(file, spool_values, error))
        return false;
    for (size_t i = 0; i < file->count; i++)
        if (file->objects[i]->spool && !flush(file->objects[i]->spool, error))
            return false;
    return true;
}

static bool read_spooled(struct book *book, const struct trace *trace, uint64_t first, size_t count,
                         double *values, struct error *error)
{
    const struct tdms *tdms = book->state;
    const struct tdms_object *channel = trace->origin;
    const struct tdms_scaling *scaling = scaling_of(&tdms->file, channel);
    off_t offset = (off_t)((channel->spool->start + first) * sizeof *values);
    size_t size = count * sizeof *values;
    if (pread(channel->spool->descriptor, values, size, offset) != (ssize_t)size)
        return scratch_fail(error);
    if (scaling)
        tdms_scaling_apply(scaling, values, count);
    return true;
}

// Not through the window, which several channels of strings would take from one another.
static bool read_text(struct book *book, double value, struct span *text, struct error *error)
{
    struct tdms *tdms = book->state;
    *text = (struct span){tdms->text, (uint64_t)value % TEXT_LENGTHS};
    return pread(book->descriptor, tdms->text, text->length,
                 (off_t)((uint64_t)value / TEXT_LENGTHS)) == (ssize_t)text->length ||
           error_set(error, ERROR_IO, "it changed while it was read");
}

static bool write_group(struct book *book, size_t index, struct sheet *sheet, struct error *error)
{
    static const struct trace_reader reader = {spool_needed, read_spooled, read_text};
    struct tdms *tdms = book->state;
    return trace_write(&tdms->list, &reader, book, index, sheet, error);
}

static void close_tdms(struct book *book)
{
    struct tdms *tdms = book->state;
    tdms_free_objects(&tdms->file);
    free(tdms->list.all);
    scratch_close(tdms->spooled);
}

const struct book_format tdms_format = {"a TDMS file", "group",     false,     sizeof(struct tdms),
                                        open_tdms,     write_group, close_tdms};
