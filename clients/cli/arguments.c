#include "clients/cli/arguments.h"

#include <getopt.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/base/number.h"
#include "proto/base/suggest.h"

enum { OPTION_LIMIT = 64, OPERAND = 1, FIRST_OPTION = 256 };

// The options that are allowed so far, as declared and as getopt wants them.
struct known {
    const struct command_option *declared[OPTION_LIMIT];
    struct option table[OPTION_LIMIT + 1];
    int count;
};

static void allow(struct known *known, const struct command_option *list)
{
    for (; list && list->name && known->count < OPTION_LIMIT; list++, known->count++) {
        known->declared[known->count] = list;
        known->table[known->count] =
            (struct option){list->name, list->value ? required_argument : no_argument, NULL,
                            FIRST_OPTION + known->count};
    }
}

static bool refuse_option(const struct known *known, const char *word, struct error *error)
{
    if (optopt >= FIRST_OPTION) {
        const struct command_option *option = known->declared[optopt - FIRST_OPTION];
        return option->value
                   ? usage_error(error, "--%s needs a value: %s", option->name, option->value)
                   : usage_error(error, "--%s takes no value", option->name);
    }
    const char *name = word + strspn(word, "-");
    struct suggestion suggestion = {name, strcspn(name, "=")};
    for (int i = 0; i < known->count; i++)
        suggest_offer(&suggestion, known->table[i].name);
    if (suggestion.nearest)
        return usage_error(error, "there is no option %s; did you mean --%s?", word,
                           suggestion.nearest);
    return usage_error(error, "there is no option %s", word);
}

static int find_choice(const struct argument *given)
{
    for (int i = 0; given->option->choices[i]; i++)
        if (strcasecmp(given->option->choices[i], given->value) == 0)
            return i;
    return -1;
}

static bool take_option(struct arguments *arguments, struct argument given, struct error *error)
{
    arguments->given[arguments->given_count++] = given;
    if (!given.option->choices || find_choice(&given) >= 0)
        return true;
    struct suggestion suggestion = {given.value, strlen(given.value)};
    for (size_t i = 0; given.option->choices[i]; i++)
        suggest_offer(&suggestion, given.option->choices[i]);
    return usage_error(error, "--%s cannot be \"%s\"; %s", given.option->name, given.value,
                       suggest_advice(&suggestion));
}

static bool take_operand(struct arguments *arguments, struct known *known, const char *word,
                         struct error *error)
{
    if (arguments->command) {
        arguments->operands[arguments->operand_count++] = word;
        return true;
    }
    arguments->command = command_find(word, error);
    for (size_t i = 0; arguments->command && i < COMMAND_OPTION_LISTS; i++)
        allow(known, arguments->command->options[i]);
    return arguments->command;
}

static bool check_operands(const struct arguments *arguments, struct error *error)
{
    const char *form = arguments->command->operands;
    size_t most = 0;
    for (const char *word = form; *word; word += strspn(word, " "), most++) {
        int length = (int)strcspn(word, " ");
        if (*word != '[' && most >= arguments->operand_count)
            return usage_error(error, "%.*s is missing", (int)strcspn(word, " ."), word);
        word += length;
    }
    if (arguments->operand_count > most && !strstr(form, "..."))
        return usage_error(error, "\"%s\" is one argument too many", arguments->operands[most]);
    return true;
}

static bool is_same_file(const struct stat *file, const char *path)
{
    struct stat other;
    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &other) : stat(path, &other)) == 0 &&
           other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static bool check_written(const struct arguments *arguments, const struct argument *written,
                          struct error *error)
{
    if (strcmp(written->value, "-") == 0 && argument_text(arguments, "json"))
        return usage_error(error, "--%s - and --json cannot share standard output",
                           written->option->name);
    if (strcmp(written->value, "-") == 0 && strcmp(written->option->name, "report") == 0)
        return usage_error(error, "--report needs a file's name, such as report.html");
    for (const struct argument *other = arguments->given; other < written; other++)
        if (other->option->kind == OPTION_WRITES && other->option != written->option &&
            strcmp(other->value, written->value) == 0)
            return usage_error(error, "--%s and --%s cannot both write %s", other->option->name,
                               written->option->name, written->value);
    struct stat file;
    if (stat(written->value, &file) != 0 || !S_ISREG(file.st_mode))
        return true;
    // The first operand may be a session's name, which a file may share.
    bool clash = false;
    for (size_t i = strncmp(arguments->command->operands, "NAME", 4) == 0;
         i < arguments->operand_count; i++)
        clash |= is_same_file(&file, arguments->operands[i]);
    for (size_t i = 0; i < arguments->given_count; i++)
        clash |= arguments->given[i].option->kind == OPTION_READS &&
                 is_same_file(&file, arguments->given[i].value);
    return !clash ||
           usage_error(error,
                       "--%s would overwrite %s, which is also to be read; choose another name",
                       written->option->name, written->value);
}

