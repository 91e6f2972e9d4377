// narxctl: runs one command, and turns how it went into an exit status.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clients/cli/client.h"
#include "clients/cli/help.h"
#include "clients/cli/pace.h"
#include "clients/cli/print.h"

static bool run(const struct arguments *arguments, struct error *error)
{
    if (argument_text(arguments, "version"))
        return puts("narxctl " NARX_VERSION) != EOF;
    if (argument_text(arguments, "help")) {
        help_print(arguments->command, stdout);
        return true;
    }
    if (!arguments->command) {
        help_print(NULL, stderr);
        return usage_error(error, "a command is missing");
    }
    struct client client = {arguments};
    bool done = arguments->command->run(&client, arguments, error);
    client_free(&client);
    return done;
}

int main(int count, char **words)
{
    struct arguments arguments;
    struct error error = {0};
    bool done = arguments_parse(count, words, &arguments, &error) && run(&arguments, &error);
    if (done && (fflush(stdout) != 0 || ferror(stdout)))
        done = error_set(&error, ERROR_IO, "cannot write the output: %s", strerror(errno));
    bool expected =
        pace_interrupted() == SIGPIPE || (pace_interrupted() && error.code == ERROR_CANCELLED);
    if (!done && !expected)
        print_note("%s", error.text);
    bool misused = !done && error.code == ERROR_MALFORMED;
    if (misused && arguments.command)
        fprintf(stderr, "See: narxctl %s --help\n", arguments.command->name);
    arguments_free(&arguments);
    // Ending by the signal tells a shell to stop its script too.
    if (pace_interrupted() && signal(pace_interrupted(), SIG_DFL) != SIG_ERR)
        raise(pace_interrupted());
    return done ? EXIT_SUCCESS : misused ? EXIT_USAGE : EXIT_FAILURE;
}
