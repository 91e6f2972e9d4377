// The bridge's log, on standard error.
#pragma once

#include "proto/throttle.h"

uint64_t report_now_ms(void);
// With a throttle, a flood of lines is thinned.
void report(struct throttle *throttle, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
