// One layer of higher-order nodes. Each sums the regressors, their products in pairs and a
// threshold, all weighted, before its activation.
#pragma once

#include "daemon/core/model/model.h"

extern const struct model_family higher_order_family;
