// The multilayer perceptron (equations 1 to 5 of the 1990 paper), with an optional linear bypass.
// The linear family is the same network with the bypass and no hidden layer.
#pragma once

#include "daemon/core/model/model.h"

extern const struct model_family mlp_family;
