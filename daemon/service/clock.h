// What depends on the time of day and so stays outside the core: sample rates, rigs that fall
// silent, samples held too long for a late one, and when tests are due.
#pragma once

#include "daemon/service/state.h"

void clock_start(struct service *service);
void clock_stop(struct service *service);

void clock_note_arrival(struct hosted *hosted, size_t count);
// Looks at the session often, for as long as it holds samples or owes a feed its tests.
void clock_watch(struct hosted *hosted);
