// Writing a sheet's cells as comma-separated text, or only previewing its top for some names.
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "clients/cli/input/formats/options.h"
#include "proto/base/error.h"
#include "proto/base/span.h"

enum { SHEET_TEXT_LIMIT = 255, SHEET_PREVIEW_ROWS = 256, SHEET_PREVIEW_NAMES = 256 };

// Set the first three, or for a preview the first alone.
struct sheet {
    const struct format_options *options;
    FILE *text;
    uint64_t file_size;
    size_t width; // shorter rows get empty cells
    size_t column;
    uint64_t rows, written;
    bool filled; // it has a cell
    bool seen[SHEET_PREVIEW_NAMES];
    bool decimal_comma; // a text such as 1,5 has come
    char ambiguous[16]; // the first such as 1,500
    int64_t day;        // the last date written, since 1970
    char date[16];
};

static inline bool sheet_is_preview(const struct sheet *sheet)
{
    return !sheet->text;
}

// Each writes the cell in `column`, which counts from 0 and must rise along a row.
// `spelling` must need no quotes.
void sheet_put_plain(struct sheet *sheet, size_t column, struct span spelling);
void sheet_put_text(struct sheet *sheet, size_t column, struct span text);
void sheet_put_number(struct sheet *sheet, size_t column, double number);
enum moment_parts { MOMENT_DATE = 1, MOMENT_CLOCK = 2 };
// To the microsecond. A clock alone counts its hours on from 0. One outside the years 1 to 9999 is
// missing.
void sheet_put_moment(struct sheet *sheet, size_t column, double unix_s, enum moment_parts parts);

bool sheet_end_row(struct sheet *sheet, struct error *error);
bool sheet_finish(const struct sheet *sheet, struct error *error);

// Whether a preview saw each wanted name.
bool sheet_has_columns(const struct sheet *sheet);
// Whether the user's `typed` would find a column of this name.
bool sheet_name_matches(const char *typed, struct span name);
