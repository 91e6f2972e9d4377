// Time: keeping to --rate, and noticing Ctrl-C.
#pragma once

#include <stdint.h>

#include "clients/cli/arguments.h"

extern const struct command_option rate_option[];

// From now on SIGINT, SIGTERM, SIGHUP and SIGPIPE only end waits, and the program ends by that
// signal when the command returns. A second Ctrl-C ends it at once.
void pace_catch_interrupts(void);
// The signal that came, or 0.
int pace_interrupted(void);

struct pace {
    double rate_hz; // 0 for full speed
    double due_s;   // of the next sample
};

bool pace_from_arguments(const struct arguments *arguments, struct pace *pace, struct error *error);
// Counts one sample, and tells whether it is early. If so, pass on what you hold, then pace_wait.
bool pace_is_early(struct pace *pace);
void pace_wait(const struct pace *pace);
