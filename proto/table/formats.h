// Choosing how to read each wanted column from its first cells: numbers or times, decimal mark and
// unit.
#pragma once

#include "proto/table/layout.h"

// Fails if a column holds text, or could be read in two ways.
bool formats_choose(const struct window *window, struct layout *layout, struct error *error);

// Quotes a cell, and ends the sentence with `problem`, `prefix` if any, and `cure`. Returns false.
bool formats_refuse(struct line cell, const char *column, const char *problem, const char *prefix,
                    const char *cure, struct error *error);
