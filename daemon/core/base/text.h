// Text that grows in memory.
//
// A zeroed text is ready. Running out of memory sets `failed`, so check once at the end.
#pragma once

#include <msgpack.h>
#include <stdbool.h>

struct text {
    msgpack_sbuffer buffer; // with no terminator
    bool failed;
};

void text_free(struct text *text);

void text_add(struct text *text, const char *bytes, size_t size);
void text_put(struct text *text, const char *string);
// For a piece of under 1,024 bytes.
void text_print(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
// The shortest digits that read back as the same finite number.
void text_number(struct text *text, double number);
