// Spreading cheap work over the cores.
//
// A change of thread costs more than one small push, so such work stays on the loop while that has
// time. Once it is busy, tasks go to other threads in bundles, as fast as those take them.
#pragma once

#include "daemon/service/workers/task.h"
#include "daemon/service/workers/threads.h"

struct spread {
    struct threads threads;
    struct task *first, *last; // of the bundle being gathered
    double bundle_ns;
    double turn_ns; // of cheap work in this turn of the loop
};

void spread_open(struct service *service);
void spread_close(struct service *service);

// Whether cheap work should now go to spread_work. If not, it is counted as the loop's.
bool spread_wants(struct service *service, double cost_ns);
// As task_work.
void spread_work(struct task *task, task_step *work, double cost_ns, task_step *next);
// Sends off what has been gathered.
void spread_end_turn(struct service *service);
