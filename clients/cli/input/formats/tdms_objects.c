#include "clients/cli/input/formats/tdms_objects.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

static const uint32_t no_values = UINT32_MAX;
enum { SAME_INDEX = 0, LONGEST_INDEX = 28, DAQMX_ANALOG = 0x1269, DAQMX_DIGITAL = 0x126a };
enum { COMPLEX_SINGLE = 0x08000c, COMPLEX_DOUBLE = 0x10000d, PATH_LIMIT = 4096 };
static const double seconds_1904_to_1970 = 2082844800;

double tdms_unix_s(const uint8_t *stamp, bool big_endian)
{
    int64_t seconds = (int64_t)stored_bits(stamp + (big_endian ? 0 : 8), 8, big_endian);
    uint64_t fraction = stored_bits(stamp + (big_endian ? 8 : 0), 8, big_endian);
    return (double)seconds - seconds_1904_to_1970 + (double)fraction * 0x1p-64;
}

// The size is 0 for a type that is not known.
static struct stored_type type_of(uint32_t code)
{
    if (code >= 1 && code <= 8)
        return (struct stored_type){code <= 4 ? STORED_SIGNED : STORED_UNSIGNED,
                                    1U << (code - 1) % 4};
    switch (code) {
    case 0x09:
    case 0x19: // with a unit
        return (struct stored_type){STORED_FLOAT, 4};
    case 0x0a:
    case 0x1a:
        return (struct stored_type){STORED_FLOAT, 8};
    case 0x21: // a boolean
        return (struct stored_type){STORED_UNSIGNED, 1};
    case TDMS_STRING:
        return (struct stored_type){STORED_OTHER, 4};
    case COMPLEX_SINGLE:
        return (struct stored_type){STORED_OTHER, 8};
    case COMPLEX_DOUBLE:
    case TDMS_TIME_STAMP:
        return (struct stored_type){STORED_OTHER, 16};
    default:
        return (struct stored_type){0};
    }
}

static bool unknown_type(uint32_t code, struct error *error)
{
    return error_set(error, ERROR_INVALID,
                     "it holds TDMS type 0x%x, which is not read; nor are extended and fixed-point "
                     "numbers",
                     code);
}

// Passes over `size` bytes, and gives the first `most` of them.
static const uint8_t *next(struct tdms_file *file, uint64_t size, size_t most, struct error *error)
{
    if (size > file->metadata_end - file->at) {
        tdms_damaged(file, "its metadata run over their length", error);
        return NULL;
    }
    file->at += size;
    return tdms_bytes(file, file->at - size, MIN(size, most), error);
}

static bool next_integer(struct tdms_file *file, size_t size, uint64_t *number, struct error *error)
{
    const uint8_t *bytes = next(file, size, size, error);
    *number = bytes ? stored_bits(bytes, size, file->big_endian) : 0;
    return bytes;
}

// Cuts it to fit.
static bool next_string(struct tdms_file *file, char *text, size_t size, struct error *error)
{
    uint64_t length = 0;
    const uint8_t *bytes =
        next_integer(file, 4, &length, error) ? next(file, length, size - 1, error) : NULL;
    if (bytes)
        *(char *)mempcpy(text, bytes, MIN(length, size - 1)) = '\0';
    return bytes;
}

// Takes /'name' off the front, where a quote in the name is doubled. NULL if it is not there.
static const char *path_part(const char *path, char name[SHEET_NAME_SIZE])
{
    size_t length = 0;
    if (strncmp(path, "/'", 2) != 0)
        return NULL;
    for (path += 2; *path && (*path != '\'' || path[1] == '\''); path += 1 + (*path == '\''))
        if (length < SHEET_NAME_SIZE - 1)
            name[length++] = *path;
    return *path ? path + 1 : NULL;
}

static int compare_paths(const void *one, const void *other)
{
    const struct span *a = one, *b = other;
    return a->length != b->length ? (a->length > b->length) - (a->length < b->length)
                                  : memcmp(a->text, b->text, a->length);
}

// An object starts with its path, and so is its own key.
struct tdms_object *tdms_find(const struct tdms_file *file, struct span path)
{
    struct tdms_object **found = tfind(&path, &file->tree, compare_paths);
    return found ? *found : NULL;
}

