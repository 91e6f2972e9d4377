// Column names: matching what the user typed, finding the unit, and making them safe to print.
#pragma once

#include "proto/table/span.h"

enum { NAME_QUOTE_SIZE = 64 };

// Copies text as valid UTF-8 with no control character, cut to fit with "…". Returns `copy`.
const char *name_clean(struct span text, char *copy, size_t size);

// The unit in "Speed (rpm)" or "Speed [rpm]", or an empty span.
struct span name_unit(struct span name);
bool name_looks_like_unit(struct span text);

// Finds the name that `typed` matches best: exactly, in any letter case, or without its unit.
// Returns how many match that well, and the first two of them.
size_t name_find(const char *typed, const struct span *names, size_t count, size_t found[2]);

// The position from 1 that `typed` spells, or 0.
size_t name_position(const char *typed);
