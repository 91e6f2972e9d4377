// Writing CSV quickly, with numbers that read back exactly and text that stays text in a
// spreadsheet.
#pragma once

#include <stdio.h>

#include "proto/base/error.h"

// Zeroed, it is closed. A failed write shows at the next csv_flush or csv_close.
struct csv {
    FILE *file;
    const char *path;
    char *buffer, *at;
    int failure; // an errno
};

// `path` is NULL or "-" for standard output.
bool csv_open(struct csv *csv, const char *path, struct error *error);
bool csv_flush(struct csv *csv, struct error *error);
// Does nothing if it is closed.
bool csv_close(struct csv *csv, struct error *error);

void csv_text(struct csv *csv, const char *text);
// For words of our own, which need no quotes.
void csv_word(struct csv *csv, const char *word);
// A number that is not finite gives an empty cell.
void csv_number(struct csv *csv, double number);
void csv_end_row(struct csv *csv);
