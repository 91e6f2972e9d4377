// Every command, in the order of the help. To add one, define it in a file beside this and add a
// line to table.c.
#pragma once

#include "clients/cli/base/command.h"

extern const struct command_entry command_table[];
