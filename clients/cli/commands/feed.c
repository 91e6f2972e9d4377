#include "clients/cli/base/rate_limit.h"
#include "clients/cli/input/samples.h"
#include "clients/cli/output/print.h"
#include "clients/cli/record/feeder.h"
#include "clients/cli/session/requests.h"

static bool run(struct connection *connection, const struct arguments *arguments,
                struct error *error)
{
    struct feed_job job = {.session = arguments->operands[0],
                           .paths = arguments->operands + 1,
                           .out = argument_text(arguments, "out"),
                           .new_run = argument_text(arguments, "new-run")};
    if (!feeder_run(connection, &job, error))
        return false;
    if (argument_text(arguments, "json"))
        return request_show_status(connection, job.session, error);
    if (!feeder_takes_output(&job))
        printf("Fed %s to %s.\n", phrase_counted((double)job.samples, "sample").text, job.session);
    return true;
}

const struct command feed_command = {
    .name = "feed",
    .operands = "NAME FILE...",
    .summary = "send samples from a file, a pipe or a serial device",
    .details = "Sends rows to a session, continuing its series. FILE is a table, a serial device, "
               "or - for standard input. A header or labels pick the session's columns by name; "
               "with neither, each row holds the stamp if there is one, the inputs, then the "
               "outputs. If the connection is lost, samples are sent again and count once. It "
               "returns when all are stored.",
    .example = "narxctl feed engine run.csv --out predictions.csv",
    .options = {rate_option, feeder_options, json_option, reading_options},
    .run = run,
};
