// The project's one C++ file, for <charconv>: C has no conversion that is both fast and shortest.
extern "C" {
#include "proto/base/number.h"
}

#include <charconv>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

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
    std::from_chars_result read = std::from_chars(text, end, *number);
    if (read.ec == std::errc::result_out_of_range)
        *number = round_beyond_range(text, (size_t)(read.ptr - text));
    return isfinite(*number) ? read.ptr : NULL;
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
    std::chars_format format = plain ? std::chars_format::fixed : std::chars_format::scientific;
    return std::to_chars(text, text + NUMBER_TEXT_SIZE, number, format).ptr;
}
