// The loop's side of the store: gathering entries into commits, knowing what is durable,
// and carrying on when the disk fails. Without a store, all of it does nothing.
//
// When a commit fails, its sessions have a hole: nothing more of theirs is written until a fresh
// snapshot has been, which is tried every second.
#pragma once

#include <limits.h>
#include <sys/queue.h>
#include <uv.h>

#include "daemon/service/workers/task.h"
#include "daemon/store/store.h"

struct journal {
    struct store *store; // or NULL
    char directory[PATH_MAX];
    struct store_entry *gathered, **end; // for the next commit
    struct store_entry *submitted;
    int64_t next_id, settled_id; // every entry up to `settled_id` is written or given up
    size_t gathered_bytes, sample_bytes, result_bytes, snapshot_bytes, charged;
    bool is_running, is_due;
    size_t holes;
    struct error failure;  // has a code while the store is failing
    struct error obstacle; // the same while it is bound to
    uint64_t damage_reported;
    // Unix time less time since boot, and when that last changed.
    double clock_offset_s, clock_set_s;
    STAILQ_HEAD(, task) waiting;
    uv_timer_t timer;
    uv_async_t finished;
};

// Why nothing can be stored, or NULL.
const char *journal_trouble(const struct journal *journal);
// Fails if there is no store.
bool journal_require(const struct service *service, struct error *error);

// Commits early if much has gathered. Samples must never go without their results.
void journal_end_change(struct service *service);

// Gives up on its entries until its next snapshot.
void journal_lose_for_memory(struct hosted_session *hosted);
// Commits at the loop's next turn, so that what comes meanwhile shares the commit.
void journal_hurry(struct journal *journal);

// Runs `next` once the session's entries so far are on disk, or with the task's error set.
void journal_await(struct task *task, task_step *next);
// Runs `read` as a query once they are on disk or given up, and then `next`. The task must not hold
// the session.
void journal_read(struct task *task, task_reading *read, task_step *next);
// Runs `read` on a worker, with a reader whose failures go to the task's error.
void journal_read_on_worker(struct task *task, task_reading *read, task_step *next);
// For a change that stands even if the disk fails: the reply then says `stored: false`.
void journal_finish_when_stored(struct task *task);

// Whether producers should wait.
bool journal_is_behind(const struct service *service);

// For this folder, and for recovery.

// Adds the entry to the next commit.
void journal_gather(struct journal *journal, struct store_entry *entry);
// Counts bytes that were added to an entry.
void journal_tally(struct service *service, const struct store_entry *entry, ptrdiff_t bytes);
void journal_set_hole(struct hosted_session *hosted, bool has_hole);
// Hands what has gathered to the store, or does so once the commit under way has ended.
void journal_submit(struct journal *journal);
void journal_note_failure(struct journal *journal, const struct error *error);
