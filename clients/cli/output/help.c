#include "clients/cli/output/help.h"

#include <string.h>

#include "clients/cli/output/print.h"

enum { HELP_COLUMN = 24 };

static const char about[] =
    "narxctl learns a nonlinear model of a plant from a file or a live rig, and tells whether it "
    "can be trusted. It is the command-line client of narxd.";
static const char first_example[] =
    "narxctl simulate engine | narxctl identify - --inputs rack --outputs speed";

static struct phrase spell(const struct command_option *option)
{
    return phrase_format("--%s%s%s", option->name, option->value ? " " : "",
                         option->value ? option->value : "");
}

static void print_item(FILE *file, const char *term, const char *text, int column)
{
    print_wrapped(file, text, fprintf(file, "  %-*s ", column - 3, term), column);
}

static void print_options(FILE *file, const struct command_option *list)
{
    for (const struct command_option *option = list; option && option->name; option++)
        print_item(file, spell(option).text, option->help, HELP_COLUMN);
}

static void print_commands(const struct command_entry *commands, FILE *file)
{
    fputs("Usage: narxctl [--connect ADDRESS] COMMAND [ARGUMENT...]\n\n", file);
    print_wrapped(file, about, 0, 0);
    for (const struct command_entry *entry = commands; entry->command || entry->heading; entry++) {
        if (entry->heading)
            fprintf(file, "\n%s:\n", entry->heading);
        else
            print_item(file, entry->command->name, entry->command->summary, 15);
    }
    fputs("\nOptions of every command:\n", file);
    print_options(file, global_options);
    fprintf(file, "\nExample:\n  %s\n", first_example);
}

void help_print(const struct command_entry *commands, const struct command *command, FILE *file)
{
    if (!command) {
        print_commands(commands, file);
        return;
    }
    fprintf(file, "Usage: narxctl %s %s%s[OPTION...]\n\n", command->name, command->operands,
            *command->operands ? " " : "");
    print_wrapped(file, command->details, 0, 0);
    fputs("\nOptions:\n", file);
    for (size_t i = 0; i < COMMAND_OPTION_LISTS; i++)
        print_options(file, command->options[i]);
    print_options(file, global_options);
    fputs("\nExample:\n", file);
    for (const char *line = command->example; *line; line += *line == '\n')
        line += fprintf(file, "  %.*s\n", (int)strcspn(line, "\n"), line) - 3;
}

// Writes a request, then text that roff must take literally.
static void roff(const char *request, const char *text)
{
    printf("%s\\&", request);
    for (; *text; text++) {
        const char *escape = *text == '\\'   ? "\\e"
                             : *text == '-'  ? "\\-"
                             : *text == '\'' ? "\\(aq"
                             : *text == '\n' ? "\n\\&"
                                             : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void roff_item(const char *term, const char *text)
{
    roff(".TP\n.B ", term);
    roff("", text);
}

static void roff_command(const struct command *command)
{
    roff(".SS ", phrase_format("%s %s", command->name, command->operands).text);
    roff("", command->details);
    for (size_t i = 0; i < COMMAND_OPTION_LISTS; i++)
        for (const struct command_option *option = command->options[i]; option && option->name;
             option++)
            roff_item(spell(option).text, option->help);
    roff(".PP\nExample:\n.IP\n.EX\n", command->example);
    puts(".EE");
}

void help_print_man(const struct command_entry *commands)
{
    puts(".TH NARXCTL 1 \"\" \"narxd " NARX_VERSION "\"\n.nh\n.ad l\n.SH NAME\n"
         "narxctl \\- identify a plant from a file or a live rig\n.SH SYNOPSIS");
    roff(".B narxctl\n", "[--connect ADDRESS] COMMAND [ARGUMENT...]");
    roff(".SH DESCRIPTION\n", about);
    puts(".SH OPTIONS");
    for (const struct command_option *option = global_options; option && option->name; option++)
        roff_item(spell(option).text, option->help);
    puts(".SH COMMANDS");
    for (const struct command_entry *entry = commands; entry->command || entry->heading; entry++)
        if (entry->command)
            roff_command(entry->command);
    puts(".SH ENVIRONMENT");
    roff_item("NARX_ADDRESS", "the daemon to use in place of the local one");
    roff_item("NARX_TOKEN, NARX_TOKEN_FILE", "the token for TCP, or a file that holds it");
    roff_item("NO_COLOR", "turns colour off");
    roff(".SH EXIT STATUS\n",
         "0 on success, whatever the verdict; 1 on failure; 2 for a mistake on the command line.");
    puts(".SH SEE ALSO\n.BR narxd (8)");
}

static void bash_names(const struct command_option *list)
{
    for (const struct command_option *option = list; option && option->name; option++)
        printf(" --%s", option->name);
}

// A case for the word after each option that takes a value other than a file.
static void bash_values(const char *command, const struct command_option *list)
{
    for (const struct command_option *option = list; option && option->name; option++) {
        if (!option->value)
            continue;
        printf("    %s:--%s) ", command, option->name);
        fputs(option->kind == OPTION_PLAIN ? "compopt +o default 2>/dev/null; words='" : "words='",
              stdout);
        for (const char *const *choice = option->choices; choice && *choice; choice++)
            printf(" %s", *choice);
        puts("' ;;");
    }
}

void help_print_bash(const struct command_entry *commands)
{
    fputs("# shellcheck shell=bash\n_narxctl() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} command='' options='' words='' i\n    local "
          "commands='",
          stdout);
    for (const struct command_entry *entry = commands; entry->command || entry->heading; entry++)
        if (entry->command)
            printf(" %s", entry->command->name);
    puts(" '\n    for ((i = COMP_CWORD - 1; i > 0; i--)); do\n"
         "        [[ $commands == *\" ${COMP_WORDS[i]} \"* ]] && command=${COMP_WORDS[i]}\n"
         "    done\n    case $command in\n    '' | help) words=$commands ;;&");
    for (const struct command_entry *entry = commands; entry->command || entry->heading; entry++) {
        if (!entry->command)
            continue;
        printf("    %s) options='", entry->command->name);
        for (size_t i = 0; i < COMMAND_OPTION_LISTS; i++)
            bash_names(entry->command->options[i]);
        puts("' ;;");
    }
    fputs("    esac\n    [[ $word == -* ]] && words=\"$options", stdout);
    bash_names(global_options);
    puts("\"\n    case $command:${COMP_WORDS[COMP_CWORD - 1]} in");
    bash_values("*", global_options);
    for (const struct command_entry *entry = commands; entry->command || entry->heading; entry++)
        for (size_t i = 0; entry->command && i < COMMAND_OPTION_LISTS; i++)
            bash_values(entry->command->name, entry->command->options[i]);
    puts("    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\n"
         "complete -o default -F _narxctl narxctl");
}
