// A message of a shard's input stream. A shard's state is a function of these alone.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum input_kind { INPUT_SAMPLES, INPUT_COMMAND, INPUT_TIME };

struct input {
    enum input_kind kind;
    uint64_t time_us; // when the server stored it
    const char *session;
    const char *serial; // "PRODUCER NUMBER", or ""
    const char *data;
    size_t size;
};
