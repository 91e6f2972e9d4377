// The lines above the data that name the columns and give their units.
#pragma once

#include "proto/table/layout.h"

// How many wanted names, other than positions, are among `names`.
size_t header_count_matches(const struct table_options *options, const struct span *names,
                            size_t count);

// Sets the layout's `header` and `units`.
void header_find(const struct preview *preview, struct table_layout *layout);
// Puts the header's names in the preview's cells, and returns how many there are.
size_t header_split(const struct preview *preview, const struct table_layout *layout);
// Gives columns the names and units of their positions.
void header_describe(const struct preview *preview, const struct table_layout *layout,
                     struct table_column *columns, size_t count);

// The position of the channel of this number in a line such as "Ch,0001,0002", or 0.
size_t header_find_channel(const struct preview *preview, const struct table_layout *layout,
                           size_t number);
