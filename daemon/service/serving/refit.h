// Batch fits of a session's history, on request or on a schedule.
//
// A fit copies the history and then works on a thread of its own, so the session goes on meanwhile
// and the pool of workers stays free for predictions.
#pragma once

#include "daemon/service/state/hosted.h"

// A live fit replaces the session's model if it wins on unseen samples.
bool refit_start(struct hosted_session *hosted, bool is_live, struct error *error);
// Starts a refit if the session's `fit.every` samples have passed.
void refit_consider(struct hosted_session *hosted);
void refit_cancel(struct hosted_session *hosted);

// Adds how the fit is going, or how the last one ended, to the open map.
void refit_write_status(const struct hosted_session *hosted, struct writer *reply);
