// A zip archive of XML parts, as Office Open XML has, by libzip and Expat.
#pragma once

#include <zip.h>

#include "clients/cli/input/formats/binary.h"

struct package {
    void *library;
    zip_t *archive;
    uint64_t size, unpacked;
};

// package_close follows even if this fails.
bool package_open(struct package *package, const struct binary_file *binary, struct error *error);
void package_close(struct package *package);
bool package_has(const struct package *package, const char *path);

enum { PART_TEXT_SIZE = SHEET_TEXT_LIMIT + 1 };

struct part {
    // Names come without their prefix. A handler that returns false has set `error`.
    bool (*start)(struct part *part, const char *name, const char **attributes);
    bool (*end)(struct part *part, const char *name); // may be NULL
    void *context;
    struct error *error;
    bool enough;  // set it to leave the rest unread
    bool keeping; // while it is set, characters are added to `text` as far as they fit
    char text[PART_TEXT_SIZE];
    size_t length;
};

bool package_read(struct package *package, const char *path, struct part *part);
// The value of an attribute, whatever its prefix, or "".
const char *part_attribute(const char **attributes, const char *name);
// Is false.
bool workbook_damaged(const char *fault, struct error *error);
