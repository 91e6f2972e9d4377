// A first-order Takagi-Sugeno system. Rule j has a centre c and a sharpness s for each regressor,
// and fires by exp(-sum of s^2 (x - c)^2). An output is the mean of the rules' linear models,
// weighted by how they fire.
#pragma once

#include "daemon/core/model/model.h"

extern const struct model_family fuzzy_family;
