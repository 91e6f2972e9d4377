#include "proto/base/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/base/suggest.h"

// What getopt_long returns.
enum { OPERAND = 1, FIRST_OPTION = 256 };

void options_allow(struct option_parser *parser, const struct command_option *list)
{
    for (; list && list->name && parser->allowed_count < OPTION_LIMIT; list++) {
        int place = parser->allowed_count++;
        parser->allowed[place] = list;
        parser->for_getopt[place] = (struct option){
            list->name, list->value ? required_argument : no_argument, NULL, FIRST_OPTION + place};
    }
}

static bool refuse_option(const struct option_parser *parser, const char *word, struct error *error)
{
    if (optopt >= FIRST_OPTION) {
        const struct command_option *option = parser->allowed[optopt - FIRST_OPTION];
        return option->value
                   ? usage_error(error, "--%s needs a value: %s", option->name, option->value)
                   : usage_error(error, "--%s takes no value", option->name);
    }
    const char *name = word + strspn(word, "-");
    struct suggestion suggestion = {name, strcspn(name, "=")};
    for (int i = 0; i < parser->allowed_count; i++)
        suggest_offer(&suggestion, parser->allowed[i]->name);
    if (suggestion.nearest)
        return usage_error(error, "there is no option %s; did you mean --%s?", word,
                           suggestion.nearest);
    return usage_error(error, "there is no option %s", word);
}

int options_choice(const struct argument *argument)
{
    for (int i = 0; argument->option->choices[i]; i++)
        if (strcasecmp(argument->option->choices[i], argument->value) == 0)
            return i;
    return -1;
}

static bool check_choice(const struct argument *argument, struct error *error)
{
    if (!argument->option->choices || options_choice(argument) >= 0)
        return true;
    struct suggestion suggestion = {argument->value, strlen(argument->value)};
    for (size_t i = 0; argument->option->choices[i]; i++)
        suggest_offer(&suggestion, argument->option->choices[i]);
    return usage_error(error, "--%s cannot be \"%s\"; %s", argument->option->name, argument->value,
                       suggest_advice(&suggestion));
}

bool options_next(struct option_parser *parser, struct argument *argument, struct error *error)
{
    const char *word = optind < parser->count ? parser->words[optind] : "";
    opterr = 0;
    int found = parser->past_options
                    ? -1
                    : getopt_long(parser->count, parser->words, "-", parser->for_getopt, NULL);
    parser->past_options = found == -1;
    if (parser->past_options)
        *argument =
            (struct argument){NULL, optind < parser->count ? parser->words[optind++] : NULL};
    else if (found == OPERAND)
        *argument = (struct argument){NULL, optarg};
    else if (found >= FIRST_OPTION)
        *argument = (struct argument){parser->allowed[found - FIRST_OPTION], optarg ? optarg : ""};
    else if (strcmp(word, "-h") == 0)
        *argument = (struct argument){*parser->allowed, ""};
    else
        return refuse_option(parser, word, error);
    return !argument->option || check_choice(argument, error);
}

static int spelled_width(const struct command_option *option)
{
    return (int)(strlen(option->name) + (option->value ? 1 + strlen(option->value) : 0));
}

static void print_help(const struct usage *usage)
{
    int width = 0;
    for (const struct command_option *option = usage->options; option->name; option++)
        width = MAX(width, spelled_width(option));
    printf("Usage: %s %s\n%s\n\n", usage->program, usage->synopsis, usage->summary);
    for (const struct command_option *option = usage->options; option->name; option++)
        printf("  --%s%s%s%*s  %s\n", option->name, option->value ? " " : "",
               option->value ? option->value : "", width - spelled_width(option), "", option->help);
    printf("  --help, --version\n\nExample: %s %s\n", usage->program, usage->example);
}

void options_refuse(const struct usage *usage, const char *mistake)
{
    fprintf(stderr, "%s: %s\nTry \"%s --help\".\n", usage->program, mistake, usage->program);
    exit(EXIT_USAGE);
}

void options_read(const struct usage *usage, int count, char **words, const char **values)
{
    enum { HELP, VERSION };
    static const struct command_option common[] = {[HELP] = {"help"}, [VERSION] = {"version"}, {0}};
    struct option_parser parser = {count, words};
    struct error error = {0};
    options_allow(&parser, common);
    options_allow(&parser, usage->options);
    for (struct argument given; options_next(&parser, &given, &error) && given.value;) {
        if (given.option == &common[HELP]) {
            print_help(usage);
            exit(EXIT_SUCCESS);
        }
        if (given.option == &common[VERSION]) {
            printf("%s %s\n", usage->program, NARX_VERSION);
            exit(EXIT_SUCCESS);
        }
        if (given.option)
            values[given.option - usage->options] = given.value;
        else if (!error.code)
            error_record(&error, ERROR_MALFORMED, NULL, "unexpected argument \"%s\"", given.value);
    }
    if (error.code)
        options_refuse(usage, error.text);
}
