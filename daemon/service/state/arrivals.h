// When a session's samples arrive: its sample rate, and whether its rig has fallen silent. This
// depends on the time of day, and so stays outside the core.
#pragma once

#include "daemon/service/state/hosted.h"

void arrivals_note(struct hosted_session *hosted, size_t count);
// Since the last sample, or NaN if there has been none.
double arrivals_idle_s(const struct hosted_session *hosted);

// What is known of the rig, as an entry of a snapshot's map.
void arrivals_write(const struct hosted_session *hosted, struct writer *snapshot);
void arrivals_read(struct hosted_session *hosted, const msgpack_object *snapshot);
// Takes up what was read, once the session is in its service.
void arrivals_restore(struct hosted_session *hosted);

// Call it about once a second. Updates the rate, and returns whether the rig has just fallen
// silent.
bool arrivals_check(struct hosted_session *hosted, uint64_t now_ms);
// How long to hold samples for one that is late.
uint64_t arrivals_reorder_wait_ms(const struct hosted_session *hosted);
