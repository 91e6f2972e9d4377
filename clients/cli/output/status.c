#include "clients/cli/output/status.h"

#include <math.h>
#include <string.h>

enum { LABEL_WIDTH = 10 };

struct phrase status_verdict(const msgpack_object *owner, int width)
{
    const msgpack_object *verdict = value_get(owner, "verdict");
    enum style style = value_is_text(verdict, "adequate")     ? STYLE_GOOD
                       : value_is_text(verdict, "inadequate") ? STYLE_BAD
                                                              : STYLE_UNSURE;
    return phrase_styled(style, phrase_pad(phrase_text(verdict).text, width).text);
}

void status_print_line(const char *label, const char *text)
{
    if (*text)
        print_wrapped(stdout, text, printf("  %-*s", LABEL_WIDTH, label), LABEL_WIDTH + 2);
}

static void append(struct phrase *list, const char *separator, const char *text)
{
    *list = phrase_format("%s%s%s", list->text, *list->text ? separator : "", text);
}

static void print_verdict(const msgpack_object *name, const msgpack_object *output)
{
    const msgpack_object *verdict = value_get(output, "verdict"),
                         *advice = value_get(output, "advice");
    const char *meaning = "the samples do not prove its response yet";
    if (value_is_text(verdict, "adequate"))
        meaning = "it has the plant's response, as far as the samples reach";
    else if (value_is_text(verdict, "inadequate"))
        meaning = "its errors follow a pattern that is large enough to matter";
    printf("The model of %s is %s: %s.\n", phrase_styled(STYLE_BOLD, phrase_text(name).text).text,
           status_verdict(output, 0).text, meaning);
    for (size_t i = 0; i < value_count(advice); i++)
        status_print_line(i ? "" : "Advice", phrase_text(value_at(advice, i)).text);
}

void status_print_errors(const msgpack_object *errors, int width)
{
    printf("%*s%9s", width, phrase_number(number_in(errors, "rmse"), 4).text,
           phrase_percent(number_in(errors, "fit")).text);
}

static void print_fit_row(const char *label, const msgpack_object *now, const msgpack_object *ahead)
{
    if (!now)
        return;
    printf("  %-16s", label);
    status_print_errors(now, 12);
    if (ahead)
        status_print_errors(ahead, 14);
    putchar('\n');
}

static void print_fit(const msgpack_object *output)
{
    if (isnan(number_in(output, "rmse")))
        return;
    const msgpack_object *ahead = value_get(output, "ahead");
    ahead = isnan(number_in(ahead, "rmse")) ? NULL : ahead;
    struct phrase unit = phrase_text(value_get(output, "unit"));
    struct phrase error = phrase_format("RMSE%s%s", *unit.text ? ", " : "", unit.text);
    struct phrase top = phrase_format(
        "  %-22s%15s",
        phrase_format("Last %s", phrase_counted(number_in(output, "window"), "sample").text).text,
        "One step ahead");
    struct phrase heads = phrase_format("  %s%9s", phrase_pad(error.text, -28).text, "Fit");
    if (ahead) {
        append(
            &top, "",
            phrase_pad(phrase_format("%g steps ahead", number_in(ahead, "steps")).text, -23).text);
        append(&heads, "", phrase_format(" %s%9s", phrase_pad(error.text, -13).text, "Fit").text);
    }
    printf("\n%s\n%s\n", phrase_styled(STYLE_DIM, top.text).text,
           phrase_styled(STYLE_DIM, heads.text).text);
    print_fit_row("This model", output, ahead);
    print_fit_row("A linear model", value_get(output, "linear"), value_get(ahead, "linear"));
    print_fit_row("The last value", value_get(output, "last_value"),
                  value_get(ahead, "last_value"));
    putchar('\n');
}

static void print_tests(const msgpack_object *output)
{
    const msgpack_object *tests = value_get(output, "tests");
    struct phrase failed = {""};
    size_t passed = 0, applicable = 0;
    for (size_t i = 0; i < value_count(tests); i++) {
        const msgpack_object *test = value_at(tests, i);
        if (!value_is_true(value_get(test, "applicable")))
            continue;
        applicable++;
        struct phrase input = phrase_text(value_get(test, "input"));
        if (value_is_true(value_get(test, "passed")))
            passed++;
        else
            append(&failed, ", ",
                   phrase_format("%s%s%s", phrase_text(value_get(test, "test")).text,
                                 *input.text ? " of " : "", input.text)
                       .text);
    }
    if (applicable)
        status_print_line("Tests", phrase_format("%zu of %zu pass%s%s", passed, applicable,
                                                 *failed.text ? "; failing: " : "", failed.text)
                                       .text);
}

static void print_response(const msgpack_object *output, double period)
{
    const msgpack_object *forecasts = value_get(output, "forecasts");
    struct phrase unit = phrase_text(value_get(output, "unit"));
    double samples = number_in(output, "response_time");
    if (samples > 0)
        status_print_line(
            "Response",
            phrase_format(
                "takes about %s%s", phrase_counted(samples, "sample").text,
                period > 0
                    ? phrase_format(", or %s s", phrase_number(samples * period, 3).text).text
                    : "")
                .text);
    if (number_in(forecasts, "rmse") >= 0)
        status_print_line("Forecasts",
                          phrase_format("made %s ahead have had RMSE %s%s%s, a fit of %s",
                                        phrase_counted(number_in(forecasts, "steps"), "step").text,
                                        phrase_number(number_in(forecasts, "rmse"), 4).text,
                                        *unit.text ? " " : "", unit.text,
                                        phrase_percent(number_in(forecasts, "fit")).text)
                              .text);
}

