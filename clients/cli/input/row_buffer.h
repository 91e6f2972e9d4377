// Rows of numbers that wait their turn: one block in memory, and the rest in a temporary file.
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "proto/base/error.h"

enum { SPOOL_BLOCK_ROWS = 16384 };

// Zeroed but for `width`, it is empty. Add all rows, rewind it, then read them once.
struct spool {
    size_t width;
    double *block;
    size_t held, taken; // rows in the block
    FILE *file;
    uint64_t stored, loaded; // rows in the file
    bool backwards;
};

// Returns room for one more row, or NULL on failure.
double *spool_add(struct spool *spool, struct error *error);
// Loads the first block, or `backwards` the last one with its rows reversed.
bool spool_rewind(struct spool *spool, bool backwards, struct error *error);
// Loads the next block, which is empty at the end.
bool spool_load(struct spool *spool, struct error *error);
// Leaves it empty.
void spool_clear(struct spool *spool);

// Puts the rows of a rewound spool in the order of their first values, and rewinds it again.
// `crossings` grows each time that rows of one rising run give way to another's, unless as copies.
bool spool_sort(struct spool *spool, int64_t *crossings, struct error *error);

// The next row to read, or NULL at the end of a block.
static inline double *spool_row(const struct spool *spool)
{
    return spool->taken < spool->held ? spool->block + spool->taken * spool->width : NULL;
}

static inline bool spool_advance(struct spool *spool, struct error *error)
{
    return ++spool->taken < spool->held || spool_load(spool, error);
}
