#include "clients/cli/base/command.h"

#include <string.h>

#include "proto/base/suggest.h"

const struct command_option global_options[] = {
    {"help", NULL, "show the help"}, // first, because -h stands for it
    {"connect", "ADDRESS", "the daemon's socket path or HOST:PORT", OPTION_READS},
    {"token-file", "FILE", "the token, for a daemon on another machine", OPTION_READS},
    {"version", NULL, "show the version"},
    {0},
};

const struct command_option json_option[] = {{"json", NULL, "print JSON, for programs"}, {0}};

const struct command_option out_option[] = {
    {"out", "FILE", "write here instead of standard output", OPTION_WRITES}, {0}};

const struct command *command_find(const struct command_entry *table, const char *name,
                                   struct error *error)
{
    struct suggestion suggestion = {name, strlen(name)};
    for (const struct command_entry *entry = table; entry->command || entry->heading; entry++) {
        if (entry->command && strcmp(entry->command->name, name) == 0)
            return entry->command;
        if (entry->command)
            suggest_offer(&suggestion, entry->command->name);
    }
    error_record(error, ERROR_MALFORMED, NULL, "there is no command \"%s\"; %s", name,
                 suggest_advice(&suggestion));
    return NULL;
}
