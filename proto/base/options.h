// Reading a command line against a table of options, for every program of the project.
#pragma once

#include <getopt.h>

#include "proto/base/error.h"

enum { EXIT_USAGE = 2, OPTION_LIMIT = 64 };

// A mistake on the command line, for which a program exits with EXIT_USAGE.
#define usage_error(error, ...) error_set(error, ERROR_MALFORMED, __VA_ARGS__)

enum option_kind {
    OPTION_PLAIN,
    OPTION_READS,  // its value names a file to read
    OPTION_WRITES, // or one to write
};

// A list ends with an entry that has no name.
struct command_option {
    const char *name;
    const char *value; // as in "HZ", or NULL for a flag
    const char *help;
    enum option_kind kind;
    const char *const *choices; // ending in NULL
};

// An option with its value, which is "" for a flag; or, with no `option`, an operand.
struct argument {
    const struct command_option *option;
    const char *value;
};

// Zeroed but for main's `count` and `words`, it is ready. getopt allows a process only one.
struct option_parser {
    int count;
    char **words;
    bool past_options; // "--" or the end has come
    int allowed_count;
    const struct command_option *allowed[OPTION_LIMIT];
    struct option for_getopt[OPTION_LIMIT + 1];
};

// Allows these from the next word on. -h stands for the first option of the first list.
void options_allow(struct option_parser *parser, const struct command_option *list);
// Gives the arguments in their order, and then one with no `value`.
bool options_next(struct option_parser *parser, struct argument *argument, struct error *error);
// The value's position among its option's choices, or -1.
int options_choice(const struct argument *argument);

// A program that takes options alone. It also gets --help and --version.
struct usage {
    const char *program;
    const char *synopsis; // what follows the program's name
    const char *summary;
    const struct command_option *options;
    const char *example; // what follows the program's name
};

// Gives each option's last value at its place in `values`, and leaves the others as they are.
// Exits for --help, --version and a mistake.
void options_read(const struct usage *usage, int count, char **words, const char **values);
// Tells of a mistake on the command line.
_Noreturn void options_refuse(const struct usage *usage, const char *mistake);
