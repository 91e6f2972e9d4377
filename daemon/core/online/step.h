// One sample's way through a session: screen, predict, learn, and write the result.
#pragma once

#include "daemon/core/online/parts.h"

void session_step(struct session *session, double stamp, const double *values);
// For a sample that never came. It has no result.
void session_step_lost(struct session *session);
