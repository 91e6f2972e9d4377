// Removing old journal entries, and those of deleted sessions, a little at a time between commits.
//
// A session's latest snapshot and the entries after it are pinned: they are the model.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct database;

struct retention {
    int64_t bytes;
    double oldest_s; // Unix time
};

// A zeroed one is ready.
struct sweeper {
    int64_t swept; // every entry up to this id is gone or pinned
    int64_t excess_bytes;
    double measured_s;
    int64_t purged_session, purged_run;
    bool has_more;
};

// Entries from `id` on may have lost their pin.
void sweeper_unpin(struct sweeper *sweeper, int64_t id);
// Runs inside a transaction.
bool sweeper_step(struct sweeper *sweeper, struct database *database, struct retention retention);
