// Making directories.
#pragma once

#include <sys/types.h>

#include "proto/base/error.h"

// Makes a directory and its parents. Only the last has `mode`.
bool make_directories(const char *path, mode_t mode, struct error *error);
// The same for the directory that would hold `path`.
bool make_parent(const char *path, struct error *error);
