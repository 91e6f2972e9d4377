#include "clients/cli/input/overview.h"
#include "clients/cli/input/samples.h"

static bool run(struct connection *connection, const struct arguments *arguments,
                struct error *error)
{
    (void)connection;
    return overview_show(arguments, error);
}

const struct command columns_command = {
    .name = "columns",
    .operands = "FILE",
    .summary = "show what a file holds, and a command to start from",
    .details = "Reads a record as identify would. It shows each sheet's columns or tags with their "
               "units and ranges, the number of rows, and the time with its period and gaps.",
    .example = "narxctl columns run.csv",
    .options = {json_option, reading_options},
    .run = run,
};
