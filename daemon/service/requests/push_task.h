// A push that is costly, or whose session is busy: it waits its turn, and runs in slices.
#pragma once

#include "daemon/service/requests/push_accept.h"

// For a push that has passed push_check.
bool push_later(struct request *request, struct hosted_session *hosted,
                const struct push_parameters *parameters, struct push pushed);
