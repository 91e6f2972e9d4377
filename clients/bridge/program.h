// What narxd-mqtt and narxd-nats do alike as programs: options, signals and exit status.
#pragma once

#include <stdatomic.h>

#include "proto/base/error.h"

struct program {
    const char *name, *summary, *config_help, *example;
    void *state;
    bool (*load)(void *state, const char *path, struct error *error);
    void (*unload)(void *state); // or NULL; called also after a failure to load
    int (*run)(void *state);     // returns the exit status
};

int program_main(const struct program *program, int count, char **arguments);

// Set by SIGTERM and SIGINT.
extern atomic_bool program_is_stopping;

// Logs the failure, and returns the exit status for it. ERROR_INVALID stands for wrong settings.
int program_fail(const struct error *error);
