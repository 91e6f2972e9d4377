// Whether a wide table's rows run forwards or backwards, where no time plainly shows it.
#pragma once

#include "proto/table/layout.h"

// Sets the layout's direction. Fails if a falling column could be a time or a countdown, or if the
// rows are not in the order of their dates.
bool direction_choose(const struct preview *preview, struct table_layout *layout,
                      struct error *error);
