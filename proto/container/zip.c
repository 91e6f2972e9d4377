#include "proto/container/zip.h"

#include <stdlib.h>
#include <zip.h>

#include "proto/container/library.h"

#define ZIP(name) LIBRARY_FUNCTION(library, zip_##name)

enum { FIRST_DOS_DATE = 1 << 5 | 1 }; // 1 January 1980

static bool add(void *library, zip_t *archive, const struct zip_member *member)
{
    zip_source_t *source = ZIP(source_buffer)(archive, member->bytes, member->size, 0);
    zip_int64_t index = source ? ZIP(file_add)(archive, member->path, source, 0) : -1;
    if (index < 0)
        ZIP(source_free)(source);
    return index >= 0 && ZIP(file_set_dostime)(archive, index, 0, FIRST_DOS_DATE, 0) == 0;
}

static bool pack(void *library, zip_source_t *memory, const struct zip_member *members,
                 size_t count)
{
    zip_t *archive = ZIP(open_from_source)(memory, ZIP_TRUNCATE, NULL);
    if (!archive)
        return false;
    ZIP(source_keep)(memory);
    bool added = true;
    for (size_t i = 0; added && i < count; i++)
        added = add(library, archive, &members[i]);
    if (added && ZIP(close)(archive) == 0)
        return true;
    ZIP(discard)(archive);
    return false;
}

static bool read_back(void *library, zip_source_t *memory, const char *key, struct writer *writer)
{
    zip_stat_t status;
    if (ZIP(source_stat)(memory, &status) != 0 || ZIP(source_open)(memory) != 0)
        return false;
    char *bytes = malloc(status.size);
    bool whole = bytes && ZIP(source_read)(memory, bytes, status.size) == (zip_int64_t)status.size;
    if (whole)
        writer_bin(writer, key, bytes, status.size);
    free(bytes);
    ZIP(source_close)(memory);
    return whole;
}

bool container_write_zip(const struct zip_member *members, size_t count, const char *key,
                         struct writer *writer, struct error *error)
{
    void *library = library_load(ZIP_SONAME, error);
    if (!library)
        return false;
    zip_source_t *memory = ZIP(source_buffer_create)(NULL, 0, 0, NULL);
    bool done =
        memory && pack(library, memory, members, count) && read_back(library, memory, key, writer);
    ZIP(source_free)(memory);
    return done || error_no_memory(error);
}
