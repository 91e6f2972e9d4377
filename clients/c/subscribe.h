// Asking the daemon for a subscription's feed, from where it has got to.
#pragma once

#include "clients/c/subscription_state.h"

bool subscribe_send(struct narx *narx, struct subscription *subscription);
// On a new connection.
bool subscribe_resume_all(struct narx *narx);
