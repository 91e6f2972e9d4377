// A copy of all that a batch fit needs from a session, so that the session can go on meanwhile.
#pragma once

#include "daemon/core/fit/settings.h"
#include "daemon/core/learn/settings.h"
#include "daemon/core/model/composite.h"
#include "daemon/core/model/record.h"
#include "daemon/core/session/session.h"

struct fit_source {
    struct arena arena;
    struct record record;     // the history, with the residuals that were published
    struct composite current; // empty while there is none
    struct channel_names channels;
    struct lag_limits limits;
    struct model_shape shape; // as set
    struct composite origin;  // what `model.weights` or `from` gave
    struct fit_settings fit;
    struct learner_settings learner; // without guards, the session does not scale
    size_t most_parameters;
    double period; // between rows, in s; 0 if unknown
};

// Copies up to the latest `rows`. False if memory runs out. Call fit_source_free whatever the
// outcome.
bool session_fit_source(const struct session *session, size_t rows, struct fit_source *source);
void fit_source_free(struct fit_source *source);
