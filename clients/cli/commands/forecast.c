#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "clients/cli/input/samples.h"
#include "clients/cli/output/csv.h"
#include "clients/cli/output/print.h"
#include "clients/cli/session/channel_values.h"
#include "clients/cli/session/connection.h"

enum { VALUE_WIDTH = 12, HELD_STEPS = 10 };

static bool write_held(struct writer *request, const struct arguments *arguments,
                       const char *const *names, size_t count, struct error *error)
{
    double values[CHANNEL_LIMIT];
    if (!channel_values_read(arguments, "hold", names, count, values, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (isnan(values[i]))
            return usage_error(error, "--hold needs a value for every input, and %s has none",
                               names[i]);
    writer_bin(request, "inputs", values, count * sizeof *values);
    return true;
}

static bool write_plan(struct writer *request, const char *key, const char *path,
                       const struct arguments *arguments, const char *const *names, size_t count,
                       struct error *error)
{
    msgpack_sbuffer rows = {0};
    bool read = samples_read_all(path, names, count, arguments, &rows, error);
    if (read)
        writer_bin(request, key, rows.data, rows.size);
    msgpack_sbuffer_destroy(&rows);
    return read;
}

static bool write_planned(struct writer *request, const struct arguments *arguments,
                          const char *const *names, size_t count, struct error *error)
{
    if (count == 0)
        return usage_error(error, "%s has no inputs, so it takes no FILE; give --steps",
                           arguments->operands[0]);
    if (arguments->operand_count == 2)
        return write_plan(request, "inputs", arguments->operands[1], arguments, names, count,
                          error);
    writer_list(request, "plans");
    for (const char **path = arguments->operands + 1; *path; path++)
        if (!write_plan(request, NULL, *path, arguments, names, count, error))
            return false;
    writer_end(request);
    return true;
}

static const msgpack_object *request_forecast(struct connection *connection,
                                              const struct arguments *arguments, size_t steps,
                                              struct error *error)
{
    const struct narx_session *session =
        connection_open_session(connection, arguments->operands[0], NULL, error);
    if (!session)
        return NULL;
    const struct narx_layout *layout = narx_layout(session);
    const char *const *names = layout->fields + layout->stamped;
    struct writer *request = connection_begin(connection, arguments->operands[0]);
    if (steps)
        writer_integer(request, "steps", (int64_t)steps);
    if (argument_text(arguments, "no-blend"))
        writer_flag(request, "blend", false);
    if (argument_text(arguments, "jacobian"))
        writer_flag(request, "jacobian", true);
    if ((arguments->operands[1] &&
         !write_planned(request, arguments, names, layout->inputs, error)) ||
        (argument_text(arguments, "hold") &&
         !write_held(request, arguments, names, MIN(layout->inputs, CHANNEL_LIMIT), error)))
        return NULL;
    return connection_call(connection, "forecast", error);
}

// One plan's share of the reply.
struct forecast {
    const msgpack_object *reply;
    msgpack_object_map outputs;
    size_t plan, steps;
    const char *path; // of the plan, if there are several
};

static const msgpack_object *of_plan(const struct forecast *forecast, const msgpack_object *value)
{
    return forecast->path ? value_at(value, forecast->plan) : value;
}

static double value_of(const struct forecast *forecast, const msgpack_object_kv *output,
                       const char *key, size_t step)
{
    return value_number(value_at(of_plan(forecast, value_get(&output->val, key)), step));
}

static void print_table(const struct forecast *forecast)
{
    const msgpack_object_kv *first = forecast->outputs.ptr, *end = first + forecast->outputs.size;
    struct phrase heading = {"Step"};
    for (const msgpack_object_kv *output = first; output < end; output++)
        heading = phrase_format("%s %s %*s", heading.text,
                                phrase_pad(phrase_text(&output->key).text, -VALUE_WIDTH).text,
                                VALUE_WIDTH, "95% within");
    if (forecast->path)
        printf("%s%s\n", forecast->plan ? "\n" : "",
               phrase_styled(STYLE_BOLD, forecast->path).text);
    puts(phrase_styled(STYLE_DIM, heading.text).text);
    for (size_t step = 0; step < forecast->steps; step++) {
        printf("%4zu", step + 1);
        for (const msgpack_object_kv *output = first; output < end; output++) {
            double within = SIGMAS_95 * value_of(forecast, output, "sigma", step);
            printf(" %*s %*s", MAX(VALUE_WIDTH, phrase_width(phrase_text(&output->key).text)),
                   phrase_number(value_of(forecast, output, "values", step), 6).text, VALUE_WIDTH,
                   phrase_format("+/- %s", phrase_number(within, 3).text).text);
        }
        putchar('\n');
    }
}

// Writes the step's slopes, or with `heading` their names.
static void write_slopes(struct csv *out, const struct forecast *forecast,
                         const msgpack_object_kv *output, size_t step, bool heading)
{
    msgpack_object_map inputs = entries_of(value_get(&output->val, "jacobian"));
    for (size_t i = 0; i < inputs.size; i++) {
        const msgpack_object *slopes = value_at(of_plan(forecast, &inputs.ptr[i].val), step);
        for (size_t row = 0; row < value_count(slopes); row++)
            if (heading)
                csv_text(out, phrase_format("%s_by_%s_%zu", phrase_text(&output->key).text,
                                            phrase_text(&inputs.ptr[i].key).text, row + 1)
                                  .text);
            else
                csv_number(out, value_number(value_at(slopes, row)));
    }
}

static void write_rows(struct csv *out, const struct forecast *forecast)
{
    const msgpack_object_kv *first = forecast->outputs.ptr, *end = first + forecast->outputs.size;
    if (forecast->plan == 0) {
        if (forecast->path)
            csv_word(out, "plan");
        csv_word(out, "seq");
        for (const msgpack_object_kv *output = first; output < end; output++) {
            csv_text(out, phrase_format("%s_pred", phrase_text(&output->key).text).text);
            csv_text(out, phrase_format("%s_sigma", phrase_text(&output->key).text).text);
            write_slopes(out, forecast, output, 0, true);
        }
        csv_end_row(out);
    }
    for (size_t step = 0; step < forecast->steps; step++) {
        if (forecast->path)
            csv_text(out, forecast->path);
        csv_number(out, number_in(forecast->reply, "seq") + (double)step);
        for (const msgpack_object_kv *output = first; output < end; output++) {
            csv_number(out, value_of(forecast, output, "values", step));
            csv_number(out, value_of(forecast, output, "sigma", step));
            write_slopes(out, forecast, output, step, false);
        }
        csv_end_row(out);
    }
}

static void print_cautions(const struct forecast *forecast)
{
    struct phrase plan =
        forecast->path ? phrase_format("%s: ", forecast->path) : (struct phrase){""};
    if (value_is_true(of_plan(forecast, value_get(forecast->reply, "unstable"))))
        print_note("%sthe model's free run is unstable here, so do not trust this forecast",
                   plan.text);
    if (value_is_true(of_plan(forecast, value_get(forecast->reply, "out_of_range"))))
        print_note("%sthese inputs leave the range that the model has learnt", plan.text);
}

static bool show(const msgpack_object *reply, const struct arguments *arguments,
                 struct error *error)
{
    const char *path = argument_text(arguments, "out"), *json = argument_text(arguments, "json");
    struct forecast forecast = {reply, entries_of(value_get(reply, "outputs"))};
    size_t plans = MAX(arguments->operand_count - 1, 1);
    struct csv out = {0};
    if (forecast.outputs.size == 0)
        return error_set(error, ERROR_IO, "the daemon's forecast has no outputs");
    if (path && !csv_open(&out, path, error))
        return false;
    for (; forecast.plan < plans; forecast.plan++) {
        forecast.path = plans > 1 ? arguments->operands[forecast.plan + 1] : NULL;
        forecast.steps =
            value_count(of_plan(&forecast, value_get(&forecast.outputs.ptr->val, "values")));
        if (path)
            write_rows(&out, &forecast);
        else if (!json)
            print_table(&forecast);
        if (!json)
            print_cautions(&forecast);
    }
    return csv_close(&out, error) && (!json || print_json(reply, error));
}

static bool run(struct connection *connection, const struct arguments *arguments,
                struct error *error)
{
    size_t steps = argument_text(arguments, "hold") ? HELD_STEPS : 0;
    if (arguments->operands[1] && argument_text(arguments, "hold"))
        return usage_error(error, "give the future inputs in a FILE or with --hold, not both");
    if (argument_text(arguments, "jacobian") && !argument_text(arguments, "out") &&
        !argument_text(arguments, "json"))
        return usage_error(error, "--jacobian needs --out or --json");
    if (!argument_count(arguments, "steps", 1, 1000000, &steps, error))
        return false;
    const msgpack_object *reply = request_forecast(connection, arguments, steps, error);
    return reply && show(reply, arguments, error);
}

static const struct command_option options[] = {
    {"steps", "N", "how far ahead (default: the rows of FILE, or 10)"},
    {"hold", "NAME=VALUE", "hold the inputs at these values, as in rack=6,load=20"},
    {"jacobian", NULL, "add the slope of each value by each row of each input"},
    {"no-blend", NULL, "run the exported model alone, with no interval"},
    {"out", "FILE", "write the forecast as CSV; - for standard output", OPTION_WRITES},
    {0},
};

const struct command forecast_command = {
    .name = "forecast",
    .operands = "NAME [FILE...]",
    .summary = "predict several steps ahead for given inputs",
    .details = "Runs the model on from the latest sample, and leaves the session as it is. FILE "
               "holds the future inputs, a row a step, and its last row is held. Several files are "
               "plans to compare. With neither FILE nor --hold, the inputs stay as they are.",
    .example = "narxctl forecast engine --hold rack=6 --steps 20",
    .options = {options, json_option, reading_options},
    .run = run,
};
