// Growing a buffer without writing to it.
#pragma once

#include <msgpack.h>
#include <stdlib.h>
#include <sys/param.h>

// Sets the size, keeping the bytes that it had. Returns NULL if memory ran out.
static inline void *buffer_resize(msgpack_sbuffer *buffer, size_t size)
{
    enum { LEAST_BYTES = 256 };
    if (size > buffer->alloc || !buffer->data) {
        size_t capacity = MAX(MAX(size, 2 * buffer->alloc), LEAST_BYTES);
        char *data = realloc(buffer->data, capacity);
        if (!data)
            return NULL;
        buffer->data = data;
        buffer->alloc = capacity;
    }
    buffer->size = size;
    return buffer->data;
}