static bool check(const struct arguments *arguments, struct error *error)
{
    if (!arguments->command || argument_text(arguments, "help") ||
        argument_text(arguments, "version"))
        return true;
    for (size_t i = 0; i < arguments->given_count; i++)
        if (arguments->given[i].option->kind == OPTION_WRITES &&
            !check_written(arguments, &arguments->given[i], error))
            return false;
    return check_operands(arguments, error);
}

bool arguments_parse(int count, char **words, struct arguments *arguments, struct error *error)
{
    *arguments = (struct arguments){.operands = calloc((size_t)count + 1, sizeof(char *)),
                                    .given = calloc((size_t)count + 1, sizeof(struct argument))};
    if (!arguments->operands || !arguments->given)
        return error_no_memory(error);
    struct known known = {0};
    allow(&known, global_options);
    opterr = 0;
    for (int found = 0, at = optind;
         (found = getopt_long(count, words, "-", known.table, NULL)) != -1; at = optind) {
        bool taken = false;
        if (found == OPERAND)
            taken = take_operand(arguments, &known, optarg, error);
        else if (found >= FIRST_OPTION)
            taken = take_option(
                arguments,
                (struct argument){known.declared[found - FIRST_OPTION], optarg ? optarg : ""},
                error);
        else if (strcmp(words[at], "-h") == 0)
            taken = take_option(arguments, (struct argument){global_options, ""}, error);
        else
            taken = refuse_option(&known, words[at], error);
        if (!taken)
            return false;
    }
    for (; optind < count; optind++)
        if (!take_operand(arguments, &known, words[optind], error))
            return false;
    return check(arguments, error);
}

void arguments_free(struct arguments *arguments)
{
    free((void *)arguments->operands);
    free(arguments->given);
}

static const struct argument *find_last(const struct arguments *arguments, const char *name)
{
    for (size_t i = arguments->given_count; i-- > 0;)
        if (strcmp(arguments->given[i].option->name, name) == 0)
            return &arguments->given[i];
    return NULL;
}

const char *argument_text(const struct arguments *arguments, const char *name)
{
    const struct argument *given = find_last(arguments, name);
    return given ? given->value : NULL;
}

const char *argument_next(const struct arguments *arguments, const char *name, size_t *cursor)
{
    while (*cursor < arguments->given_count) {
        const struct argument *given = &arguments->given[(*cursor)++];
        if (strcmp(given->option->name, name) == 0)
            return given->value;
    }
    return NULL;
}

int argument_choice(const struct arguments *arguments, const char *name)
{
    const struct argument *given = find_last(arguments, name);
    return given ? find_choice(given) : 0;
}

bool argument_number(const struct arguments *arguments, const char *name, double low, double high,
                     double *number, struct error *error)
{
    const char *text = argument_text(arguments, name);
    if (!text ||
        (number_parse(text, strlen(text), '.', number) && *number >= low && *number <= high))
        return true;
    return usage_error(error, "--%s must be a number from %.16g to %.16g, not \"%s\"", name, low,
                       high, text);
}

bool argument_count(const struct arguments *arguments, const char *name, size_t low, size_t high,
                    size_t *count, struct error *error)
{
    double number = NAN, most = fmin((double)high, 1e15);
    if (!argument_text(arguments, name))
        return true;
    if (!argument_number(arguments, name, (double)low, most, &number, error) ||
        number != floor(number))
        return usage_error(error, "--%s must be a whole number from %zu to %.16g, not \"%s\"", name,
                           low, most, argument_text(arguments, name));
    *count = (size_t)number;
    return true;
}
