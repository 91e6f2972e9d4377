#include "clients/bridge/program.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>

#include "clients/bridge/log.h"
#include "proto/base/options.h"

atomic_bool program_is_stopping;

static void on_signal(int number)
{
    (void)number;
    program_is_stopping = true;
}

int program_fail(const struct error *error)
{
    log_message(NULL, "%s", error->text);
    return error->code == ERROR_INVALID ? EX_CONFIG : EXIT_FAILURE;
}

static int load_and_run(const struct program *program, const char *path, bool only_check)
{
    struct error error;
    if (!program->load(program->state, path, &error)) {
        error.code = ERROR_INVALID;
        return program_fail(&error);
    }
    if (only_check) {
        puts("The settings are valid.");
        return EXIT_SUCCESS;
    }
    const struct sigaction stop = {.sa_handler = on_signal};
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGINT, &stop, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return program->run(program->state);
}

int program_main(const struct program *program, int count, char **arguments)
{
    enum { CONFIG, CHECK, COUNT };
    const struct command_option known[COUNT + 1] = {
        [CONFIG] = {"config", "FILE", program->config_help},
        [CHECK] = {"check", NULL, "check the settings and exit"},
    };
    const struct usage usage = {program->name, "--config FILE [--check]", program->summary, known,
                                program->example};
    const char *given[COUNT] = {0};
    options_read(&usage, count, arguments, given);
    if (!given[CONFIG])
        options_refuse(&usage, "--config FILE is missing");
    int status = load_and_run(program, given[CONFIG], given[CHECK]);
    if (program->unload)
        program->unload(program->state);
    return status;
}
