#include <math.h>

#include "clients/cli/output/fit.h"
#include "clients/cli/session/requests.h"

static void print_refit(const char *name, const msgpack_object *result)
{
    double ratio = number_in(result, "ratio");
    fit_print_choice(result);
    if (isnan(ratio))
        printf("%s keeps its model: there were too few unseen samples to compare.\n", name);
    else
        printf("%s %s: on unseen samples the refit's error was %.3g times the old model's.\n", name,
               value_is_true(value_get(result, "adopted")) ? "now uses the refit"
                                                           : "keeps its model",
               ratio);
}

static bool run(struct connection *connection, const struct arguments *arguments,
                struct error *error)
{
    const char *name = arguments->operands[0];
    bool cancel = argument_text(arguments, "cancel"), undo = argument_text(arguments, "undo");
    if (cancel && undo)
        return usage_error(error, "give --cancel or --undo, not both");
    const msgpack_object *reply =
        cancel || undo ? connection_ask(connection, cancel ? "fit_cancel" : "fit_undo", name, error)
                       : request_fit(connection, name, true, error);
    if (!reply || argument_text(arguments, "json"))
        return reply && print_json(reply, error);
    if (cancel && value_is_true(value_get(reply, "cancelled")))
        printf("Cancelled the fit of %s.\n", name);
    else if (cancel)
        printf("%s is not being fitted.\n", name);
    else if (undo)
        printf("%s has its earlier model again from sample %s.\n", name,
               phrase_count(number_in(reply, "seq")).text);
    else
        print_refit(name, reply);
    return true;
}

static const struct command_option options[] = {
    {"cancel", NULL, "stop the fit that is under way"},
    {"undo", NULL, "put back the model that the last refit replaced"},
    {0},
};

const struct command refit_command = {
    .name = "refit",
    .operands = "NAME",
    .summary = "fit a live session's history, and adopt a better model",
    .details = "Fits the session's recent samples while it goes on predicting. The result replaces "
               "its model only if it does better on the newest samples, which it has not seen. The "
               "setting fit.every does this on a schedule.",
    .example = "narxctl set engine fit.effort=0.02\nnarxctl refit engine",
    .options = {options, json_option},
    .run = run,
};
