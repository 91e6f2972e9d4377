// A polynomial or linear model as text, in the plant's own units.
#pragma once

#include "daemon/core/model/composite.h"

// Adds `equations`, a map from each output to its equation, to the open map. Adds nothing for other
// families, or for more terms than anyone would read.
void equation_write(const struct composite *composite, const struct channel_names *channels,
                    struct writer *writer);
