// Keeping to --rate.
#pragma once

#include "clients/cli/base/arguments.h"

extern const struct command_option rate_option[];

struct rate_limit {
    double rate_hz; // 0 for full speed
    double due_s;   // of the next sample
};

bool rate_limit_from_arguments(const struct arguments *arguments, struct rate_limit *rate_limit,
                               struct error *error);
// Counts one sample, and tells whether it is early. If so, pass on what you hold, then
// rate_limit_wait.
bool rate_limit_is_early(struct rate_limit *rate_limit);
void rate_limit_wait(const struct rate_limit *rate_limit);
