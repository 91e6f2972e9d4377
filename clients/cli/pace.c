#include "clients/cli/pace.h"

#include <math.h>
#include <signal.h>
#include <time.h>

#include "proto/base/now.h"

// After a longer stall, catching up would be a burst.
static const double most_behind_s = 1;
// Sleeping between faster samples would cost more than sending them together.
static const double shortest_sleep_s = 1e-3;

const struct command_option rate_option[] = {
    {"rate", "HZ", "samples a second (default: as fast as possible)"}, {0}};

static volatile sig_atomic_t interruption;

static void note_interruption(int number)
{
    interruption = number;
}

void pace_catch_interrupts(void)
{
    struct sigaction action = {.sa_handler = note_interruption,
                               .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    // These stay ignored if they were, as under nohup.
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
    action.sa_flags = SA_RESTART; // one failed fwrite can raise it twice
    if (signal(SIGPIPE, SIG_IGN) != SIG_IGN)
        sigaction(SIGPIPE, &action, NULL);
}

int pace_interrupted(void)
{
    return interruption;
}

bool pace_from_arguments(const struct arguments *arguments, struct pace *pace, struct error *error)
{
    *pace = (struct pace){0};
    return argument_number(arguments, "rate", 0.001, 1e9, &pace->rate_hz, error);
}

bool pace_is_early(struct pace *pace)
{
    if (pace->rate_hz == 0)
        return false;
    double now_s = now_steady_s();
    pace->due_s += 1 / pace->rate_hz;
    if (pace->due_s < now_s - most_behind_s || pace->due_s == 1 / pace->rate_hz)
        pace->due_s = now_s;
    return pace->due_s - now_s > shortest_sleep_s;
}

void pace_wait(const struct pace *pace)
{
    struct timespec due = {(time_t)pace->due_s, (long)(1e9 * fmod(pace->due_s, 1))};
    if (!interruption)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}
