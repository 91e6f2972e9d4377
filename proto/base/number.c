#include "proto/base/number.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// libstdc++'s <charconv>, called by its stable ABI names: the C library has nothing that is both
// fast and shortest.
struct converted {
    char *end;
    int error;
};

enum chars_format { CHARS_SCIENTIFIC = 1, CHARS_FIXED = 2, CHARS_GENERAL = 3 };

struct converted to_chars(char *first, char *last, double number,
                          enum chars_format format) __asm__("_ZSt8to_charsPcS_dSt12chars_format");
struct converted
from_chars(const char *first, const char *last, double *number,
           enum chars_format format) __asm__("_ZSt10from_charsPKcS0_RdSt12chars_format");

enum { LONGEST_NUMBER = 400 };

// from_chars does not say at which end of the range a number has left it.
static double round_beyond_range(const char *text, size_t length)
{
    char copy[LONGEST_NUMBER + 1];
    // A program that links libnarx may have set a locale with a decimal comma.
    locale_t plain = length < sizeof copy ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
    if (!plain)
        return NAN;
    *(char *)mempcpy(copy, text, length) = '\0';
    double number = strtod_l(copy, NULL, plain);
    freelocale(plain);
    return number;
}

const char *number_scan(const char *text, const char *end, double *number)
{
    *number = NAN;
    struct converted read = from_chars(text, end, number, CHARS_GENERAL);
    if (read.error == ERANGE)
        *number = round_beyond_range(text, (size_t)(read.end - text));
    return isfinite(*number) ? read.end : NULL;
}

bool number_parse(const char *text, size_t length, char mark, double *number)
{
    size_t plus = length > 1 && text[0] == '+' && text[1] != '-';
    text += plus;
    length -= plus;
    if (length == 0 || length > LONGEST_NUMBER)
        return false;
    char pointed[LONGEST_NUMBER];
    if (mark != '.') {
        for (size_t i = 0; i < length; i++)
            pointed[i] = (char)(text[i] == mark ? '.' : text[i] == '.' ? ',' : text[i]);
        text = pointed;
    }
    double value;
    if (number_scan(text, text + length, &value) != text + length)
        return false;
    *number = value;
    return true;
}

char *number_format(char *text, double number)
{
    bool plain = number == 0 || (fabs(number) >= 1e-5 && fabs(number) < 1e15);
    return to_chars(text, text + NUMBER_TEXT_SIZE, number, plain ? CHARS_FIXED : CHARS_SCIENTIFIC)
        .end;
}
