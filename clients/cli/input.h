// Bytes from a file, a pipe or a serial device, as UTF-8.
#pragma once

#include <iconv.h>
#include <stdint.h>
#include <termios.h>

#include "proto/error.h"
#include "proto/table/span.h"

enum { INPUT_PIECE = 128 << 10 };

struct input {
    int descriptor;
    bool live;   // not a regular file, so reading may have to wait
    bool serial; // and `settings` is how it was found
    struct termios settings;
    uint64_t size, offset;
    const char *encoding; // or NULL for UTF-8
    iconv_t converter;
    char raw[INPUT_PIECE], converted[4 * INPUT_PIECE];
    size_t undecoded; // the start of a character, left over in `raw`
};

// `path` is "-" for standard input. A `baud` of 0 leaves a device's speed alone. Returns NULL on
// failure.
struct input *input_open(const char *path, const char *encoding, size_t baud, struct error *error);
void input_close(struct input *input);

// Whether a read would not wait. A signal ends the wait early.
bool input_is_ready(const struct input *input, int timeout_ms);
// Gives a piece, which may be empty, or one with no text at the end.
bool input_read(struct input *input, struct span *piece, struct error *error);
