// The latest rows of a session, side by side in memory. Lags, tests, searches and fits all read
// from here. A row is laid out as record.h says.
#pragma once

#include "daemon/core/base/archive.h"
#include "daemon/core/base/arena.h"
#include "daemon/core/model/record.h"

struct history {
    double *rows;
    size_t stride, kept, capacity, used;
    uint64_t total; // rows ever added, gaps included: the next row's number
};

size_t history_bytes(size_t channels, size_t kept);
void history_init(struct history *history, size_t channels, size_t kept, struct arena *arena);

// The new row's contents are left to the caller. Earlier pointers to rows are no longer valid.
double *history_add(struct history *history);
void history_add_gap(struct history *history, size_t rows);
// Takes out `count` rows, which the latest `back` follow.
void history_remove(struct history *history, size_t back, size_t count);
void history_clear(struct history *history);

static inline size_t history_count(const struct history *history)
{
    return history->used < history->kept ? history->used : history->kept;
}

// The row `back` rows before the newest, which must be held.
static inline double *history_back(const struct history *history, size_t back)
{
    return history->rows + (history->used - 1 - back) * history->stride;
}

// The latest `count` rows, or all that are held.
struct record history_latest(const struct history *history, size_t count);

void history_archive(struct history *history, const struct archive *archive);
