// The table of commands.
#include <string.h>

#include "clients/cli/command.h"
#include "proto/base/suggest.h"

// clang-format off
#define COMMANDS(GROUP, COMMAND) \
    GROUP("Work on a file") \
    COMMAND(columns) \
    COMMAND(identify) \
    COMMAND(fit) \
    COMMAND(simulate) \
    GROUP("Work with a running narxd") \
    COMMAND(open) \
    COMMAND(feed) \
    COMMAND(watch) \
    COMMAND(dashboard) \
    COMMAND(status) \
    COMMAND(events) \
    COMMAND(delete) \
    COMMAND(cluster) \
    GROUP("Use and steer a session's model") \
    COMMAND(forecast) \
    COMMAND(response) \
    COMMAND(linearize) \
    COMMAND(excite) \
    COMMAND(refit) \
    COMMAND(freeze) \
    COMMAND(resume) \
    COMMAND(accept) \
    COMMAND(reference) \
    COMMAND(reset) \
    COMMAND(set) \
    GROUP("Keep and move sessions") \
    COMMAND(checkpoint) \
    COMMAND(rollback) \
    COMMAND(export) \
    COMMAND(import) \
    COMMAND(results) \
    COMMAND(journal) \
    COMMAND(backup) \
    GROUP("Learn more") \
    COMMAND(help)
// clang-format on

#define SKIP(heading)
#define DECLARE(name) extern const struct command name##_command;
#define HEADING(heading) {NULL, heading},
#define ENTRY(name) {&name##_command},

COMMANDS(SKIP, DECLARE)
const struct command_entry command_table[] = {COMMANDS(HEADING, ENTRY){0}};

const struct command_option global_options[] = {
    {"help", NULL, "show the help"}, // first, because -h stands for it
    {"connect", "ADDRESS", "the daemon's socket path or HOST:PORT", OPTION_READS},
    {"token-file", "FILE", "the token, for a daemon on another machine", OPTION_READS},
    {"version", NULL, "show the version"},
    {0},
};

const struct command_option json_option[] = {{"json", NULL, "print JSON, for programs"}, {0}};

const struct command *command_find(const char *name, struct error *error)
{
    struct suggestion suggestion = {name, strlen(name)};
    for (const struct command_entry *entry = command_table; entry->command || entry->heading;
         entry++) {
        if (entry->command && strcmp(entry->command->name, name) == 0)
            return entry->command;
        if (entry->command)
            suggest_offer(&suggestion, entry->command->name);
    }
    error_record(error, ERROR_MALFORMED, NULL, "there is no command \"%s\"; %s", name,
                 suggest_advice(&suggestion));
    return NULL;
}
