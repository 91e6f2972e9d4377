// What depends on the time of day and so stays outside the core: sample rates, rigs that fall
// silent, samples held too long for a late one, and when tests are due.
#pragma once

#include "daemon/service/state/service_state.h"

void clock_start(struct service *service);
void clock_stop(struct service *service);

void clock_note_arrival(struct hosted *hosted, size_t count);
// Since the last sample, or NaN if there has been none.
double clock_idle_s(const struct hosted *hosted);

// What is known of the rig, as an entry of a snapshot's map.
void clock_write(const struct hosted *hosted, struct writer *snapshot);
void clock_read(struct hosted *hosted, const msgpack_object *snapshot);
// Takes up what was read, once the session is in its service.
void clock_restore(struct hosted *hosted);

// Looks at the session often, for as long as it holds samples or owes a feed its tests.
void clock_watch(struct hosted *hosted);
