// A session's model as a whole: starting it afresh, its size, and whether there is one yet.
#pragma once

#include "daemon/core/online/parts.h"

// Forgets all that was learnt. False, with nothing changed, if memory runs out.
bool session_start_afresh(struct session *session);
// The same for the model alone.
bool session_restart_model(struct session *session);
// Takes up a change in the ensemble. True if the model's lags have changed.
bool session_follow_ensemble(struct session *session);
// Whether a model of this size fits the session's memory limit.
bool session_check_bytes(const struct session *session, const struct lags *lags,
                         const struct model_shape *shape, struct error *error);
bool session_need_model(const struct session *session, struct error *error);
// The same for a model of every output, which is borrowed.
bool session_need_whole_model(const struct session *session, struct composite *model,
                              struct error *error);
