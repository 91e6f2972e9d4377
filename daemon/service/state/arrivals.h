// What depends on the time of day and so stays outside the core: sample rates, rigs that fall
// silent, samples held too long for a late one, and when tests are due.
#pragma once

#include "daemon/service/state/service_state.h"

void clock_start(struct service *service);
void clock_stop(struct service *service);

void arrivals_note(struct hosted_session *hosted, size_t count);
// Since the last sample, or NaN if there has been none.
double arrivals_idle_s(const struct hosted_session *hosted);

// What is known of the rig, as an entry of a snapshot's map.
void arrivals_write(const struct hosted_session *hosted, struct writer *snapshot);
void arrivals_read(struct hosted_session *hosted, const msgpack_object *snapshot);
// Takes up what was read, once the session is in its service.
void arrivals_restore(struct hosted_session *hosted);

// Looks at the session often, for as long as it holds samples or owes a feed its tests.
void hosted_revisit(struct hosted_session *hosted);
