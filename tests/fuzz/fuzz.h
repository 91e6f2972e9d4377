// What every fuzz target needs: libFuzzer's entry point, and a check that fails the run.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/error.h"
#include "proto/value/writer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), abort()))

// Every refusal has a code and a sentence.
static inline void require_explained(const struct error *error)
{
    REQUIRE(error->code != ERROR_NONE && error->text[0]);
}

// Each holds a series of values. Shows the first pair that differs.
void require_same_bytes(const struct writer *a, const struct writer *b);

// The input up to its first zero byte, for the caller to free.
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    char *text = strndup(size ? (const char *)data : "", size);
    REQUIRE(text);
    return text;
}
