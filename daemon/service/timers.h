// What the service does as time passes: it notices silent rigs, stops waiting for late samples,
// sends the tests that are due, takes snapshots and asks how the store is.
#pragma once

#include "daemon/service/state/service_state.h"

struct timers {
    struct service *service;
    uv_timer_t each_second, tick; // the service closes them
    size_t visited, snapshots;    // in this second's pass over the sessions
};

void timers_start(struct timers *timers, struct service *service);
// Sets the tick if any session is to be revisited.
void timers_end_turn(struct timers *timers);
void timers_stop(struct timers *timers);
