#include "clients/cli/input/overview.h"
#include "clients/cli/input/samples.h"
#include "clients/cli/output/response.h"
#include "clients/cli/record/feeder.h"
#include "clients/cli/session/requests.h"

static bool show(struct connection *connection, const char *session, struct error *error)
{
    const msgpack_object *response = NULL;
    if (!request_show_status(connection, session, error) ||
        (!argument_text(connection->arguments, "json") &&
         !request_response(connection, session, false, &response, error)))
        return false;
    response_print_brief(response);
    return true;
}

static bool identify(struct connection *connection, struct feed_job *job, struct error *error)
{
    return (settings_from_arguments(connection->arguments, job->settings, error) ||
            overview_offer(connection->arguments)) &&
           feeder_run(connection, job, error) &&
           (feeder_takes_output(job) || show(connection, job->session, error)) &&
           report_save(job->report, connection, job->session, job->paths[0], error);
}

static bool run(struct connection *connection, const struct arguments *arguments,
                struct error *error)
{
    const char *kept = argument_text(arguments, "keep");
    bool shared = argument_text(arguments, "connect");
    struct phrase name = {"identify"};
    if (!connection_check_keep(connection, error) ||
        (shared && !connection_name_temporary(connection, &name, error)))
        return false;
    struct settings settings = {0};
    struct report report = {0};
    struct feed_job job = {.session = kept ? kept : name.text,
                           .paths = arguments->operands,
                           .settings = &settings,
                           .out = argument_text(arguments, "out"),
                           .report = argument_text(arguments, "report") ? &report : NULL,
                           .new_run = argument_text(arguments, "new-run")};
    bool done = identify(connection, &job, error);
    settings_free(&settings);
    report_free(&report);
    if (shared && !kept && job.opened)
        return connection_delete_temporary(connection, job.session, done, error);
    return done;
}

static const struct command_option options[] = {
    {"keep", "NAME", "with --connect, leave the model there as this session"},
    {0},
};

const struct command identify_command = {
    .name = "identify",
    .operands = "FILE...",
    .summary = "learn a model from a record, and judge it",
    .details = "Learns a model in one pass over a record, predicting each row before it learns "
               "from it, and tells whether the model can be trusted. FILE is a table as a logger "
               "saved it, or - for standard input. No daemon needs to be running.",
    .example = "narxctl identify run.csv --inputs rack --outputs speed --out predictions.csv",
    .options = {settings_options, feeder_options, report_options, options, json_option,
                reading_options},
    .private_daemon = true,
    .run = run,
};
