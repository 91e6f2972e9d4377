// Batch fits of a session's history, on request or on a schedule.
//
// A fit copies the history and then works on a thread of its own, so the session goes on meanwhile
// and the pool of workers stays free for predictions.
#pragma once

#include "daemon/service/state/request.h"

// Starts a refit if the session's `fit.every` samples have passed.
void refit_consider(struct hosted_session *hosted);
void refit_cancel(struct hosted_session *hosted);
void refit_free(struct fit_state *refit);
