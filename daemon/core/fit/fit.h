// A batch fit: from a record to the model that does best on rows held out from it.
//
// It is deterministic and reads no clock: it counts its work, and stops within a budget.
#pragma once

#include "daemon/core/fit/task.h"

bool fit_run(const struct fit_task *task, struct fit_result *result, struct error *error);
