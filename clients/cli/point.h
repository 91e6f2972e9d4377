// Values by channel on the command line, as in --at rack=4.5,load=20.
#pragma once

#include "clients/cli/arguments.h"

// Gives a value for each of the `count` channels, with NaN for those that the option leaves out.
bool point_from_arguments(const struct arguments *arguments, const char *option,
                          const char *const *channels, size_t count, double *values,
                          struct error *error);
