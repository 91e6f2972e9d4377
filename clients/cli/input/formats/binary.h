// Binary files that hold several tables, called sheets whatever the format calls them: choosing
// one, and writing it as text.
#pragma once

#include <stdint.h>

#include "clients/cli/input/formats/sheet.h"

enum { BOOK_NAME_SIZE = 256, BOOK_SHEET_LIMIT = 4096 };

struct book {
    int descriptor;
    uint64_t size;
    const struct input_options *options;
    char sheets[BOOK_SHEET_LIMIT][BOOK_NAME_SIZE];
    size_t count;
    char left_out[ERROR_TEXT_SIZE]; // a phrase on a part that is not read, and may hide columns
    char note[ERROR_TEXT_SIZE];     // for the user
    void *state;                    // the format's own
};

struct book_format {
    const char *name;  // with its article
    const char *sheet; // what it calls one
    bool fragile;      // its library may crash on a damaged file, so it gets a process of its own
    size_t state_size; // which starts as zeros
    // Adds the sheets. `close` follows even if it fails.
    bool (*open)(struct book *book, struct error *error);
    bool (*write)(struct book *book, size_t index, struct sheet *sheet, struct error *error);
    void (*close)(struct book *book); // not for a fragile format, whose process ends
};

// A name that is taken gets the sheet's number, as in "run:2".
bool book_add_sheet(struct book *book, const char *name, struct error *error);

struct book_extract {
    char sheet[BOOK_NAME_SIZE];
    char note[ERROR_TEXT_SIZE]; // or empty
};

// Writes the chosen sheet to `text`, or with no `options` a line with the name of each.
bool book_extract(const struct book_format *format, int descriptor,
                  const struct input_options *options, FILE *text, struct book_extract *extract,
                  struct error *error);
