#include "clients/bridge/program.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "clients/bridge/report.h"

enum { EXIT_USAGE = 2, EXIT_CONFIGURATION = 78 };

atomic_bool program_is_stopping;

static void on_signal(int number)
{
    (void)number;
    program_is_stopping = true;
}

static void print_usage(const struct program *program, FILE *file)
{
    fprintf(file,
            "Usage: %s --config FILE [--check]\n%s\n\n"
            "  --config FILE  %s, in YAML\n"
            "  --check        check the settings and exit\n"
            "  --help, --version\n\n"
            "Example: %s --config %s\n",
            program->name, program->summary, program->config_help, program->name,
            program->config_example);
}

int program_fail(const struct error *error)
{
    report(NULL, "%s", error->text);
    return error->code == ERROR_INVALID ? EXIT_CONFIGURATION : EXIT_FAILURE;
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
    static const struct option known[] = {{"config", required_argument, NULL, 'c'},
                                          {"check", no_argument, NULL, 'k'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'v'},
                                          {0}};
    const char *path = NULL;
    bool only_check = false;
    int letter;
    while ((letter = getopt_long(count, arguments, "h", known, NULL)) == 'c' || letter == 'k') {
        path = letter == 'c' ? optarg : path;
        only_check = only_check || letter == 'k';
    }
    if (letter == 'h')
        print_usage(program, stdout);
    else if (letter == 'v')
        printf("%s %s\n", program->name, NARX_VERSION);
    if (letter == 'h' || letter == 'v')
        return EXIT_SUCCESS;
    if (letter == '?' || optind < count || !path) {
        print_usage(program, stderr);
        return EXIT_USAGE;
    }
    int status = load_and_run(program, path, only_check);
    if (program->unload)
        program->unload(program->state);
    return status;
}
