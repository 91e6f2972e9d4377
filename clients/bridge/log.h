// A bridge's log, on standard error.
#pragma once

#include "proto/base/throttle.h"

// With a throttle, a flood of lines is thinned. Returns whether this one was written.
bool log_message(struct throttle *throttle, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
