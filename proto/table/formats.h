// Choosing how to read each wanted column from its first cells: numbers or times, decimal mark and
// unit.
#pragma once

#include "proto/table/layout.h"

// Fails if a column holds text, or could be read in two ways.
bool formats_choose(const struct preview *preview, struct table_layout *layout,
                    struct error *error);
