#include "daemon/core/base/archive.h"

#include <stdio.h>

struct archive archive_enter(const struct archive *archive, const char *key)
{
    if (archive->writer)
        writer_map(archive->writer, key);
    return (struct archive){archive->writer, value_get(archive->map, key), archive->error};
}

struct archive archive_enter_item(const struct archive *archive, const char *name, size_t index)
{
    char key[64];
    snprintf(key, sizeof key, "%s %zu", name, index);
    return archive_enter(archive, key);
}

void archive_leave(const struct archive *nested)
{
    if (nested->writer)
        writer_end(nested->writer);
}

void archive_require(const struct archive *archive, const char *key, bool sound)
{
    if (archive_loading(archive) && !archive_failed(archive) && !sound)
        error_record(archive->error, ERROR_INVALID, NULL,
                     "the snapshot is damaged: \"%s\" is missing or does not fit its settings",
                     key);
}

void archive_doubles(const struct archive *archive, const char *key, double *numbers, size_t count)
{
    if (archive->writer)
        writer_bin(archive->writer, key, numbers, count * sizeof *numbers);
    else if (!archive_failed(archive))
        archive_require(archive, key, value_doubles(value_get(archive->map, key), numbers, count));
}

void archive_number(const struct archive *archive, const char *key, double *number)
{
    archive_doubles(archive, key, number, 1);
}

void archive_flag(const struct archive *archive, const char *key, bool *flag)
{
    if (archive->writer) {
        writer_flag(archive->writer, key, *flag);
        return;
    }
    const msgpack_object *value = value_get(archive->map, key);
    archive_require(archive, key, value_is_type(value, MSGPACK_OBJECT_BOOLEAN));
    *flag = value_is_true(value);
}

void archive_bounded(const struct archive *archive, const char *key, size_t *count, size_t most)
{
    if (archive->writer) {
        writer_integer(archive->writer, key, (int64_t)*count);
        return;
    }
    const msgpack_object *value = value_get(archive->map, key);
    bool sound = value_is_type(value, MSGPACK_OBJECT_POSITIVE_INTEGER) && value->via.u64 <= most;
    archive_require(archive, key, sound);
    if (sound)
        *count = value->via.u64;
}

void archive_count(const struct archive *archive, const char *key, uint64_t *count)
{
    archive_bounded(archive, key, count, INT64_MAX / 2);
}

void archive_out_of_memory(const struct archive *archive)
{
    if (archive->writer)
        archive->writer->failed = true;
    else
        (void)error_no_memory(archive->error);
}
