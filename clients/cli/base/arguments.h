// The command line, checked against a command's declaration. Options may stand anywhere.
#pragma once

#include "clients/cli/base/command.h"

struct arguments {
    const struct command_entry *commands; // all that there are
    const struct command *command;        // NULL if none was named
    const char **operands;                // ending in NULL
    size_t operand_count;
    struct argument *given;
    size_t given_count;
};

// Call arguments_free whether or not it fails.
bool arguments_parse(const struct command_entry *commands, int count, char **words,
                     struct arguments *arguments, struct error *error);
void arguments_free(struct arguments *arguments);

// The option's last value, "" for a flag, or NULL if it was not given.
const char *argument_text(const struct arguments *arguments, const char *name);
// Each value in turn, then NULL. `cursor` starts at 0.
const char *argument_next(const struct arguments *arguments, const char *name, size_t *cursor);
// The value's position among the option's choices, or 0 if it was not given.
int argument_choice(const struct arguments *arguments, const char *name);
// Both leave the target as it is if the option was not given.
bool argument_number(const struct arguments *arguments, const char *name, double low, double high,
                     double *number, struct error *error);
bool argument_count(const struct arguments *arguments, const char *name, size_t low, size_t high,
                    size_t *count, struct error *error);
