// Working out a table's layout from its first lines: wide, in long form, or in label:value pairs.
#pragma once

#include "proto/table/layout.h"

// On failure `grid.rows` still tells how many rows were found.
bool detect_layout(const struct preview *preview, struct table_layout *layout, struct error *error);
