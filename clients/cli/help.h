// The table of commands as help, as a man page and as bash completion.
#pragma once

#include <stdio.h>

#include "clients/cli/command.h"

// One command's help, or the overview if `command` is NULL.
void help_print(const struct command *command, FILE *file);
void help_print_man(void);
void help_print_bash(void);
