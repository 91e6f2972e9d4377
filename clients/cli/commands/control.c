// Commands that change a model at a known sample: freeze, resume, accept, reference, reset, set,
// rollback.
#include "clients/cli/output/print.h"
#include "clients/cli/session/connection.h"
#include "clients/cli/session/settings.h"

// Sends the request that is begun, under the command's name, and tells from which sample it holds.
static bool apply(struct connection *connection, const char *outcome, struct error *error)
{
    const struct arguments *arguments = connection->arguments;
    const msgpack_object *reply = connection_call(connection, arguments->command->name, error);
    if (!reply)
        return false;
    if (argument_text(arguments, "json"))
        return print_json(reply, error);
    printf("From sample %s on, %s %s.\n", phrase_count(number_in(reply, "seq")).text,
           arguments->operands[0], outcome);
    return true;
}

static bool run_freeze(struct connection *connection, const struct arguments *arguments,
                       struct error *error)
{
    connection_begin(connection, arguments->operands[0]);
    return apply(connection, "predicts but does not learn", error);
}

const struct command freeze_command = {
    .name = "freeze",
    .operands = "NAME",
    .summary = "stop learning, so that the model is a fault monitor",
    .details = "Stops learning. The model still predicts and is still tested, so a fault in the "
               "plant shows in its errors.",
    .example = "narxctl freeze engine",
    .options = {json_option},
    .run = run_freeze,
};

static bool run_resume(struct connection *connection, const struct arguments *arguments,
                       struct error *error)
{
    connection_begin(connection, arguments->operands[0]);
    return apply(connection, "learns again", error);
}

const struct command resume_command = {
    .name = "resume",
    .operands = "NAME",
    .summary = "learn again after a freeze",
    .details = "Lets a frozen model learn again.",
    .example = "narxctl resume engine",
    .options = {json_option},
    .run = run_resume,
};

static bool run_accept(struct connection *connection, const struct arguments *arguments,
                       struct error *error)
{
    connection_begin(connection, arguments->operands[0]);
    return apply(connection, "is taken to be healthy as it now is", error);
}

const struct command accept_command = {
    .name = "accept",
    .operands = "NAME",
    .summary = "end the alarms, and take the plant as it now is",
    .details = "Ends the session's alarms. The plant as it now is becomes the healthy reference, "
               "as soon as its model is proven. Use it after a repair or a change made on purpose.",
    .example = "narxctl accept engine",
    .options = {json_option},
    .run = run_accept,
};

static bool run_reference(struct connection *connection, const struct arguments *arguments,
                          struct error *error)
{
    bool drop = argument_text(arguments, "drop");
    writer_flag(connection_begin(connection, arguments->operands[0]), "keep", !drop);
    return apply(connection, drop ? "runs no reference" : "runs a frozen copy beside its model",
                 error);
}

static const struct command_option reference_options[] = {
    {"drop", NULL, "drop it, and stop monitoring"}, {0}};

const struct command reference_command = {
    .name = "reference",
    .operands = "NAME",
    .summary = "keep the present model as the healthy reference",
    .details = "Takes a frozen copy of the model at once, and raises an alarm when the plant "
               "leaves it. Without this, a session takes its own once its model is proven.",
    .example = "narxctl reference engine",
    .options = {reference_options, json_option},
    .run = run_reference,
};

static bool run_reset(struct connection *connection, const struct arguments *arguments,
                      struct error *error)
{
    bool all = argument_text(arguments, "all");
    writer_text(connection_begin(connection, arguments->operands[0]), "what",
                all ? "all" : "covariance");
    return apply(connection, all ? "learns from nothing" : "has a fresh covariance", error);
}

static const struct command_option reset_options[] = {{"all", NULL, "forget the weights too"}, {0}};

const struct command reset_command = {
    .name = "reset",
    .operands = "NAME",
    .summary = "reset the covariance, or all that was learnt",
    .details = "Resets the covariance: the weights stay, and move freely again. Use it after "
               "changing the plant on purpose.",
    .example = "narxctl reset engine",
    .options = {reset_options, json_option},
    .run = run_reset,
};

static bool run_set(struct connection *connection, const struct arguments *arguments,
                    struct error *error)
{
    struct settings settings = {0};
    bool read = settings_assign_all(&settings, arguments->operands + 1, error);
    writer_value(connection_begin(connection, arguments->operands[0]), "settings", &settings.map);
    settings_free(&settings);
    return read && apply(connection, "has the new settings", error);
}

const struct command set_command = {
    .name = "set",
    .operands = "NAME KEY=YAML...",
    .summary = "change settings while the session runs",
    .details = "Changes live settings, all at the same sample. If one is refused, none changes.",
    .example = "narxctl set engine learner.forgetting=0.995 validation.window=500",
    .options = {json_option},
    .run = run_set,
};

static bool run_rollback(struct connection *connection, const struct arguments *arguments,
                         struct error *error)
{
    struct writer *request = connection_begin(connection, arguments->operands[0]);
    writer_text(request, "name", arguments->operands[1]);
    writer_flag(request, "keep_lags", argument_text(arguments, "keep-lags"));
    return apply(connection,
                 phrase_format("is as it was at checkpoint %s", arguments->operands[1]).text,
                 error);
}

static const struct command_option rollback_options[] = {
    {"keep-lags", NULL, "the next samples follow on from the checkpoint's"},
    {0},
};

const struct command rollback_command = {
    .name = "rollback",
    .operands = "NAME CHECKPOINT",
    .summary = "take the model back to a checkpoint",
    .details = "Takes the model back to a checkpoint. Sample numbers go on rising, the lags fill "
               "again, and a frozen session stays frozen.",
    .example = "narxctl checkpoint engine healthy\nnarxctl rollback engine healthy",
    .options = {rollback_options, json_option},
    .run = run_rollback,
};
