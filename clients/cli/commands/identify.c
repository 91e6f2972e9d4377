#include "clients/cli/input/overview.h"
#include "clients/cli/input/samples.h"
#include "clients/cli/output/response.h"
#include "clients/cli/record/feeder.h"
#include "clients/cli/session/requests.h"
#include "proto/rpc/token.h"

static bool show(struct client *client, const char *session, struct error *error)
{
    const msgpack_object *response = NULL;
    if (!summary_show(client, session, error) ||
        (!argument_text(client->arguments, "json") &&
         !effects_fetch(client, session, false, &response, error)))
        return false;
    effects_print_brief(response);
    return true;
}

static bool identify(struct client *client, struct feed *feed, struct error *error)
{
    return (spec_from_arguments(client->arguments, feed->spec, error) ||
            overview_offer(client->arguments)) &&
           feeder_run(client, feed, error) &&
           (feeder_takes_output(feed) || show(client, feed->session, error)) &&
           report_save(feed->report, client, feed->session, feed->paths[0], error);
}

static bool run(struct client *client, const struct arguments *arguments, struct error *error)
{
    const char *kept = argument_text(arguments, "keep");
    bool shared = argument_text(arguments, "connect");
    char unique[TOKEN_MADE_SIZE];
    if (kept && !shared)
        return usage_error(error, "--keep needs --connect, since a private daemon keeps nothing");
    if (shared && !token_make(unique, error))
        return false;
    struct phrase name =
        shared ? phrase_format("identify-%.12s", unique) : (struct phrase){"identify"};
    struct spec spec = {0};
    struct report report = {0};
    struct feed feed = {.session = kept ? kept : name.text,
                        .paths = arguments->operands,
                        .spec = &spec,
                        .out = argument_text(arguments, "out"),
                        .report = argument_text(arguments, "report") ? &report : NULL,
                        .new_run = argument_text(arguments, "new-run")};
    bool done = identify(client, &feed, error);
    spec_free(&spec);
    report_free(&report);
    struct error ignored;
    if (shared && !kept && feed.opened && narx_descriptor(client->narx) >= 0)
        return client_ask(client, "delete", feed.session, done ? error : &ignored) && done;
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
    .options = {spec_options, feeder_options, report_options, options, json_option, source_options},
    .private_daemon = true,
    .run = run,
};
