// A file of any kind, a pipe or a serial device, as the text of one table in UTF-8.
//
// The kind is told by the content. Text comes as it is, unpacked if need be. A workbook, a MAT-file
// or a TDMS file holds sheets, and one of them comes as comma-separated lines: text in quotes,
// numbers that read back exactly, dates as in ISO 8601, and a waveform's timing as a column.
#pragma once

#include "clients/cli/input/formats/options.h"
#include "proto/base/error.h"
#include "proto/base/span.h"

struct text_stream;

// `path` is "-" for standard input. Returns NULL on failure, with ERROR_NOT_FOUND if no one sheet
// could be chosen.
struct text_stream *text_stream_open(const char *path, const struct format_options *options,
                                     struct error *error);
void text_stream_close(struct text_stream *stream);

// Whether it is not a regular file, so that reading may have to wait and cannot be repeated.
bool text_stream_is_live(const struct text_stream *stream);
bool text_stream_is_serial(const struct text_stream *stream);
// The name of the sheet being read, whose decimal mark is a point, or NULL for text.
const char *text_stream_sheet(const struct text_stream *stream);
// How much has been read, from 0 to 1, or NaN.
double text_stream_share(const struct text_stream *stream);

// Whether a read would not wait. A signal ends the wait early.
bool text_stream_is_ready(const struct text_stream *stream, int timeout_ms);
// Gives a piece, which may be empty, or one with no text at the end.
bool text_stream_read(struct text_stream *stream, struct span *piece, struct error *error);
// Calls `take` with the name of each sheet, which it may open. Text has no sheets, and nothing is
// read from a pipe or a device.
bool text_stream_list_sheets(const char *path,
                             bool (*take)(void *context, const char *sheet, struct error *error),
                             void *context, struct error *error);
