// Showing what narxctl sees in a file: its sheets, columns and times, and a command to start from.
#pragma once

#include "clients/cli/base/arguments.h"

// Of the first operand, as text or with --json as JSON.
bool overview_show(const struct arguments *arguments, struct error *error);

// Shows it on standard error, if the command line says nothing of the columns. Returns false.
bool overview_offer(const struct arguments *arguments);
