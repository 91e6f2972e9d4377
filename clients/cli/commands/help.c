#include "clients/cli/output/help.h"

#include "clients/cli/base/arguments.h"

static bool run(struct connection *connection, const struct arguments *arguments,
                struct error *error)
{
    (void)connection;
    const struct command *command = NULL;
    if (arguments->operand_count &&
        !(command = command_find(arguments->commands, arguments->operands[0], error)))
        return false;
    if (argument_text(arguments, "man"))
        help_print_man(arguments->commands);
    else if (argument_text(arguments, "bash"))
        help_print_bash(arguments->commands);
    else
        help_print(arguments->commands, command, stdout);
    return true;
}

static const struct command_option options[] = {
    {"man", NULL, "print the man page's source"},
    {"bash", NULL, "print a completion script for bash"},
    {0},
};

const struct command help_command = {
    .name = "help",
    .operands = "[COMMAND]",
    .summary = "show a command's options and an example",
    .details = "Shows the list of commands, or one command's options and an example.",
    .example = "narxctl help identify",
    .options = {options},
    .run = run,
};
