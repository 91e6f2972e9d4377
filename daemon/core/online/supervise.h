// Looking after the model between samples: recovery, renewal, the state and the verdict.
#pragma once

#include "daemon/core/online/parts.h"

// After each row: recovery, renewal, the state, and the periodic verdict.
void session_supervise(struct session *session, bool moving);
void session_update_state(struct session *session);

struct sensor_health {
    bool dead[CHANNEL_LIMIT], stuck[CHANNEL_LIMIT];
};

// The evidence points into `health`.
struct evidence session_evidence(const struct session *session, struct sensor_health *health);
