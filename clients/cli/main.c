// narxctl: runs one command, and turns how it went into an exit status.
//
// Each folder uses only those before it:
//
//     base            the command line, signals and temporary files
//     output          text for people, JSON and CSV
//     input/formats   gzip, workbooks, MAT-files and TDMS files
//     input           from a file of any kind to samples
//     session         the connection to narxd, and what requests are made of
//     export          models and HTML reports as files
//     record          feeding a record to a session, and evaluating a model on one
//     commands        one file for each command or group of commands
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clients/cli/base/interrupt.h"
#include "clients/cli/commands/table.h"
#include "clients/cli/output/help.h"
#include "clients/cli/output/print.h"
#include "clients/cli/session/connection.h"

static bool run(const struct arguments *arguments, struct error *error)
{
    if (argument_text(arguments, "version"))
        return puts("narxctl " NARX_VERSION) != EOF;
    if (argument_text(arguments, "help")) {
        help_print(arguments->commands, arguments->command, stdout);
        return true;
    }
    if (!arguments->command) {
        help_print(arguments->commands, NULL, stderr);
        return usage_error(error, "a command is missing");
    }
    struct connection connection = {arguments, arguments->command->private_daemon};
    bool done = arguments->command->run(&connection, arguments, error);
    connection_free(&connection);
    return done;
}

int main(int count, char **words)
{
    struct arguments arguments;
    struct error error = {0};
    bool done =
        arguments_parse(command_table, count, words, &arguments, &error) && run(&arguments, &error);
    if (done && (fflush(stdout) != 0 || ferror(stdout)))
        done = error_set(&error, ERROR_IO, "cannot write the output: %s", strerror(errno));
    bool expected =
        interrupt_signal() == SIGPIPE || (interrupt_signal() && error.code == ERROR_CANCELLED);
    if (!done && !expected)
        print_note("%s", error.text);
    bool misused = !done && error.code == ERROR_MALFORMED;
    if (misused && arguments.command)
        fprintf(stderr, "See: narxctl %s --help\n", arguments.command->name);
    arguments_free(&arguments);
    // Ending by the signal tells a shell to stop its script too.
    if (interrupt_signal() && signal(interrupt_signal(), SIG_DFL) != SIG_ERR)
        raise(interrupt_signal());
    return done ? EXIT_SUCCESS : misused ? EXIT_USAGE : EXIT_FAILURE;
}
