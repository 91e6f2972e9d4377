// Errors: a stable code, and a sentence that names the cause and the cure.
#pragma once

#include <stdbool.h>

enum error_code {
    ERROR_NONE,
    ERROR_MALFORMED,
    ERROR_UNKNOWN_METHOD,
    ERROR_INVALID,
    ERROR_NOT_FOUND,
    ERROR_EXISTS,
    ERROR_BUSY,
    ERROR_DENIED,
    ERROR_LIMIT,
    ERROR_NOT_READY,
    ERROR_CANCELLED,
    ERROR_STORAGE,
    ERROR_IO,
    ERROR_MEMORY,
    ERROR_CODE_COUNT
};

enum { ERROR_TEXT_SIZE = 512 };

struct msgpack_object;

struct error {
    enum error_code code;
    // The value or key at fault, or NULL. A YAML document turns it into a line and column.
    const struct msgpack_object *where;
    char text[ERROR_TEXT_SIZE];
};

// The codes as the wire spells them, ending in NULL.
extern const char *const error_code_names[];

void error_record(struct error *error, enum error_code code, const struct msgpack_object *where,
                  const char *format, ...) __attribute__((format(printf, 4, 5)));
void error_prepend(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Each is false, so that a failing function can end in `return error_set(...)`.
#define error_set(error, code, ...) (error_record(error, code, 0, __VA_ARGS__), error_failed())
#define error_at(error, where, ...)                                                                \
    (error_record(error, ERROR_INVALID, where, __VA_ARGS__), error_failed())
#define error_within(error, ...) (error_prepend(error, __VA_ARGS__), error_failed())
#define error_no_memory(error) error_set(error, ERROR_MEMORY, "out of memory")

static inline bool error_failed(void)
{
    return false;
}
