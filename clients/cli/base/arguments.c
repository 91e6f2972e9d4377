#include "clients/cli/base/arguments.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/base/number.h"

static bool take_operand(struct arguments *arguments, struct option_parser *parser,
                         const char *word, struct error *error)
{
    if (arguments->command) {
        arguments->operands[arguments->operand_count++] = word;
        return true;
    }
    arguments->command = command_find(arguments->commands, word, error);
    for (size_t i = 0; arguments->command && i < COMMAND_OPTION_LISTS; i++)
        options_allow(parser, arguments->command->options[i]);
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

bool arguments_parse(const struct command_entry *commands, int count, char **words,
                     struct arguments *arguments, struct error *error)
{
    *arguments = (struct arguments){.commands = commands,
                                    .operands = calloc((size_t)count + 1, sizeof(char *)),
                                    .given = calloc((size_t)count + 1, sizeof(struct argument))};
    if (!arguments->operands || !arguments->given)
        return error_no_memory(error);
    struct option_parser parser = {count, words};
    options_allow(&parser, global_options);
    for (struct argument given; options_next(&parser, &given, error);) {
        if (!given.value)
            return check(arguments, error);
        if (given.option)
            arguments->given[arguments->given_count++] = given;
        else if (!take_operand(arguments, &parser, given.value, error))
            return false;
    }
    return false;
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
    return given ? options_choice(given) : 0;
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
