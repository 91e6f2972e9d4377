// Words, numbers and colour for people, and JSON for programs.
#pragma once

#include <stdio.h>

#include "proto/base/error.h"
#include "proto/value/value.h"

// Half the width of a 95% interval, in standard deviations.
#define SIGMAS_95 1.96

// A map's entries, or none for any other value.
static inline msgpack_object_map entries_of(const msgpack_object *value)
{
    return value_is_type(value, MSGPACK_OBJECT_MAP) ? value->via.map : (msgpack_object_map){0};
}

static inline double number_in(const msgpack_object *map, const char *key)
{
    return value_number(value_get(map, key));
}

// Returned by value, for use within one expression: printf("%s", phrase_count(n).text).
struct phrase {
    char text[ERROR_TEXT_SIZE];
};

struct phrase phrase_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
// A string with no control character, or "" for any other value.
struct phrase phrase_text(const msgpack_object *value);
struct phrase phrase_clean(const char *text);
// The same with blanks for underscores, for names such as "warming_up".
struct phrase phrase_words(const msgpack_object *value);
// Each gives "-" for NaN.
struct phrase phrase_count(double count); // 12,345
struct phrase phrase_number(double number, int digits);
struct phrase phrase_percent(double share);
struct phrase phrase_time(double unix_s); // local
// "1 sample" or "2 samples".
struct phrase phrase_counted(double count, const char *noun);
// Adds blanks up to `width` characters, on the left if `width` is negative.
struct phrase phrase_pad(const char *text, int width);
int phrase_width(const char *text);

enum style { STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_BAD, STYLE_UNSURE };
// Plain unless standard output is a terminal and NO_COLOR is unset.
struct phrase phrase_styled(enum style style, const char *text);

// The path, or for "-" the words "standard input".
const char *file_label(const char *path);

// One line on standard error, after the program's name.
void print_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
// Wraps at 80 columns, from `column` on, with `indent` on later lines. Ends the line.
void print_wrapped(FILE *file, const char *text, int column, int indent);
bool print_json(const msgpack_object *value, struct error *error);
bool print_json_line(const msgpack_object *value, struct error *error);
