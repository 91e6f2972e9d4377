// Memory with one owner and one lifetime: take buffers, check `failed` once, free them together.
// Each buffer is zeroed, aligned for the kernels, and has room for them to overrun its end.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// A zeroed arena is ready.
struct arena {
    struct arena_block *blocks;
    size_t bytes;
    bool failed;
};

// Returns NULL, and sets `failed`, when memory runs out.
void *arena_take(struct arena *arena, size_t count, size_t size);
void arena_free(struct arena *arena);

static inline double *arena_doubles(struct arena *arena, size_t count)
{
    return arena_take(arena, count, sizeof(double));
}