static bool add_object(struct tdms_file *file, const char *path, struct tdms_object **added,
                       struct error *error)
{
    if (file->count == TRACE_LIMIT)
        return error_set(error, ERROR_LIMIT, "it holds over %d channels", TRACE_LIMIT);
    struct tdms_object *object = *added = calloc(1, sizeof *object + strlen(path) + 1);
    if (!object)
        return error_no_memory(error);
    file->objects[file->count++] = object;
    object->path = (struct span){memcpy(object + 1, path, strlen(path) + 1), strlen(path)};
    object->trace = (struct trace){.group = object->group, .start_s = NAN, .handle = object};
    const char *rest = strcmp(path, "/") == 0 ? "" : path_part(path, object->group);
    if (rest && *rest) {
        object->group_length = (size_t)(rest - path);
        rest = path_part(rest, object->trace.name);
    }
    if (!rest || *rest)
        return tdms_damaged(file, "an object has a malformed path", error);
    return tsearch(object, &file->tree, compare_paths) || error_no_memory(error);
}

static void free_nothing(void *object)
{
    (void)object;
}

void tdms_free_objects(struct tdms_file *file)
{
    tdestroy(file->tree, free_nothing);
    for (size_t i = 0; i < file->count; i++) {
        free(file->objects[i]->scaling);
        free(file->objects[i]->copy);
        free(file->objects[i]);
    }
}

// DAQmx numbers its types in an order of its own.
static bool read_daqmx_scaler(struct tdms_file *file, bool digital, struct tdms_index *index,
                              uint64_t *buffer, struct error *error)
{
    static const uint32_t codes[] = {5, 1, 6, 2, 7, 3, 8, 4, 9, 10};
    uint64_t type = 0, offset = 0;
    if (!next_integer(file, 4, &type, error) || !next_integer(file, 4, buffer, error) ||
        !next_integer(file, 4, &offset, error) || !next(file, digital ? 5 : 8, 0, error))
        return false;
    if (type >= sizeof codes / sizeof *codes && type != UINT32_MAX)
        return unknown_type((uint32_t)type, error);
    index->code = type == UINT32_MAX ? TDMS_TIME_STAMP : codes[type];
    index->offset_in_row = digital ? offset / 8 : offset;
    index->bit = digital ? offset % 8 + 1 : 0;
    return true;
}

static bool read_daqmx(struct tdms_file *file, bool digital, struct tdms_object *channel,
                       struct tdms_index *index, struct error *error)
{
    uint64_t scalers = 0, buffer = 0, buffers = 0, width = 0;
    if (!next_integer(file, 4, &scalers, error))
        return false;
    for (uint64_t i = 0; i < scalers; i++)
        if (!read_daqmx_scaler(file, digital, index, &buffer, error))
            return false;
    if (scalers != 1)
        channel->trace.flaw = "combines several raw signals";
    if (!next_integer(file, 4, &buffers, error))
        return false;
    for (uint64_t i = 0; i < buffers; i++, index->all_buffers += width) {
        if (!next_integer(file, 4, &width, error))
            return false;
        index->buffers_before += i < buffer ? width : 0;
        index->row_size += i == buffer ? width : 0;
    }
    return index->offset_in_row + type_of(index->code).size <= index->row_size ||
           tdms_damaged(file, "a DAQmx channel lies outside its buffer", error);
}

static bool read_index(struct tdms_file *file, uint64_t form, struct tdms_object *channel,
                       struct error *error)
{
    bool daqmx = form == DAQMX_ANALOG || form == DAQMX_DIGITAL;
    struct tdms_index index = {.known = true};
    uint64_t code = 0, dimensions = 0;
    if (!next_integer(file, 4, &code, error) || !next_integer(file, 4, &dimensions, error) ||
        !next_integer(file, 8, &index.count, error))
        return false;
    if (dimensions != 1 || (!daqmx && form > LONGEST_INDEX))
        return tdms_damaged(file, "a channel has a malformed index", error);
    index.code = (uint32_t)code;
    if (daqmx && !read_daqmx(file, form == DAQMX_DIGITAL, channel, &index, error))
        return false;
    index.type = type_of(index.code);
    if (!index.type.size && index.count)
        return unknown_type(index.code, error);
    uint64_t least = 0;
    bool huge =
        __builtin_mul_overflow(index.count, daqmx ? index.all_buffers : index.type.size, &least);
    index.size = least;
    if (index.code == TDMS_STRING && !next_integer(file, 8, &index.size, error))
        return false;
    // A list's sizes must add up without overflow.
    if (huge || index.size < least || index.size > INT64_MAX / TABLE_COLUMN_LIMIT)
        return tdms_damaged(file, "a channel has an impossible size", error);
    if (channel->trace.length && index.count && index.code != channel->index.code)
        channel->trace.flaw = "changes its type";
    if (index.count && index.type.kind == STORED_OTHER && index.code != TDMS_STRING &&
        index.code != TDMS_TIME_STAMP)
        channel->trace.flaw = "is complex";
    if (index.count)
        channel->trace.kind = index.code == TDMS_STRING       ? TRACE_TEXTS
                              : index.code == TDMS_TIME_STAMP ? TRACE_MOMENTS
                                                              : TRACE_NUMBERS;
    channel->index = index;
    return true;
}

