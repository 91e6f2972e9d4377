// A file of any kind, a pipe or a serial device, as the text of one table in UTF-8.
//
// The kind is told by the content. Text comes as it is, unpacked if need be. A workbook, a MAT-file
// or a TDMS file holds sheets, and one of them comes as comma-separated lines: text in quotes,
// numbers that read back exactly, dates as in ISO 8601, and a waveform's timing as a column.
#pragma once

#include "clients/cli/input/formats/options.h"
#include "proto/base/error.h"
#include "proto/base/span.h"

struct input;

// `path` is "-" for standard input. Returns NULL on failure, with ERROR_NOT_FOUND if no one sheet
// could be chosen.
struct input *input_open(const char *path, const struct input_options *options,
                         struct error *error);
void input_close(struct input *input);

// Whether it is not a regular file, so that reading may have to wait and cannot be repeated.
bool input_is_live(const struct input *input);
bool input_is_serial(const struct input *input);
// The name of the sheet being read, whose decimal mark is a point, or NULL for text.
const char *input_sheet(const struct input *input);
// How much has been read, from 0 to 1, or NaN.
double input_share(const struct input *input);

// Whether a read would not wait. A signal ends the wait early.
bool input_is_ready(const struct input *input, int timeout_ms);
// Gives a piece, which may be empty, or one with no text at the end.
bool input_read(struct input *input, struct span *piece, struct error *error);
// Calls `take` with the name of each sheet, which it may open. Text has no sheets, and nothing is
// read from a pipe or a device.
bool input_list_sheets(const char *path,
                       bool (*take)(void *context, const char *sheet, struct error *error),
                       void *context, struct error *error);
