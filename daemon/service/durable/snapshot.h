// A hosted session as one MessagePack map: what the store, checkpoints and exported files hold.
#pragma once

#include "daemon/service/workers/task.h"

// Producers' offsets, and what is known of the rig, mean something only to this daemon.
enum snapshot_scope { SNAPSHOT_ALONE, SNAPSHOT_HOSTED };

struct snapshot_task {
    struct task task;
    struct writer bytes;
    enum snapshot_scope scope;
    task_step *next;
};

// Fills `bytes`, then runs `next`. The task holds the session.
void snapshot_take(struct snapshot_task *snapshot, enum snapshot_scope scope, task_step *next);
// The same in parts, after which the map must be ended. The last runs wherever the core is owned.
void snapshot_begin(struct snapshot_task *snapshot);
void snapshot_write_host(struct snapshot_task *snapshot);
void snapshot_write_core(struct task *task);

// Replaces all that a snapshot holds, in a session that is in no service.
bool snapshot_restore(struct hosted_session *hosted, const void *bytes, size_t size,
                      const struct session_limits *limits, struct error *error);
