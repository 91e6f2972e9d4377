#include "clients/cli/base/rate_limit.h"

#include <math.h>
#include <time.h>

#include "clients/cli/base/interrupt.h"
#include "proto/base/now.h"

// After a longer stall, catching up would be a burst.
static const double most_behind_s = 1;
// Sleeping between faster samples would cost more than sending them together.
static const double shortest_sleep_s = 1e-3;

const struct command_option rate_option[] = {
    {"rate", "HZ", "samples a second (default: as fast as possible)"}, {0}};

bool rate_limit_from_arguments(const struct arguments *arguments, struct rate_limit *rate_limit,
                               struct error *error)
{
    *rate_limit = (struct rate_limit){0};
    return argument_number(arguments, "rate", 0.001, 1e9, &rate_limit->rate_hz, error);
}

bool rate_limit_is_early(struct rate_limit *rate_limit)
{
    if (rate_limit->rate_hz == 0)
        return false;
    double now_s = now_steady_s();
    rate_limit->due_s += 1 / rate_limit->rate_hz;
    if (rate_limit->due_s < now_s - most_behind_s || rate_limit->due_s == 1 / rate_limit->rate_hz)
        rate_limit->due_s = now_s;
    return rate_limit->due_s - now_s > shortest_sleep_s;
}

void rate_limit_wait(const struct rate_limit *rate_limit)
{
    struct timespec due = {(time_t)rate_limit->due_s, (long)(1e9 * fmod(rate_limit->due_s, 1))};
    if (!interrupt_signal())
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}