static bool take_property(struct tdms_object *object, const char *name, const char *text,
                          double number, struct error *error)
{
    struct trace *trace = &object->trace;
    if (strcmp(name, "unit_string") == 0) {
        *stpncpy(trace->unit, text, sizeof trace->unit - 1) = '\0';
    } else if (strcmp(name, "wf_increment") == 0 && number > 0 && isfinite(number)) {
        if (trace->length && trace->increment_s && fabs(number / trace->increment_s - 1) > 1e-6)
            trace->flaw = "changes its rate";
        trace->increment_s = number;
    } else if (strcmp(name, "wf_start_time") == 0) {
        // Zero stands for no time at all. Some programs write the start of every block.
        if (isnan(trace->start_s) && number != -seconds_1904_to_1970)
            trace->start_s = number;
    } else if (strcmp(name, "wf_start_offset") == 0 && isfinite(number) && !trace->length) {
        trace->offset_s = number;
    } else if (tdms_is_scale_property(name)) {
        if (!object->scaling && !(object->scaling = calloc(1, sizeof *object->scaling)))
            return error_no_memory(error);
        tdms_scaling_take(object->scaling, name, text, number);
    }
    return true;
}

static bool read_property(struct tdms_file *file, struct tdms_object *object, struct error *error)
{
    char name[SHEET_NAME_SIZE], text[SHEET_NAME_SIZE];
    uint64_t code = 0;
    double number = NAN;
    *text = '\0';
    if (!next_string(file, name, sizeof name, error) || !next_integer(file, 4, &code, error))
        return false;
    struct stored_type type = type_of((uint32_t)code);
    if (code == TDMS_STRING) {
        if (!next_string(file, text, sizeof text, error))
            return false;
    } else if (code) {
        if (!type.size)
            return unknown_type((uint32_t)code, error);
        const uint8_t *bytes = next(file, type.size, type.size, error);
        if (!bytes)
            return false;
        if (code == TDMS_TIME_STAMP)
            number = tdms_unix_s(bytes, file->big_endian);
        else if (type.kind != STORED_OTHER)
            number = stored_number(bytes, type, file->big_endian);
    }
    return file->scanned || take_property(object, name, text, number, error);
}

static bool enlist(struct tdms_file *file, struct tdms_object *channel, struct error *error)
{
    if (!channel->group_length || (channel->has_values && !channel->index.known))
        return tdms_damaged(file, "an object has values that are not described", error);
    if (channel->list == file->list)
        return true;
    if (file->listed_count == TABLE_COLUMN_LIMIT)
        return error_set(error, ERROR_LIMIT, "a segment has over %d channels", TABLE_COLUMN_LIMIT);
    channel->list = file->list;
    file->listed[file->listed_count++] = channel;
    return true;
}

static bool read_object(struct tdms_file *file, struct error *error)
{
    char path[PATH_LIMIT];
    uint64_t form = 0, properties = 0;
    if (!next_string(file, path, sizeof path, error) || !next_integer(file, 4, &form, error))
        return false;
    struct tdms_object *object = tdms_find(file, (struct span){path, strlen(path)});
    if (!object && !add_object(file, path, &object, error))
        return false;
    object->has_values = form != no_values;
    if (object->has_values && form != SAME_INDEX && !read_index(file, form, object, error))
        return false;
    // A channel takes its place in the list even before it has values.
    if ((object->has_values || object->group_length) && !enlist(file, object, error))
        return false;
    if (!next_integer(file, 4, &properties, error))
        return false;
    for (uint64_t i = 0; i < properties; i++)
        if (!read_property(file, object, error))
            return false;
    return true;
}

bool tdms_read_objects(struct tdms_file *file, struct error *error)
{
    uint64_t count = 0;
    if (!next_integer(file, 4, &count, error))
        return false;
    for (uint64_t i = 0; i < count; i++)
        if (!read_object(file, error))
            return false;
    return true;
}
