#include "daemon/service/base/command_lookup.h"

#include <string.h>

const struct session_command *command_find(const char *name, size_t length)
{
    for (const struct session_command *command = session_commands; command->name; command++)
        if (strlen(command->name) == length && memcmp(command->name, name, length) == 0)
            return command;
    return NULL;
}

const struct session_command *command_named(const char *name)
{
    return command_find(name, strlen(name));
}
