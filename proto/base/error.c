#include "proto/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *const error_code_names[] = {
    "ok",    "malformed", "unknown_method", "invalid", "not_found", "exists", "busy", "denied",
    "limit", "not_ready", "cancelled",      "storage", "io",        "memory", NULL};

// A cut can fall inside a UTF-8 character, which strict clients would refuse to decode.
static void drop_cut_character(char *text)
{
    size_t length = strlen(text);
    if (length < ERROR_TEXT_SIZE - 1)
        return;
    while (length > 0 && (text[length - 1] & 0xc0) == 0x80)
        length--;
    text[length > 0 ? length - 1 : 0] = '\0';
}

void error_record(struct error *error, enum error_code code, const struct msgpack_object *where,
                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    drop_cut_character(error->text);
    error->code = code;
    error->where = where;
}

void error_prepend(struct error *error, const char *format, ...)
{
    char context[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    struct error cause = *error;
    error_record(error, cause.code, cause.where, "%s: %s", context, cause.text);
}
