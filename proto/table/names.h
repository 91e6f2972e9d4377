// Column names: matching what the user typed, finding the unit, and making them safe to print.
#pragma once

#include "proto/base/error.h"
#include "proto/base/span.h"

enum { NAME_QUOTE_SIZE = 64 };

// Copies text as valid UTF-8 with no control character, cut to fit with "…". Returns `copy`.
const char *name_clean(struct span text, char *copy, size_t size);

// Names in quotes, for a message. Zeroed, it is empty.
struct name_list {
    char text[ERROR_TEXT_SIZE];
    size_t used, left_out;
};

void name_list_add(struct name_list *list, struct span name);
// Ends it with the number left out.
const char *name_list_text(struct name_list *list);

// The unit in "Speed (rpm)", "Speed [rpm]" or "Speed, rpm", or an empty span. An index such as
// "[0]" is none, and nor is a remark such as "(S/N: 1)".
struct span name_unit(struct span name);
bool name_looks_like_unit(struct span text);

// Whether the name's letters, up to any unit and in either case, are one of `words`.
bool name_is_among(struct span name, const char *const *words);
// Whether a heading such as "No." or "Record" says that its column counts the rows.
bool name_is_counter(const char *name);

enum name_match { MATCH_NONE, MATCH_WITHOUT_UNIT, MATCH_ANY_CASE, MATCH_EXACT };
enum name_match name_match(struct span typed, struct span name);

// Finds the name that `typed` matches best. Returns how many match that well, and the first two.
size_t name_find(const char *typed, const struct span *names, size_t count, size_t found[2]);

// The position from 1 that `typed` spells, as "2" or "column2", or 0. "02" can only be a name.
size_t name_position(const char *typed);
