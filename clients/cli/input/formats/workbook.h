// Excel's workbooks, after ECMA-376: what the sheets share (workbook.c), and their cells
// (worksheet.c).
#pragma once

#include "clients/cli/input/formats/package.h"

enum { WORKBOOK_PATH_SIZE = 256, WORKBOOK_STYLE_LIMIT = 1 << 16 };

// A temporary file that is written, and then mapped.
struct mapped {
    FILE *file;
    const void *bytes;
    size_t size;
};

struct workbook {
    struct package package;
    // Until the relationships are read, each sheet's is known only by its id.
    char ids[SHEET_LIMIT][WORKBOOK_PATH_SIZE], paths[SHEET_LIMIT][WORKBOOK_PATH_SIZE];
    bool from_1904;
    bool uncalculated; // its writer left the formulas to Excel
    // Each is 0 for a number, or has the moment_parts that it shows.
    uint8_t formats[WORKBOOK_STYLE_LIMIT], styles[WORKBOOK_STYLE_LIMIT];
    size_t style_count;
    struct mapped strings, string_ends;
};

// Reads what the sheets share.
bool workbook_open(struct binary_file *binary, struct error *error);
void workbook_close(struct binary_file *binary);

// Follows the runs of a string's text, leaving out their phonetic readings.
void workbook_follow_text(struct part *part, const char *name, bool *phonetic);
// The text that was kept, with a blank for each escaped control character.
struct span workbook_text(struct part *part);
// SIZE_MAX unless it is all digits.
size_t workbook_index(const char *text);
