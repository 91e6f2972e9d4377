#include "proto/table/cell.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "proto/base/number.h"
#include "proto/table/datetime.h"

enum { LONGEST_CELL = 128 };

static bool take(struct span *text, const char *start)
{
    size_t length = strlen(start);
    if (text->length < length || memcmp(text->text, start, length) != 0)
        return false;
    *text = span_between(text->text + length, span_end(*text));
    return true;
}

static bool is_missing(struct span text)
{
    static const char *const marks[] = {
        "nan",    "nan(ind)", "na",      "n/a",  "n.a.", "null",     "none",     "nil",   "missing",
        "inf",    "infinity", "∞",       "ovf",  "over", "overflow", "overload", "ol",    "burnout",
        "1.#inf", "1.#ind",   "1.#qnan", "#n/a", "#nv",  "#div/0!",  "#value!",  "#num!", "#ref!",
        "#name?", "#null!",   "<na>",    "\\n",  "nat",  "–",        "—",        NULL};
    size_t filler = 0;
    while (filler < text.length && text.text[filler] && strchr("-+*?#.", text.text[filler]))
        filler++;
    if (filler == text.length)
        return true;
    if (!take(&text, "-"))
        take(&text, "+");
    return text.length > 0 && text.length <= strlen("infinity") && span_is_among(text, marks);
}

// The digits of a number and the marks among them, before any exponent.
struct digits {
    char text[LONGEST_CELL + 1]; // with ' for each mark that can only group thousands
    size_t length, marks, last_mark;
};

static void take_digits(struct span *text, struct digits *digits)
{
    while (text->length > 0) {
        struct span rest = *text;
        char letter = *rest.text;
        bool group = take(&rest, "'") || take(&rest, "\u00a0") || take(&rest, "\u202f");
        if (group && (rest.length == 0 || !is_digit(*rest.text)))
            return;
        if (!group && !is_digit(letter) && letter != '.' && letter != ',')
            return;
        if (!is_digit(letter)) {
            digits->marks++;
            digits->last_mark = digits->length;
        }
        digits->text[digits->length++] = (char)(group ? '\'' : letter);
        *text = group ? rest : span_between(text->text + 1, span_end(*text));
    }
}

// Whether the first `length` characters are groups of three after one of up to three.
static bool is_grouped(const char *text, size_t length)
{
    size_t lead = length % 4;
    if (lead == 0 || length < 5 || *text == '0')
        return false;
    for (size_t i = 0; i < length; i++)
        if (i % 4 == lead ? is_digit(text[i]) || text[i] != text[lead] : !is_digit(text[i]))
            return false;
    return true;
}

// Finds which mark is the decimal one, or 0 for none. False if the marks make no sense.
static bool find_mark(const struct digits *digits, bool exponent, char *mark, struct cell *cell)
{
    if (digits->marks == 0)
        return true;
    char last = digits->text[digits->last_mark];
    if (exponent || !is_grouped(digits->text, digits->length)) {
        *mark = cell->mark = last;
        return last != '\'' &&
               (digits->marks == 1 || (is_grouped(digits->text, digits->last_mark) &&
                                       !memchr(digits->text, last, digits->last_mark)));
    }
    cell->ambiguous = digits->marks == 1 && last != '\'';
    if (cell->ambiguous)
        cell->mark = last;
    else
        *mark = '\0';
    return true;
}

// Fortran writes D for E.
static struct span take_exponent(struct span *text)
{
    const char *at = text->text, *end = span_end(*text);
    if (text->length < 2 ||
        (tolower((unsigned char)*at) != 'e' && tolower((unsigned char)*at) != 'd'))
        return (struct span){at, 0};
    const char *first = at + 1 + (at[1] == '-' || at[1] == '+'), *last = first;
    while (last < end && is_digit(*last))
        last++;
    if (last == first)
        return (struct span){at, 0};
    *text = span_between(last, end);
    return span_between(at + 1, last);
}

static bool is_unit(struct span text)
{
    if (text.length == 0)
        return true;
    for (size_t i = 0; i < text.length; i++)
        if ((unsigned char)text.text[i] < ' ' || strchr(",;:|.-+=", text.text[i]) ||
            (is_digit(text.text[i]) && (i < 2 || text.text[i - 1] == ' ')))
            return false;
    return text.length <= CELL_UNIT_LIMIT && !strchr("/()[]_\"'", *text.text);
}

static bool read_number(struct span text, char mark, struct cell *cell)
{
    bool negative = take(&text, "-") || take(&text, "\u2212");
    if (!negative)
        take(&text, "+");
    text = span_trim(text);
    struct digits digits = {0};
    take_digits(&text, &digits);
    struct span exponent = take_exponent(&text);
    take(&text, "\u00a0");
    cell->unit = span_trim(text);
    if (!is_unit(cell->unit) || !find_mark(&digits, exponent.length > 0, &mark, cell))
        return false;

    char plain[LONGEST_CELL + 2] = {negative ? '-' : '+'}, *at = plain + 1;
    for (size_t i = 0; i < digits.length; i++)
        if (is_digit(digits.text[i]) || digits.text[i] == mark)
            *at++ = digits.text[i];
    if (exponent.length) {
        *at++ = 'e';
        at = mempcpy(at, exponent.text, exponent.length);
    }
    return number_parse(plain, (size_t)(at - plain), mark, &cell->value);
}

struct cell cell_read(struct span text, char mark)
{
    static const char *const off[] = {"false", "off", NULL}, *const on[] = {"true", "on", NULL};
    struct cell cell = {.kind = CELL_NUMBER};
    if (text.length == 0 || text.length > LONGEST_CELL)
        return (struct cell){text.length ? CELL_TEXT : CELL_EMPTY, NAN};
    if (!isalpha((unsigned char)*text.text) && read_number(text, mark, &cell))
        return cell;
    if (is_missing(text))
        return (struct cell){CELL_MISSING, NAN};
    if (span_is_among(text, off) || span_is_among(text, on))
        return (struct cell){CELL_SWITCH, span_is_among(text, on)};
    double seconds = 0;
    bool time = span_has_digit(text) && moment_read(&(struct moment_reader){0}, text, &seconds);
    return (struct cell){time ? CELL_TIME : CELL_TEXT, NAN};
}
