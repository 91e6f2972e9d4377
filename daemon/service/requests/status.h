// What a session looks like from outside: the core's status with the daemon's own figures.
#pragma once

#include "daemon/service/workers/task.h"

// Writes the status into the task's reply, then runs `next`. The task holds the session.
void status_write(struct task *task, enum session_detail detail, task_step *next);
// Keeps a recent brief status for `list`. Call it before the core goes to a worker.
void status_remember(struct hosted_session *hosted);
// Adds `seq` and the layout to the open map.
void status_write_layout(const struct hosted_session *hosted, struct writer *writer);
