// Rows of numbers that wait to be passed on: one block in memory, and the rest in a temporary file.
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "proto/base/error.h"

enum { BUFFER_BLOCK_ROWS = 16384 };

// Zeroed but for `width`, it is empty. Add all rows, rewind it, then read them once.
struct row_buffer {
    size_t width;
    double *block;
    size_t held, taken; // rows in the block
    FILE *file;
    uint64_t stored, loaded; // rows in the file
    bool backwards;
};

// Returns room for one more row, or NULL on failure.
double *row_buffer_add(struct row_buffer *buffer, struct error *error);
// Loads the first block, or `backwards` the last one with its rows reversed.
bool row_buffer_rewind(struct row_buffer *buffer, bool backwards, struct error *error);
// Loads the next block, which is empty at the end.
bool row_buffer_load(struct row_buffer *buffer, struct error *error);
// Leaves it empty.
void row_buffer_clear(struct row_buffer *buffer);

// Puts the rows of a rewound buffer in the order of their first values, and rewinds it again.
// `crossings` grows each time that rows of one rising run give way to another's, unless as copies.
bool row_buffer_sort(struct row_buffer *buffer, int64_t *crossings, struct error *error);

// The next row to read, or NULL at the end of a block.
static inline double *row_buffer_row(const struct row_buffer *buffer)
{
    return buffer->taken < buffer->held ? buffer->block + buffer->taken * buffer->width : NULL;
}

static inline bool row_buffer_advance(struct row_buffer *buffer, struct error *error)
{
    return ++buffer->taken < buffer->held || row_buffer_load(buffer, error);
}
