#include <math.h>

#include "clients/cli/output/response.h"
#include "clients/cli/session/target.h"

static void print_stability(const msgpack_object *reply)
{
    response_print_point(reply, 5);
    bool stable = value_is_true(value_get(reply, "stable"));
    printf(" the model is %s.\n",
           phrase_styled(stable ? STYLE_GOOD : STYLE_BAD, stable ? "stable" : "unstable").text);
    if (value_is_true(value_get(reply, "out_of_range")))
        puts("That point is outside the range that the model has learnt.");
}

static void print_gains(const msgpack_object_kv *output)
{
    msgpack_object_map gains = entries_of(value_get(&output->val, "gain"));
    if (value_is_true(value_get(&output->val, "integrates"))) {
        printf("  %s integrates, so it has no steady gain.\n", phrase_text(&output->key).text);
        return;
    }
    for (size_t i = 0; i < gains.size; i++)
        printf("  Gain from %s to %s: %s\n", phrase_text(&gains.ptr[i].key).text,
               phrase_text(&output->key).text,
               phrase_number(value_number(&gains.ptr[i].val), 4).text);
}

static void print_poles(const msgpack_object *reply)
{
    const msgpack_object *poles = value_get(reply, "poles");
    bool seconds = value_is_text(value_get(reply, "time_unit"), "s");
    if (value_count(poles))
        printf("\n%s\n",
               phrase_styled(STYLE_DIM,
                             phrase_format("  %-24s%10s%24s%19s", "Pole", "Magnitude",
                                           seconds ? "Time constant, s" : "Time constant, samples",
                                           seconds ? "Frequency, Hz" : "Cycles a sample")
                                 .text)
                   .text);
    for (size_t i = 0; i < value_count(poles); i++) {
        const msgpack_object *pole = value_at(poles, i);
        double real = number_in(pole, "real"), imaginary = number_in(pole, "imaginary");
        if (imaginary < 0)
            continue;
        printf("  %-24s%10.4f%24s%19s\n",
               imaginary > 0 ? phrase_format("% .4f +/- %.4fi", real, imaginary).text
                             : phrase_format("% .4f", real).text,
               number_in(pole, "magnitude"),
               phrase_number(number_in(pole, "time_constant"), 4).text,
               phrase_number(number_in(pole, "frequency"), 4).text);
    }
}

static void print_equation(const msgpack_object_kv *output)
{
    printf("\n  For small changes, %s(t) =\n", phrase_text(&output->key).text);
    msgpack_object_map channels = entries_of(value_get(&output->val, "coefficients"));
    for (size_t c = 0; c < channels.size; c++) {
        const msgpack_object *lags = value_get(&channels.ptr[c].val, "lags");
        for (size_t i = 0; i < value_count(lags); i++) {
            double lag = value_number(value_at(lags, i));
            double value = value_number(value_at(value_get(&channels.ptr[c].val, "values"), i));
            printf("    %c %-11s %s(t%s)\n", value < 0 ? '-' : '+',
                   phrase_number(fabs(value), 5).text, phrase_text(&channels.ptr[c].key).text,
                   lag > 0 ? phrase_format("-%g", lag).text : "");
        }
    }
}

static bool show(const struct target_session *target, const struct arguments *arguments,
                 struct error *error)
{
    if (!target_begin_at(target, error))
        return false;
    const msgpack_object *reply = connection_call(target->connection, "linearize", error);
    if (!reply || argument_text(arguments, "json"))
        return reply && print_json(reply, error);
    msgpack_object_map outputs = entries_of(value_get(reply, "outputs"));
    print_stability(reply);
    for (size_t i = 0; i < outputs.size; i++)
        print_gains(&outputs.ptr[i]);
    print_poles(reply);
    for (size_t i = 0; i < outputs.size; i++)
        print_equation(&outputs.ptr[i]);
    return true;
}

static bool run(struct connection *connection, const struct arguments *arguments,
                struct error *error)
{
    return target_run(connection, arguments, show, error);
}

static const struct command_option options[] = {
    {"at", "NAME=VALUE",
     "a steady operating point, as in rack=4.5,load=20; outputs left out come to rest (default: "
     "the present)"},
    {0},
};

const struct command linearize_command = {
    .name = "linearize",
    .operands = "NAME",
    .summary = "show local gains, poles and time constants",
    .details = "Shows how the model answers small changes around an operating point: its steady "
               "gains, poles, time constants and coefficients. Times are in seconds if the session "
               "has a period or a time. NAME may be a saved model, if it ends in .json.",
    .example = "narxctl linearize engine --at rack=4.5",
    .options = {options, json_option},
    .run = run,
};
