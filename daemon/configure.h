// The command line, the configuration file and the defaults, made into one `struct config`.
#pragma once

#include "daemon/service/base/config.h"

// NULL for an option that was not given.
struct options {
    const char *config, *socket, *state, *listen, *http, *reload;
    bool check, is_private;
};

// Exits for --help, --version and a wrong option.
struct options configure_options(int count, char **arguments);

// Returns NULL on failure.
struct config *configure_load(const struct options *options, struct error *error);
void configure_free(struct config *config);

// Gives `next` the settings of `current` that cannot change while running, and logs any that
// differ.
void configure_keep_fixed(struct config *next, const struct config *current);
// Adds the file, line and column if the error points into the file. Returns false.
bool configure_locate(const struct config *config, struct error *error);
