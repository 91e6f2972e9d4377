// Requests that only read, run so that they never hold up a rig.
//
// A query takes what it needs of its session, and works out its answer on a thread of a lower
// priority than samples. A session's queue holds one query at most, so a push waits for no more.
// Of the clients that wait, the one that has had the least time goes next.
#pragma once

#include "daemon/service/workers/task.h"
#include "daemon/service/workers/threads.h"

struct queries {
    TAILQ_HEAD(, client) clients; // with queries that wait
    uint64_t share_ns;            // the `query_ns` of the last to be chosen
    size_t taking, answering;
    bool is_scheduling;
    uv_timer_t retry;
    struct threads threads;
};

// Any step but the last may be NULL. With the session held, `note` runs on the loop, and then
// `take` as task_work does. `answer` may touch only the task. `next` follows in any case: with the
// task's error set if the client has left.
void query_start(struct task *task, struct query_steps steps);

// Queues the client's waiting queries of this session at once, ahead of a change that it asks for.
void query_start_waiting(struct client *client, const struct hosted_session *hosted);
// Ends those that have not begun.
void query_cancel_all(struct client *client);

// Its handles are closed with the service's.
void queries_open(struct service *service);
void queries_close(struct service *service);
