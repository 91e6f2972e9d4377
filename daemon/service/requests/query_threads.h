// The threads on which queries work out their answers. libuv's pool has one queue and one priority,
// and samples need both.
#pragma once

#include <stdbool.h>
#include <sys/queue.h>
#include <uv.h>

struct task;
struct service;

enum { MOST_QUERY_THREADS = 64 };

struct query_threads {
    size_t most, count, busy;
    uv_thread_t threads[MOST_QUERY_THREADS];
    uv_async_t finished; // the service closes it
    void (*done)(struct task *task);

    uv_mutex_t lock; // guards the rest
    uv_cond_t wake;
    STAILQ_HEAD(, task) waiting, answered;
    bool is_closing;
};

// `done` runs on the loop.
void query_threads_open(struct query_threads *threads, struct service *service, size_t most,
                        void (*done)(struct task *task));
// Runs the task's `answer`, starting a thread if need be. On failure the task has an error.
bool query_threads_run(struct query_threads *threads, struct task *task);
// None may be busy.
void query_threads_close(struct query_threads *threads);
