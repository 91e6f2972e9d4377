// Values by channel on the command line, as in --at rack=4.5,load=20.
#pragma once

#include "clients/cli/base/arguments.h"
#include "clients/cli/output/print.h"
#include "proto/base/span.h"
#include "proto/value/writer.h"

// One NAME=VALUE of an option that may be repeated. Zeroed, it is before the first.
struct channel_value {
    struct phrase name;
    struct span value, whole;
    size_t cursor;
    const char *rest;
};

// False after the last.
bool channel_values_next(const struct arguments *arguments, const char *option,
                         struct channel_value *entry);
bool channel_find(const char *typed, const char *const *channels, size_t count, size_t *channel,
                  struct error *error);

// Gives a value for each of the `count` channels, with NaN for those that the option leaves out.
bool channel_values_read(const struct arguments *arguments, const char *option,
                         const char *const *channels, size_t count, double *values,
                         struct error *error);
// Writes a map of the values that are not NaN, unless all are.
void channel_values_write(struct writer *writer, const char *key, const char *const *channels,
                          size_t count, const double *values);
