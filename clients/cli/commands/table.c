#include "clients/cli/commands/table.h"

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