static void print_output(const msgpack_object *name, const msgpack_object *output, double period)
{
    struct phrase unit = phrase_text(value_get(output, "unit"));
    const msgpack_object *reference = value_get(output, "reference");
    print_verdict(name, output);
    print_fit(output);
    print_response(output, period);
    if (number_in(output, "sigma") > 0)
        status_print_line(
            "Interval",
            phrase_format("95%% of the next errors should lie within +/- %s %s",
                          phrase_number(SIGMAS_95 * number_in(output, "sigma"), 3).text, unit.text)
                .text);
    print_tests(output);
    if (value_is_type(reference, MSGPACK_OBJECT_MAP))
        status_print_line(
            "Reference",
            phrase_format(
                "the healthy model from sample %s has RMSE %s, %s times this model's, and bias %s",
                phrase_count(number_in(reference, "since")).text,
                phrase_number(number_in(reference, "rmse"), 4).text,
                phrase_number(number_in(reference, "drift"), 3).text,
                phrase_number(number_in(reference, "bias"), 3).text)
                .text);
    putchar('\n');
}

// Adds "rack 1..3" for each channel of `counts`. `firsts` gives each one's first lag, if not 1.
static void list_lags(struct phrase *list, const msgpack_object *counts,
                      const msgpack_object *firsts, const char *prefix)
{
    for (size_t i = 0; i < entries_of(counts).size; i++) {
        struct phrase name = phrase_text(&counts->via.map.ptr[i].key);
        double count = value_number(&counts->via.map.ptr[i].val),
               first = firsts ? number_in(firsts, name.text) : 1;
        if (count >= 1)
            append(list, ", ",
                   phrase_format("%s%s %g%s", prefix, name.text, first,
                                 count > 1 ? phrase_format("..%g", first + count - 1).text : "")
                       .text);
    }
}

void status_print_lags(const msgpack_object *lags)
{
    struct phrase list = {""};
    list_lags(&list, value_get(lags, "na"), NULL, "");
    list_lags(&list, value_get(lags, "nb"), value_get(lags, "nk"), "");
    list_lags(&list, value_get(lags, "nc"), NULL, "errors of ");
    status_print_line("Lags", list.text);
}

static void print_model(const msgpack_object *status)
{
    const msgpack_object *lags = value_get(status, "lags"),
                         *settings = value_get(status, "settings");
    status_print_line(
        "Model",
        phrase_format(
            "%s with %s, learnt by %s",
            phrase_text(
                value_get(value_get(status, "family") ? status : value_get(settings, "model"),
                          "family"))
                .text,
            phrase_counted(number_in(status, "parameters"), "parameter").text,
            phrase_text(value_get(value_get(settings, "learner"), "method")).text)
            .text);
    status_print_lags(lags);
}

static void print_ranges(const msgpack_object *inputs)
{
    struct phrase list = {""};
    for (size_t i = 0; i < entries_of(inputs).size; i++) {
        const msgpack_object *input = &inputs->via.map.ptr[i].val;
        struct phrase unit = phrase_text(value_get(input, "unit"));
        if (!isnan(number_in(input, "low")))
            append(&list, ", ",
                   phrase_format("%s from %s to %s%s%s",
                                 phrase_text(&inputs->via.map.ptr[i].key).text,
                                 phrase_number(number_in(input, "low"), 4).text,
                                 phrase_number(number_in(input, "high"), 4).text,
                                 *unit.text ? " " : "", unit.text)
                       .text);
    }
    status_print_line("Range", list.text);
}

static void print_counts(const msgpack_object *counts)
{
    struct phrase list = {""};
    for (size_t i = 0; i < entries_of(counts).size; i++) {
        const msgpack_object_kv *count = &counts->via.map.ptr[i];
        if (value_number(&count->val) > 0)
            append(&list, "; ",
                   phrase_format("%s %s", phrase_words(&count->key).text,
                                 phrase_count(value_number(&count->val)).text)
                       .text);
    }
    status_print_line("Counts", list.text);
}

static void print_alarms(const msgpack_object *alarms)
{
    for (size_t i = 0; i < value_count(alarms); i++) {
        printf("%s  ", phrase_styled(STYLE_BAD, "ALARM").text);
        print_wrapped(stdout, phrase_text(value_get(value_at(alarms, i), "text")).text, 7, 7);
    }
    if (value_count(alarms))
        putchar('\n');
}

void status_print(const msgpack_object *status)
{
    const msgpack_object *outputs = value_get(status, "outputs");
    print_alarms(value_get(status, "alarms"));
    for (size_t i = 0; i < entries_of(outputs).size; i++)
        print_output(&outputs->via.map.ptr[i].key, &outputs->via.map.ptr[i].val,
                     number_in(status, "period"));
    struct phrase line = phrase_counted(number_in(status, "samples"), "sample");
    append(&line, ", ", phrase_words(value_get(status, "state")).text);
    if (value_is_true(value_get(status, "silent")))
        append(
            &line, ", ",
            phrase_format("silent for %s s", phrase_count(number_in(status, "idle_s")).text).text);
    else if (value_is_true(value_get(status, "writer")) && number_in(status, "rate") > 0)
        append(&line, ", ",
               phrase_format("%s a second", phrase_number(number_in(status, "rate"), 3).text).text);
    printf("%s.\n", line.text);
    print_model(status);
    print_ranges(value_get(status, "inputs"));
    print_counts(value_get(status, "counts"));
}
