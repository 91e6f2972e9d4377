// A first command for a surveyed table, to copy into a shell and edit.
#pragma once

#include <stdio.h>

#include "clients/cli/input/survey.h"

// Writes it with no line end, or nothing if no column could be an output.
void first_command_write(FILE *file, const struct survey *survey, const char *path,
                         const char *sheet, const struct arguments *arguments);
