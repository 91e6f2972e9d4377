// Writing a file so that a failure leaves an earlier one whole.
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "proto/base/error.h"

struct save {
    FILE *file;
    const char *path;
    char *target, *draft; // NULL when writing straight to a device, a pipe or standard output
};

// `path` is "-" for standard output. `mode` is reduced by the umask.
bool save_begin(struct save *save, const char *path, mode_t mode, struct error *error);
// Puts the file in place if `complete`, and otherwise removes it and leaves `error` alone.
bool save_end(struct save *save, bool complete, struct error *error);

// Both of those, for a file that is in memory.
bool save_bytes(const char *path, const void *bytes, size_t size, struct error *error);

// What follows the last dot in the file's name, or "".
const char *save_ending(const char *path);
