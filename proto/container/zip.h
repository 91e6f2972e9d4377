// Zip archives in memory, by libzip.
#pragma once

#include "proto/base/error.h"
#include "proto/value/writer.h"

struct zip_member {
    const char *path;
    const void *bytes;
    size_t size;
};

// Adds the archive as a bin. The same members always give the same bytes.
bool container_write_zip(const struct zip_member *members, size_t count, const char *key,
                         struct writer *writer, struct error *error);
