// The state directory, and the thread that writes batches of entries to it, one commit each.
#pragma once

#include "daemon/store/audit.h"
#include "daemon/store/entry.h"
#include "daemon/store/retention.h"
#include "proto/base/error.h"

struct store;

// Locks the directory, which must exist, and opens its database. `finished` is called on the
// store's thread after each batch.
struct store *store_open(const char *directory, void (*finished)(void *context), void *context,
                         struct error *error);

// Whether it was closed cleanly or is a backup, rather than left by a crash.
bool store_was_stopped(const struct store *store);
// Whether it has an older format, which must be upgraded before the thread starts.
bool store_is_outdated(const struct store *store);
// All or nothing. `fill` adds what the older format lacks, with store_fill, whose failures go to
// the same `error`. Readers see the older format until it has returned.
bool store_upgrade(struct store *store, bool (*fill)(void *context, struct error *error),
                   void *context, struct error *error);
// Gives the entry its id.
bool store_fill(struct store *store, struct store_entry *entry);

// Starts the thread. Until then nothing that was stored is removed.
bool store_start(struct store *store, struct error *error);
void store_close(struct store *store);

// Above every id in use when the thread started.
int64_t store_first_free_id(const struct store *store);
void store_set_retention(struct store *store, struct retention retention);

struct store_state {
    struct error obstacle; // has a code while new entries are bound to fail
    struct findings findings;
};

// As of about a second ago.
struct store_state store_state(struct store *store);

// One batch at a time. The list stays the caller's, who leaves it alone until it has finished.
void store_submit(struct store *store, const struct store_entry *batch);
// Whether the batch has finished. If so, it is wholly on disk, or `error` has a code and none is.
bool store_collect(struct store *store, struct error *error);
