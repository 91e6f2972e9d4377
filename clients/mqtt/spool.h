// The bridge's SQLite file: the messages that narxd does not have on disk yet, and how far the
// broker and narxd have got.
//
// A kill at any moment loses nothing. So a disk that fails ends the process, before anything more
// is acknowledged, and only opening returns an error.
#pragma once

#include <stdint.h>

#include "proto/base/error.h"
#include "proto/rpc/token.h"

struct spool;

// Opens or makes the file for `name` in `directory`, and locks it. Returns NULL on failure.
struct spool *spool_open(const char *directory, const char *name, struct error *error);
void spool_close(struct spool *spool);
// The id under which narxd counts this spool's samples.
const char *spool_producer(const struct spool *spool);

// Every call below goes between these two, which also keep other threads out.
void spool_begin(struct spool *spool);
void spool_commit(struct spool *spool);

// A clock that stands still while the bridge is not running.
uint64_t spool_now_ms(const struct spool *spool);

// What the broker has delivered. A packet id that was never seen has the digest 0.
int64_t spool_number(struct spool *spool, const char *name);
void spool_set_number(struct spool *spool, const char *name, int64_t number);
int64_t spool_digest(struct spool *spool, uint16_t packet_id);
void spool_set_digest(struct spool *spool, uint16_t packet_id, int64_t digest);

// The topic filters that the broker may hold for the bridge.
void spool_add_filter(struct spool *spool, const char *filter);
void spool_each_filter(struct spool *spool, void (*visit)(void *context, const char *filter),
                       void *context);
void spool_clear_filters(struct spool *spool);
