#include "proto/base/directory.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

bool make_directories(const char *path, mode_t mode, struct error *error)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return true;
    if (errno == ENOENT && make_parent(path, error) && (mkdir(path, mode) == 0 || errno == EEXIST))
        return true;
    return error_set(error, ERROR_IO, "cannot make the directory %s: %s", path, strerror(errno));
}

bool make_parent(const char *path, struct error *error)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    const char *parent = dirname(copy);
    return strcmp(parent, path) == 0 || make_directories(parent, 0755, error);
}
