// Choosing how to read each wanted column from its first cells: decimal mark, unit and date order.
#pragma once

#include "proto/table/layout.h"

// Fails if a column holds text, or could be read in two ways.
bool formats_choose(const struct window *window, struct layout *layout, struct error *error);
