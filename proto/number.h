// Doubles from and to decimal text, exactly, and several times faster than strtod and printf.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Reads a whole text of the form -12.5e3, with `mark` as its decimal mark, correctly rounded. One
// beyond the range of a double is refused.
bool number_parse(const char *text, size_t length, char mark, double *number);

// Room for number_format.
enum { NUMBER_TEXT_SIZE = 48 };

// Writes the shortest text that reads back as the same finite number, with no terminator. Returns
// its end.
char *number_format(char *text, double number);
