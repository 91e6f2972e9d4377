// Work on a session that cannot be done at once: it waits its turn, holds the session, goes to a
// worker thread or waits for the disk, in steps that each name the next.
//
// A kind of task is a struct that begins with `struct task`. Steps run on the loop's thread.
#pragma once

#include "daemon/service/state/request.h"
#include "proto/base/priority.h"

struct database;
struct task;

typedef void task_step(struct task *task);
typedef bool task_reading(struct task *task, struct database *reader);

// See query.h.
struct query_steps {
    task_step *note, *take;
    double take_ns;
    task_step *answer, *next;
};

struct task {
    struct service *service;
    struct hosted_session *hosted; // or NULL
    struct client *client;         // or NULL
    uint64_t tag;
    struct writer reply; // has its map open
    struct error error;  // once this has a code, the task has failed
    struct effects effects;
    struct session_limits limits;
    task_step *cleanup; // frees what the kind of task holds
    task_step *abort;   // ends it in place of task_finish if its turn can never come; may be NULL

    task_step *work, *next, *after_read;
    task_reading *read;
    size_t bytes, charged;
    double worker_ns; // the CPU time of its last work, or 0 if that ran on the loop
    int64_t awaited_entry;
    uv_work_t job;
    bool is_bundled;      // see spread.h
    struct task *bundled; // the next in its bundle
    enum priority priority;
    STAILQ_ENTRY(task) link;
    struct {
        struct query_steps steps;
        bool has_waited;
        uint64_t turn_ns;
        TAILQ_ENTRY(task) link;
    } query;
};

// Work that costs less runs on the loop, where a hop to another thread would cost as much.
#define TASK_CHEAP_NS 250e3
#define TASK_COSTLY 1e18

// Returns a zeroed struct of `size` bytes, which now owes the request its answer, or NULL on
// failure. `bytes` is roughly the memory that it will use beyond that.
void *task_for_request(struct request *request, struct hosted_session *hosted, size_t size,
                       size_t bytes);
// The same for the daemon's own work.
void *task_for_session(struct hosted_session *hosted, size_t size);

// `turn` runs once the session's earlier tasks have let go. This one then holds it.
void task_enqueue(struct task *task, task_step *turn);
// The same ahead of those that wait, for a session that is held.
void task_enqueue_first(struct task *task, task_step *turn);
void task_let_go(struct task *task);

// Of work that a client waits for.
enum priority task_priority(const struct service *service);
// Runs `work`, on a worker if it is costly, and then `next`. `work` may touch only the task, and
// the core if the task holds the session.
void task_work(struct task *task, task_step *work, double cost_ns, task_step *next);
// On a thread other than the loop's, which keeps the priority of its first task.
void task_run(struct task *task, task_step *work);

// Answers with the error or the reply, lets go of the session, and frees the task.
void task_finish(struct task *task);
