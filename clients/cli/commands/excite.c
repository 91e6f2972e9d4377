#include <math.h>
#include <string.h>

#include "clients/cli/output/csv.h"
#include "clients/cli/session/channel_values.h"
#include "clients/cli/session/target.h"
#include "proto/base/number.h"
#include "proto/rpc/result.h"

// With no session, the channels are those that --range names.
static bool open_blank(struct target_session *target, struct connection *connection,
                       struct error *error)
{
    const struct arguments *arguments = connection->arguments;
    struct writer settings = {0};
    double period = 0;
    if (!argument_text(arguments, "range"))
        return usage_error(error, "give a session, or a range as in --range heater=20:80");
    if (!argument_number(arguments, "period", 0, 1e9, &period, error))
        return false;
    writer_map(&settings, NULL);
    writer_list(&settings, "inputs");
    for (struct channel_value entry = {0}; channel_values_next(arguments, "range", &entry);)
        writer_text(&settings, NULL, entry.name.text);
    writer_end(&settings);
    writer_texts(&settings, "outputs", (const char *[]){"unknown output"}, 1);
    writer_number(&settings, "period", period);
    writer_end(&settings);
    bool opened = target_open_temporary(target, connection, &settings, error);
    writer_free(&settings);
    return opened;
}

static bool parse_level(const char *start, const char *end, double *level)
{
    struct span text = span_trim(span_between(start, end));
    return number_parse(text.text, text.length, '.', level) && isfinite(*level);
}

static bool write_limits(const struct target_session *target, struct writer *request,
                         struct error *error)
{
    const struct arguments *arguments = target->connection->arguments;
    double low[CHANNEL_LIMIT], high[CHANNEL_LIMIT], rate[CHANNEL_LIMIT];
    for (size_t c = 0; c < target->count; c++)
        low[c] = high[c] = NAN;
    for (struct channel_value entry = {0}; channel_values_next(arguments, "range", &entry);) {
        const char *text = entry.value.text, *colon = memchr(text, ':', entry.value.length);
        size_t c = 0;
        if (!channel_find(entry.name.text, target->channels, target->count, &c, error))
            return false;
        if (!colon || !parse_level(text, colon, &low[c]) ||
            !parse_level(colon + 1, text + entry.value.length, &high[c]) || low[c] >= high[c])
            return usage_error(error,
                               "--range needs NAME=LOW:HIGH, as in heater=20:80, not \"%.*s\"",
                               (int)entry.whole.length, entry.whole.text);
    }
    if (!channel_values_read(arguments, "max-rate", target->channels, target->count, rate, error))
        return false;
    channel_values_write(request, "low", target->channels, target->count, low);
    channel_values_write(request, "high", target->channels, target->count, high);
    channel_values_write(request, "rate", target->channels, target->count, rate);
    return true;
}

static const msgpack_object *ask(const struct target_session *target, struct error *error)
{
    const struct arguments *arguments = target->connection->arguments;
    struct writer *request = connection_begin(target->connection, target->name.text);
    size_t samples = 0, seed = 1;
    double time = 0;
    if (!argument_count(arguments, "samples", 16, 1000000, &samples, error) ||
        !argument_count(arguments, "seed", 0, UINT32_MAX, &seed, error) ||
        !argument_number(arguments, "response-time", 0, 1e12, &time, error) ||
        !write_limits(target, request, error))
        return NULL;
    if (argument_text(arguments, "signal"))
        writer_text(request, "signal", argument_text(arguments, "signal"));
    if (samples)
        writer_integer(request, "samples", (int64_t)samples);
    writer_integer(request, "seed", (int64_t)seed);
    writer_number(request, "response_time", time);
    return connection_call(target->connection, "excite", error);
}

static bool write_table(const msgpack_object *reply, const char *path, struct error *error)
{
    msgpack_object_map channels = entries_of(value_get(reply, "channels"));
    double period = number_in(reply, "period");
    struct csv out;
    if (!csv_open(&out, path, error))
        return false;
    if (period > 0)
        csv_word(&out, "time");
    for (size_t c = 0; c < channels.size; c++) {
        bool set_point = value_is_true(value_get(&channels.ptr[c].val, "set_point"));
        csv_text(&out, phrase_format("%s%s", phrase_text(&channels.ptr[c].key).text,
                                     set_point ? "_set_point" : "")
                           .text);
    }
    csv_end_row(&out);
    for (size_t t = 0; (double)t < number_in(reply, "samples"); t++) {
        if (period > 0) // by the rate, since 3 / 10.0 is 0.3 and 3 * 0.1 is not
            csv_number(&out, period < 1 ? (double)t / (1 / period) : (double)t * period);
        for (size_t c = 0; c < channels.size; c++)
            csv_number(&out, value_number(value_at(value_get(&channels.ptr[c].val, "values"), t)));
        csv_end_row(&out);
    }
    return csv_close(&out, error);
}

static bool show(const msgpack_object *reply, const struct arguments *arguments,
                 struct error *error)
{
    const char *path = argument_text(arguments, "out");
    const msgpack_object *timing = value_get(reply, "timing");
    bool json = argument_text(arguments, "json");
    if (((path || !json) && !write_table(reply, path, error)) ||
        (json && !print_json(reply, error)))
        return false;
    print_note("%s of %s, for a response time of %s %s%s",
               phrase_counted(number_in(reply, "samples"), "sample").text,
               phrase_text(value_get(reply, "signal")).text,
               phrase_number(number_in(reply, "response_time"), 3).text,
               phrase_text(value_get(reply, "time_unit")).text,
               value_is_text(timing, "model")   ? ", which is the model's"
               : value_is_text(timing, "guess") ? ", which is a guess; see --response-time"
                                                : "");
    return true;
}

static bool run(struct connection *connection, const struct arguments *arguments,
                struct error *error)
{
    const char *name = arguments->operands[0];
    struct target_session target = {0};
    if (name && argument_text(arguments, "period"))
        return usage_error(error, "--period is for a signal with no session, which has its own");
    bool opened = name ? target_open(&target, connection, name, error)
                       : open_blank(&target, connection, error);
    const msgpack_object *reply = opened ? ask(&target, error) : NULL;
    return target_close(&target, reply && show(reply, arguments, error), error);
}

static const char *const signals[] = {"steps", "prbs", "multisine", NULL};

static const struct command_option options[] = {
    {"range", "NAME=LOW:HIGH",
     "the channels to move, and their levels; an output stands for its set point (default: each "
     "input, over the range learnt)"},
    {"max-rate", "NAME=VALUE",
     "the largest change in a second, or in a sample if the period is unknown"},
    {"signal", "KIND", "steps, prbs or multisine (default: steps)", .choices = signals},
    {"samples", "N", "how many (default: 60 response times, and at least 4000)"},
    {"response-time", "TIME", "the plant's dead time plus time constant (default: the model's)"},
    {"period", "SECONDS", "between samples, if there is no NAME"},
    {"seed", "N", "another gives another signal (default: 1)"},
    {0},
};

const struct command excite_command = {
    .name = "excite",
    .operands = "[NAME]",
    .summary = "write the next test signal",
    .details = "Writes a test signal as CSV, within limits of level and rate, and timed to suit "
               "the plant. It never drives a rig. NAME is a session, or a saved model if it ends "
               "in .json; for a first test, leave it out and give --range.",
    .example = "narxctl excite engine --range rack=3:7 --max-rate rack=0.5 --out signal.csv",
    .options = {options, out_option, json_option},
    .run = run,
};
