// The chain of a TDMS file's segments, and where each channel's values lie in them.
#pragma once

#include "clients/cli/input/formats/tdms_file.h"

// Takes `count` of a channel's values from the `first` on, in the chunk at the offset `chunk`.
typedef bool tdms_take(struct tdms_file *file, struct tdms_object *channel, uint64_t chunk,
                       uint64_t first, uint64_t count, struct error *error);
// Goes through the whole file. With no `take`, it only finds each channel's length.
bool tdms_walk(struct tdms_file *file, tdms_take *take, struct error *error);
