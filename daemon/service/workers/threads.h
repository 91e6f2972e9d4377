// Threads that do one kind of work. libuv's pool has one queue and one priority, and so would keep
// short work waiting behind long.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <uv.h>

struct task;

enum { THREADS_LIMIT = 64 };

struct threads {
    // Set these before threads_open.
    const char *name;
    size_t most;
    void (*work)(struct task *task);
    void (*done)(struct task *task); // on the loop

    size_t count, busy;
    uv_thread_t threads[THREADS_LIMIT];
    uv_async_t finished;  // the service closes it
    atomic_size_t queued; // tasks that no thread has begun

    uv_mutex_t lock; // guards the rest
    uv_cond_t wake;
    STAILQ_HEAD(, task) waiting, worked;
    bool is_closing;
};

void threads_open(struct threads *threads, uv_loop_t *loop);
// Starts a thread if need be. False if there is none.
bool threads_run(struct threads *threads, struct task *task);
// None may be busy.
void threads_close(struct threads *threads);
