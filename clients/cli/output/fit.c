#include "clients/cli/output/fit.h"

#include <math.h>
#include <stdlib.h>

#include "clients/cli/base/model_document.h"
#include "clients/cli/output/status.h"

static struct phrase describe_size(const msgpack_object *model)
{
    const msgpack_object *family = value_get(model, "family"), *hidden = value_get(model, "hidden");
    size_t terms = value_count(value_get(model, "terms"));
    double nodes = 0;
    if (value_is_text(family, "polynomial") && terms)
        return phrase_format("%s and ", phrase_counted((double)terms, "term").text);
    if (value_is_text(family, "polynomial") || value_is_text(family, "linear"))
        return (struct phrase){""};
    for (size_t i = 0; i < value_count(hidden); i++)
        nodes += value_number(value_at(hidden, i));
    return phrase_format(
        "%s and ",
        phrase_counted(nodes, value_is_text(family, "neuro-fuzzy") ? "rule" : "node").text);
}

// An equation may be longer than any phrase, and its names hold no control character.
static void print_equation(const msgpack_object *equation)
{
    char *text = NULL;
    if (asprintf(&text, "%.*s", VALUE_TEXT(equation)) >= 0)
        status_print_line("Equation", text);
    free(text);
}

static void print_part(const msgpack_object *document, size_t index)
{
    const msgpack_object *part = model_part(document, index), *model = value_get(part, "model");
    struct phrase output = {""};
    if (part != document)
        output = phrase_format("for %s, ",
                               phrase_text(value_at(value_get(document, "outputs"), index)).text);
    status_print_line(
        "Model",
        phrase_format(
            "%s%s with %s%s%s", output.text, phrase_text(value_get(model, "family")).text,
            describe_size(model).text,
            phrase_counted((double)value_count(value_get(model, "weights")), "parameter").text,
            value_get(part, "observer") ? ", and an observer" : "")
            .text);
    status_print_lags(value_get(part, "lags"));
}

const char *fit_caution(const msgpack_object *result)
{
    return value_is_true(value_get(result, "stable"))
               ? ""
               : "its free run on this record is unstable, so use it only to predict a few steps "
                 "ahead";
}

void fit_print_choice(const msgpack_object *result)
{
    const msgpack_object *document = value_get(result, "model");
    const msgpack_object *equations = value_get(result, "equations");
    bool one_step = value_is_text(value_get(result, "objective"), "one-step");
    printf("Fitted %s for %s in %.1f s.\n", phrase_counted(number_in(result, "rows"), "row").text,
           one_step ? "one-step prediction" : "simulation", number_in(result, "seconds"));
    for (size_t p = 0; p < model_part_count(document); p++)
        print_part(document, p);
    status_print_line(
        "Work",
        phrase_format("%s, %s and %s by %s",
                      phrase_counted(fmax(1, number_in(result, "structures")), "structure").text,
                      phrase_counted(number_in(result, "starts"), "start").text,
                      phrase_counted(number_in(result, "iterations"), "iteration").text,
                      phrase_text(value_get(result, "method")).text)
            .text);
    for (size_t i = 0; equations && i < equations->via.map.size; i++)
        print_equation(&equations->via.map.ptr[i].val);
    status_print_line("Caution", fit_caution(result));
}

static void print_row(const char *label, const msgpack_object *output)
{
    printf("  %-16s", label);
    status_print_errors(value_get(output, "simulation"), 12);
    status_print_errors(value_get(output, "one_step"), 14);
    putchar('\n');
}

void fit_print_errors(const msgpack_object *result, const msgpack_object *test)
{
    const msgpack_object *outputs = value_get(result, "outputs");
    bool one_step = value_is_text(value_get(result, "objective"), "one-step");
    for (size_t i = 0; outputs && i < outputs->via.map.size; i++) {
        const msgpack_object_kv *output = &outputs->via.map.ptr[i];
        struct phrase name = phrase_text(&output->key);
        double held_out = number_in(&output->val, "held_out_rmse");
        printf(
            "\n%s%s\n%s\n", phrase_styled(STYLE_BOLD, phrase_pad(name.text, 18).text).text,
            phrase_styled(STYLE_DIM, phrase_format("%21s%23s", "Free run", "One step ahead").text)
                .text,
            phrase_styled(STYLE_DIM,
                          phrase_format("%30s%9s%14s%9s", "RMSE", "Fit", "RMSE", "Fit").text)
                .text);
        print_row("Fitted rows", &output->val);
        if (!isnan(held_out))
            printf("  %-16s%*s\n", "Held-out rows", one_step ? 35 : 12,
                   phrase_number(held_out, 4).text);
        if (test)
            print_row("Test record", value_get(value_get(test, "outputs"), name.text));
    }
}
