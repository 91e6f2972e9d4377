#include "daemon/core/base/text.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "proto/base/number.h"

void text_free(struct text *text)
{
    msgpack_sbuffer_destroy(&text->buffer);
    *text = (struct text){0};
}

void text_add(struct text *text, const char *bytes, size_t size)
{
    text->failed |= size && msgpack_sbuffer_write(&text->buffer, bytes, size) != 0;
}

void text_put(struct text *text, const char *string)
{
    text_add(text, string, strlen(string));
}

void text_print(struct text *text, const char *format, ...)
{
    char piece[1024];
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(piece, sizeof piece, format, arguments);
    va_end(arguments);
    assert(size < sizeof piece);
    text_add(text, piece, size);
}

void text_number(struct text *text, double number)
{
    char digits[NUMBER_TEXT_SIZE];
    text_add(text, digits, (size_t)(number_format(digits, number) - digits));
}
