// The state directory, and the thread that writes batches of records to it, one commit each.
#pragma once

#include "daemon/store/record.h"
#include "daemon/store/retention.h"
#include "proto/error.h"

struct store;

// Locks the directory, which must exist, and opens its database. `finished` is called on the
// store's thread after each batch.
struct store *store_open(const char *directory, void (*finished)(void *context), void *context,
                         struct error *error);
// Starts the thread. Until then nothing that was stored is changed.
bool store_start(struct store *store, struct error *error);
void store_close(struct store *store);

// Above every id in use when the store was opened.
int64_t store_first_free_id(const struct store *store);
void store_set_retention(struct store *store, struct retention retention);

// One batch at a time. The list stays the caller's, who leaves it alone until it has finished.
void store_submit(struct store *store, const struct store_record *batch);
// Whether the batch has finished. If so, it is wholly on disk, or `error` has a code and none is.
bool store_collect(struct store *store, struct error *error);
