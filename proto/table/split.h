// Cutting one line into cells, or into label:value pairs.
#pragma once

#include "proto/base/span.h"

// Separators besides a single character.
enum { SPLIT_BLANKS = ' ', SPLIT_WIDE_BLANKS = 1 /* a tab, or two blanks or more */ };

// Gives each cell without its quotes and outer blanks. `cells` has room for TABLE_COLUMN_LIMIT + 1,
// and a line with more gives that many.
size_t split_cells(struct span line, char separator, struct span *cells);
// The count without the empty cells at the end.
size_t split_filled(const struct span *cells, size_t count);

// Whether a quoted cell goes on past the end of the line.
bool split_is_open(struct span line);

// How many bytes of a comment's mark, such as "#", the line starts with.
size_t split_comment_mark(struct span line);

// Takes the next `label:value` or `label=value` off the front of `rest`.
bool split_pair(struct span *rest, struct span *label, struct span *value);
