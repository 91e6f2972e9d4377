// Doubles from and to decimal text, exactly, and several times faster than strtod and printf.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Reads a whole text of the form -12.5e3, with `mark` as its decimal mark, correctly rounded. One
// too large for a double is refused, and one too small is 0.
bool number_parse(const char *text, size_t length, char mark, double *number);
// The same for the number that a text starts with, with a point and no plus. Returns its end, or
// NULL.
const char *number_scan(const char *text, const char *end, double *number);

// Room for number_format.
enum { NUMBER_TEXT_SIZE = 48 };

// Writes the shortest text that reads back as the same finite number, with no terminator. Returns
// its end.
char *number_format(char *text, double number);
