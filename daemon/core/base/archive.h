// Saving and loading state with one description of it.
//
// A module lists its state once, and the archive either writes each item or reads it back. After
// the first item that is missing or out of range, the archive has failed and reads nothing more.
#pragma once

#include <stdint.h>

#include "proto/base/error.h"
#include "proto/value/value.h"
#include "proto/value/writer.h"

struct archive {
    struct writer *writer;     // when saving
    const msgpack_object *map; // when loading
    struct error *error;       // when loading; its code starts as ERROR_NONE
};

static inline bool archive_loading(const struct archive *archive)
{
    return !archive->writer;
}

static inline bool archive_failed(const struct archive *archive)
{
    return archive_loading(archive) && archive->error->code != ERROR_NONE;
}

// Whether an optional part is there: in the map when loading, and else as `present` says.
static inline bool archive_has(const struct archive *archive, const char *key, bool present)
{
    return archive_loading(archive) ? value_get(archive->map, key) != NULL : present;
}

// A nested map. Pass what it returns to archive_leave.
struct archive archive_enter(const struct archive *archive, const char *key);
// The same for one of many, whose keys are `name` and a number.
struct archive archive_enter_item(const struct archive *archive, const char *name, size_t index);
void archive_leave(const struct archive *nested);

void archive_doubles(const struct archive *archive, const char *key, double *numbers, size_t count);
void archive_number(const struct archive *archive, const char *key, double *number);
void archive_flag(const struct archive *archive, const char *key, bool *flag);
void archive_count(const struct archive *archive, const char *key, uint64_t *count);
// For a count that indexes or sizes something.
void archive_bounded(const struct archive *archive, const char *key, size_t *count, size_t most);
void archive_out_of_memory(const struct archive *archive);
// Fails a load unless `sound`.
void archive_require(const struct archive *archive, const char *key, bool sound);

// The member's name is its key in stored snapshots, so renaming one changes the format.
#define ARCHIVE(archive, owner, member)                                                            \
    _Generic((owner)->member, double                                                               \
             : archive_number, bool                                                                \
             : archive_flag, uint64_t                                                              \
             : archive_count)(archive, #member, &(owner)->member)

#define ARCHIVE_ENUM(archive, owner, member, count)                                                \
    do {                                                                                           \
        size_t number = (owner)->member;                                                           \
        archive_bounded(archive, #member, &number, (count)-1);                                     \
        (owner)->member = number;                                                                  \
    } while (0)

#define ARCHIVE_ARRAY(archive, owner, member, count)                                               \
    archive_doubles(archive, #member, (owner)->member, count)

// An array of structs, each by the names that `function` gives its members. Format 1 packed them
// as doubles, in the order of the members.
#define ARCHIVE_STRUCTS(archive, owner, member, count, function)                                   \
    do {                                                                                           \
        if (value_is_type(value_get((archive)->map, #member), MSGPACK_OBJECT_BIN))                 \
            archive_doubles(archive, #member, (double *)(owner)->member,                           \
                            (count) * sizeof(*(owner)->member) / sizeof(double));                  \
        else                                                                                       \
            ARCHIVE_ITEMS(archive, owner, member, count, function);                                \
    } while (0)

// The same for structs that format 1 did not have.
#define ARCHIVE_ITEMS(archive, owner, member, count, function)                                     \
    for (size_t item = 0; item < (count); item++) {                                                \
        struct archive entry = archive_enter_item(archive, #member, item);                         \
        function(&(owner)->member[item], &entry);                                                  \
        archive_leave(&entry);                                                                     \
    }
