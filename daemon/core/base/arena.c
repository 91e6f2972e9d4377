#include "daemon/core/base/arena.h"

#include <stdint.h>
#include <stdlib.h>

#include "daemon/core/kernel/kernel.h"

enum { ALIGNMENT = KERNEL_PAD * sizeof(double) };

struct arena_block {
    struct arena_block *next;
};

// One calloc a buffer: large ones cost no memory until used, and a sanitizer sees each one's end.
void *arena_take(struct arena *arena, size_t count, size_t size)
{
    size_t bytes = sizeof(struct arena_block) + ALIGNMENT + count * size + ALIGNMENT;
    struct arena_block *block = arena->failed ? NULL : calloc(1, bytes);
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    arena->bytes += bytes;
    char *start = (char *)(block + 1);
    return start + -(uintptr_t)start % ALIGNMENT;
}

void arena_free(struct arena *arena)
{
    // The arena may itself live in one of its blocks.
    struct arena_block *block = arena->blocks;
    *arena = (struct arena){0};
    while (block) {
        struct arena_block *next = block->next;
        free(block);
        block = next;
    }
}
