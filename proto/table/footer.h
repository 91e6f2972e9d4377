// Telling a line of totals or statistics from a row, where rows may hold text or start with
// nothing.
#pragma once

#include "proto/table/layout.h"

// The first cell that is not empty, if it is a word, or else an empty span.
struct span footer_label(const struct span *cells, size_t count);

// `usual` is the first row's label, and `follows_row` says that the line above was a row.
bool footer_matches(const struct table_layout *layout, const struct span *cells, size_t count,
                    struct span usual, bool follows_row);
