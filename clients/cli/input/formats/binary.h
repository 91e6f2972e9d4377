// Binary files that hold several tables, called sheets whatever the format calls them: choosing
// one, and writing it as text.
#pragma once

#include <stdint.h>

#include "clients/cli/input/formats/sheet.h"

enum { SHEET_NAME_SIZE = 256, SHEET_LIMIT = 4096 };

struct binary_file {
    int descriptor;
    uint64_t size;
    const struct format_options *options;
    char sheets[SHEET_LIMIT][SHEET_NAME_SIZE];
    size_t count;
    char left_out[ERROR_TEXT_SIZE]; // a phrase on a part that is not read, and may hide columns
    char note[ERROR_TEXT_SIZE];     // for the user
    void *state;                    // the format's own
};

struct binary_format {
    const char *name;  // with its article
    const char *sheet; // what it calls one
    bool fragile;      // its library may crash on a damaged file, so it gets a process of its own
    size_t state_size; // which starts as zeros
    // Adds the sheets. `close` follows even if it fails.
    bool (*open)(struct binary_file *binary, struct error *error);
    bool (*write)(struct binary_file *binary, size_t index, struct sheet *sheet,
                  struct error *error);
    void (*close)(struct binary_file *binary); // not for a fragile format, whose process ends
};

// A name that is taken gets the sheet's number, as in "run:2".
bool binary_add_sheet(struct binary_file *binary, const char *name, struct error *error);

struct binary_extract {
    char sheet[SHEET_NAME_SIZE];
    char note[ERROR_TEXT_SIZE]; // or empty
};

// Writes the chosen sheet to `text`, or with no `options` a line with the name of each.
bool binary_extract(const struct binary_format *format, int descriptor,
                    const struct format_options *options, FILE *text,
                    struct binary_extract *extract, struct error *error);
