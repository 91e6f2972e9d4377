// Past results, worked out again from the journal, and the journal itself as requests.
#pragma once

#include "daemon/service/task.h"

struct history {
    struct task task;
    int64_t session;
    uint64_t from, end;
    task_step *next;
    msgpack_sbuffer rows;
    size_t count;
};

// Fills `rows` with those of the results from `from` up to `end` that the journal can still give,
// then runs `next`. The task must not hold the session.
void history_start(struct history *history, uint64_t from, uint64_t end, task_step *next);
