// Writing MessagePack without counting entries first.
//
// A zeroed writer is ready. Each call takes the entry's key, which is NULL in a list and at the
// top. Running out of memory sets `failed` and turns later calls into no-ops, so check once at the
// end.
#pragma once

#include <msgpack.h>
#include <stdbool.h>

enum { WRITER_DEPTH = 32 };

struct writer {
    msgpack_sbuffer buffer; // the bytes so far: buffer.data, buffer.size
    bool failed;
    size_t depth;
    struct {
        size_t header;
        uint32_t entries;
    } open[WRITER_DEPTH];
};

void writer_free(struct writer *writer);
// Empties the writer and keeps its memory.
void writer_clear(struct writer *writer);

void writer_map(struct writer *writer, const char *key);
void writer_list(struct writer *writer, const char *key);
void writer_end(struct writer *writer);

void writer_nil(struct writer *writer, const char *key);
void writer_flag(struct writer *writer, const char *key, bool flag);
void writer_integer(struct writer *writer, const char *key, int64_t integer);
// A number that is not finite is written as nil.
void writer_number(struct writer *writer, const char *key, double number);
void writer_numbers(struct writer *writer, const char *key, const double *numbers, size_t count);
void writer_text(struct writer *writer, const char *key, const char *text);
void writer_texts(struct writer *writer, const char *key, const char *const *texts, size_t count);
void writer_string(struct writer *writer, const char *key, const char *text, size_t length);
void writer_bin(struct writer *writer, const char *key, const void *bytes, size_t size);
void writer_value(struct writer *writer, const char *key, const msgpack_object *value);
// Copies each entry of `map` into the open map.
void writer_entries(struct writer *writer, const msgpack_object *map);
// Adds one value that is already encoded.
void writer_encoded(struct writer *writer, const char *key, const void *bytes, size_t size);

// Decodes what was written, or returns NULL if memory ran out. The tree lives in `tree`, which the
// caller initialises and destroys, and its strings point into the writer.
const msgpack_object *writer_decode(const struct writer *writer, msgpack_unpacked *tree);
