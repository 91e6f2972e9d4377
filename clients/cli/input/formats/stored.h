// Numbers as binary files store them.
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum stored_kind {
    STORED_OTHER,
    STORED_UNSIGNED,
    STORED_SIGNED,
    STORED_FLOAT,
};

struct stored_type {
    enum stored_kind kind;
    size_t size; // 1 to 8 for a number
};

static inline uint64_t stored_bits(const void *bytes, size_t size, bool big_endian)
{
    uint64_t bits = 0;
    memcpy((char *)&bits + (big_endian ? sizeof bits - size : 0), bytes, size);
    return big_endian ? be64toh(bits) : le64toh(bits);
}

static inline double stored_number(const void *bytes, struct stored_type type, bool big_endian)
{
    union {
        uint64_t bits;
        double number;
    } wide = {stored_bits(bytes, type.size, big_endian)};
    union {
        uint32_t bits;
        float number;
    } narrow = {(uint32_t)wide.bits};
    size_t unused = 64 - 8 * type.size;
    if (type.kind == STORED_FLOAT)
        return type.size == sizeof(float) ? narrow.number : wide.number;
    return type.kind == STORED_SIGNED ? (double)((int64_t)(wide.bits << unused) >> unused)
                                      : (double)wide.bits;
}
