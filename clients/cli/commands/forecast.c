#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "clients/cli/client.h"
#include "clients/cli/csv.h"
#include "clients/cli/point.h"
#include "clients/cli/print.h"
#include "clients/cli/source.h"

enum { VALUE_WIDTH = 12 };

static bool write_held(struct writer *request, const struct arguments *arguments,
                       const char *const *names, size_t count, struct error *error)
{
    double values[CHANNEL_LIMIT];
    if (!point_from_arguments(arguments, "hold", names, count, values, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (isnan(values[i]))
            return usage_error(error, "--hold needs a value for every input, and %s has none",
                               names[i]);
    writer_bin(request, "inputs", values, count * sizeof *values);
    return true;
}

static bool write_planned(struct writer *request, const struct arguments *arguments,
                          const char *const *names, size_t count, struct error *error)
{
    if (count == 0)
        return usage_error(error, "%s has no inputs, so it takes no FILE; give --steps",
                           arguments->operands[0]);
    msgpack_sbuffer rows = {0};
    bool read = source_read_all(arguments->operands[1], names, count, arguments, &rows, error);
    if (read)
        writer_bin(request, "inputs", rows.data, rows.size);
    msgpack_sbuffer_destroy(&rows);
    return read;
}

static const msgpack_object *request_forecast(struct client *client,
                                              const struct arguments *arguments, size_t steps,
                                              struct error *error)
{
    const struct narx_session *session = client_open(client, arguments->operands[0], NULL, error);
    if (!session)
        return NULL;
    const struct narx_layout *layout = narx_layout(session);
    const char *const *names = layout->fields + layout->stamped;
    struct writer *request = client_begin(client, arguments->operands[0]);
    if (steps)
        writer_integer(request, "steps", (int64_t)steps);
    if ((arguments->operands[1] &&
         !write_planned(request, arguments, names, layout->inputs, error)) ||
        (argument_text(arguments, "hold") &&
         !write_held(request, arguments, names, MIN(layout->inputs, CHANNEL_LIMIT), error)))
        return NULL;
    return client_call(client, "forecast", error);
}

static double value_of(const msgpack_object_kv *output, const char *key, size_t step)
{
    return value_number(value_at(value_get(&output->val, key), step));
}

static void print_table(const msgpack_object_map *outputs, size_t steps)
{
    struct phrase heading = {"Step"};
    for (size_t i = 0; i < outputs->size; i++)
        heading =
            phrase_format("%s %s %*s", heading.text,
                          phrase_pad(phrase_text(&outputs->ptr[i].key).text, -VALUE_WIDTH).text,
                          VALUE_WIDTH, "95% within");
    puts(phrase_styled(STYLE_DIM, heading.text).text);
    for (size_t step = 0; step < steps; step++) {
        printf("%4zu", step + 1);
        for (const msgpack_object_kv *output = outputs->ptr; output < outputs->ptr + outputs->size;
             output++)
            printf(" %*s %*s", MAX(VALUE_WIDTH, phrase_width(phrase_text(&output->key).text)),
                   phrase_number(value_of(output, "values", step), 6).text, VALUE_WIDTH,
                   phrase_format("+/- %s",
                                 phrase_number(1.96 * value_of(output, "sigma", step), 3).text)
                       .text);
        putchar('\n');
    }
}

static bool write_table(const char *path, const msgpack_object_map *outputs, size_t steps,
                        double seq, struct error *error)
{
    struct csv out;
    if (!csv_open(&out, path, error))
        return false;
    csv_word(&out, "seq");
    for (size_t i = 0; i < outputs->size; i++) {
        csv_text(&out, phrase_format("%s_pred", phrase_text(&outputs->ptr[i].key).text).text);
        csv_text(&out, phrase_format("%s_sigma", phrase_text(&outputs->ptr[i].key).text).text);
    }
    csv_end_row(&out);
    for (size_t step = 0; step < steps; step++) {
        csv_number(&out, seq + (double)step);
        for (size_t i = 0; i < outputs->size; i++) {
            csv_number(&out, value_of(&outputs->ptr[i], "values", step));
            csv_number(&out, value_of(&outputs->ptr[i], "sigma", step));
        }
        csv_end_row(&out);
    }
    return csv_close(&out, error);
}

static bool run(struct client *client, const struct arguments *arguments, struct error *error)
{
    size_t steps = 0;
    if (arguments->operands[1] && argument_text(arguments, "hold"))
        return usage_error(error, "give the future inputs in a FILE or with --hold, not both");
    if (!argument_count(arguments, "steps", 1, 1000000, &steps, error))
        return false;
    const msgpack_object *reply = request_forecast(client, arguments, steps, error);
    if (!reply)
        return false;
    const msgpack_object *outputs = value_get(reply, "outputs");
    if (!value_is_type(outputs, MSGPACK_OBJECT_MAP) || outputs->via.map.size == 0)
        return error_set(error, ERROR_IO, "the daemon's forecast has no outputs");
    steps = value_count(value_get(&outputs->via.map.ptr->val, "values"));
    const char *path = argument_text(arguments, "out");
    if (path && !write_table(path, &outputs->via.map, steps, number_in(reply, "seq"), error))
        return false;
    if (argument_text(arguments, "json"))
        return print_json(reply, error);
    if (!path)
        print_table(&outputs->via.map, steps);
    if (value_is_true(value_get(reply, "unstable")))
        print_note("the model's free run is unstable here, so do not trust this forecast");
    if (value_is_true(value_get(reply, "out_of_range")))
        print_note("these inputs leave the range that the model has learnt");
    return true;
}

static const struct command_option options[] = {
    {"steps", "N", "how far ahead (default: the rows of FILE, or 10)"},
    {"hold", "NAME=VALUE", "hold the inputs at these values, as in rack=6,load=20"},
    {"out", "FILE", "write the forecast as CSV; - for standard output", OPTION_WRITES},
    {0},
};

const struct command forecast_command = {
    .name = "forecast",
    .operands = "NAME [FILE]",
    .summary = "predict several steps ahead for given inputs",
    .details = "Runs the model on from the latest sample, and leaves the session as it is. FILE "
               "holds the future inputs, a row a step, and its last row is held. With neither FILE "
               "nor --hold, the inputs stay as they are.",
    .example = "narxctl forecast engine --hold rack=6 --steps 20",
    .options = {options, json_option, source_options},
    .run = run,
};
