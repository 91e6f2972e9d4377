// Logging a repeated fault without flooding: the first few, then one now and then.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { THROTTLE_BURST = 5, THROTTLE_INTERVAL_MS = 10000 };

// A zeroed one is ready.
struct throttle {
    uint64_t spent_until_ms;
};

static inline bool throttle_allows(struct throttle *throttle, uint64_t now_ms)
{
    uint64_t from_ms = throttle->spent_until_ms > now_ms ? throttle->spent_until_ms : now_ms;
    if (from_ms - now_ms > (uint64_t)(THROTTLE_BURST - 1) * THROTTLE_INTERVAL_MS)
        return false;
    throttle->spent_until_ms = from_ms + THROTTLE_INTERVAL_MS;
    return true;
}
