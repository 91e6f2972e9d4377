#include "clients/cli/output/response.h"
#include "clients/cli/session/target.h"

static bool show(const struct target_session *target, const struct arguments *arguments,
                 struct error *error)
{
    if (!target_begin_at(target, error))
        return false;
    if (argument_text(arguments, "model"))
        writer_text(&target->connection->request, "basis", "model");
    const msgpack_object *reply = connection_call(target->connection, "response", error);
    if (!reply || argument_text(arguments, "json"))
        return reply && print_json(reply, error);
    response_print(reply);
    return true;
}

static bool run(struct connection *connection, const struct arguments *arguments,
                struct error *error)
{
    return target_run(connection, arguments, show, error);
}

static const struct command_option options[] = {
    {"at", "NAME=VALUE",
     "a steady operating point, as in rack=4.5,load=20 (default: the inputs' means)"},
    {"model", NULL, "read the model as it is, and not as the samples held bear it out"},
    {0},
};

const struct command response_command = {
    .name = "response",
    .operands = "NAME",
    .summary = "show gains, time constants and dead times, and how sure they are",
    .details = "Shows what each input does to each output: its gain, time constants or resonances, "
               "dead time, share of the movement and steady curve. +/- is a 95% interval. --json "
               "adds step and frequency responses with bands. NAME is a session, or a saved model "
               "if it ends in .json, which needs no running daemon.",
    .example = "narxctl response engine --at rack=4.5",
    .options = {options, json_option},
    .run = run,
};
