// Whether a wide table's rows run forwards or backwards, where no time plainly shows it.
#pragma once

#include "proto/table/layout.h"

// Whether a heading such as "No." or "Record" says that its column counts the rows.
bool direction_is_counter_name(const char *name);

// Sets the layout's direction. Fails if a falling column could be a time or a countdown, or if the
// rows are not in the order of their dates.
bool direction_choose(const struct window *window, struct layout *layout, struct error *error);
