// Gaussian radial basis functions. Node j has a centre c and a sharpness s, and gives
// exp(-s^2 |x - c|^2).
#pragma once

#include "daemon/core/model/model.h"

extern const struct model_family rbf_family;
