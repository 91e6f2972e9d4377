#include "clients/cli/output/print.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "clients/cli/output/progress.h"
#include "proto/table/names.h"
#include "proto/value/json.h"

enum { LINE_WIDTH = 80 };

struct phrase phrase_format(const char *format, ...)
{
    struct phrase phrase;
    va_list values;
    va_start(values, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, values);
    va_end(values);
    return phrase;
}

struct phrase phrase_text(const msgpack_object *value)
{
    struct phrase phrase = {""};
    if (value_is_type(value, MSGPACK_OBJECT_STR) && value->via.str.size)
        name_clean((struct span){value->via.str.ptr, value->via.str.size}, phrase.text,
                   sizeof phrase.text);
    return phrase;
}

struct phrase phrase_clean(const char *text)
{
    return phrase_text(
        &(msgpack_object){MSGPACK_OBJECT_STR, .via.str = {(uint32_t)strlen(text), text}});
}

struct phrase phrase_words(const msgpack_object *value)
{
    struct phrase phrase = phrase_text(value);
    for (char *at = phrase.text; (at = strchr(at, '_'));)
        *at = ' ';
    return phrase;
}

struct phrase phrase_count(double count)
{
    if (!isfinite(count))
        return (struct phrase){"-"};
    struct phrase digits = phrase_format("%.0f", count), phrase = {""};
    char *at = phrase.text;
    for (size_t i = 0, length = strlen(digits.text); i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits.text[i];
    }
    return phrase;
}

struct phrase phrase_number(double number, int digits)
{
    if (isnan(number))
        return (struct phrase){"-"};
    bool whole = fabs(number) >= pow(10, digits - 1) && fabs(number) < 1e9;
    return whole ? phrase_format("%.0f", number) : phrase_format("%.*g", digits, number);
}

struct phrase phrase_percent(double share)
{
    if (isnan(share) || share < -9.99)
        return phrase_format("%s", isnan(share) ? "-" : "<-999%");
    return phrase_format("%.*f%%", share > 0.99 && share < 1 ? 2 : 1, 100 * share);
}

struct phrase phrase_time(double unix_s)
{
    struct phrase phrase = {"-"};
    struct tm local;
    if (fabs(unix_s) < 1e12 && localtime_r(&(time_t){(time_t)unix_s}, &local))
        strftime(phrase.text, sizeof phrase.text, "%F %T", &local);
    return phrase;
}

struct phrase phrase_counted(double count, const char *noun)
{
    return phrase_format("%s %s%s", phrase_count(count).text, noun, count == 1 ? "" : "s");
}

int phrase_width(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

struct phrase phrase_pad(const char *text, int width)
{
    int extra = (int)strlen(text) - phrase_width(text);
    return phrase_format("%*s", width < 0 ? extra - width : -extra - width, text);
}

struct phrase phrase_styled(enum style style, const char *text)
{
    static const char *const codes[] = {"1", "2", "1;32", "1;31", "1;33"};
    static int coloured = -1;
    if (coloured < 0) {
        const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
        coloured = isatty(STDOUT_FILENO) && !(refused && *refused) && terminal &&
                   strcmp(terminal, "dumb") != 0;
    }
    return coloured ? phrase_format("\033[%sm%.480s\033[0m", codes[style], text)
                    : phrase_format("%s", text);
}

const char *file_label(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

void print_note(const char *format, ...)
{
    char text[2 * ERROR_TEXT_SIZE];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    progress_clear();
    fflush(stdout);
    fprintf(stderr, "narxctl: %s\n", text);
}

void print_wrapped(FILE *file, const char *text, int column, int indent)
{
    for (bool first = true; *(text += strspn(text, " ")); first = false) {
        int length = (int)strcspn(text, " ");
        if (!first && column + 1 + length > LINE_WIDTH)
            column = fprintf(file, "\n%*s", indent, "") - 1;
        else if (!first)
            column += fprintf(file, " ");
        column += fprintf(file, "%.*s", length, text);
        text += length;
    }
    fputc('\n', file);
}

static bool print_as(const msgpack_object *value, enum json_style style, struct error *error)
{
    char *json = json_from_value(value, style);
    if (!json)
        return error_no_memory(error);
    puts(json);
    free(json);
    return true;
}

bool print_json(const msgpack_object *value, struct error *error)
{
    return print_as(value, JSON_INDENTED, error);
}

bool print_json_line(const msgpack_object *value, struct error *error)
{
    return print_as(value, JSON_ONE_LINE, error);
}
