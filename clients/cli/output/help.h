// The table of commands as help, as a man page and as bash completion.
#pragma once

#include <stdio.h>

#include "clients/cli/base/command.h"

// One command's help, or the list of commands if `command` is NULL.
void help_print(const struct command_entry *commands, const struct command *command, FILE *file);
void help_print_man(const struct command_entry *commands);
void help_print_bash(const struct command_entry *commands);
