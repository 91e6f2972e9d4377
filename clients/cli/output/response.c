#include "clients/cli/output/response.h"

#include <math.h>

#include "clients/cli/output/print.h"
#include "clients/cli/output/status.h"

enum { STEADY_COLUMNS = 5 };

static const double USELESS = 0.001; // an input's share

void response_print_point(const msgpack_object *owner, int digits)
{
    msgpack_object_map point = entries_of(value_get(owner, "point"));
    for (size_t i = 0; i < point.size; i++)
        printf("%s%s = %s", i ? ", " : "At ", phrase_text(&point.ptr[i].key).text,
               phrase_number(value_number(&point.ptr[i].val), digits).text);
}

static void print_line(const msgpack_object_kv *input, const msgpack_object_kv *output)
{
    printf("%s to %s: %s\n", phrase_text(&input->key).text, phrase_text(&output->key).text,
           phrase_text(value_get(&input->val, "summary")).text);
}

void response_print_brief(const msgpack_object *response)
{
    msgpack_object_map outputs = entries_of(value_get(response, "outputs"));
    for (size_t o = 0; o < outputs.size; o++) {
        const msgpack_object_kv *output = &outputs.ptr[o];
        msgpack_object_map inputs = entries_of(value_get(&output->val, "inputs"));
        putchar('\n');
        if (value_is_text(value_get(&output->val, "basis"), "model"))
            puts("From the model alone, which noise may have biased:");
        if (!value_is_true(value_get(&output->val, "linear"))) {
            response_print_point(&output->val, 4);
            puts(":");
        }
        for (size_t i = 0; i < inputs.size; i++)
            print_line(&inputs.ptr[i], output);
    }
}

static void print_row(const char *label, const char *name, const msgpack_object *list, double scale,
                      int digits)
{
    printf("  %-10s%s", label, phrase_pad(name, 12).text);
    for (size_t k = 0; k < STEADY_COLUMNS; k++) {
        const msgpack_object *value =
            value_at(list, k * (value_count(list) - 1) / (STEADY_COLUMNS - 1));
        printf(" %10s", phrase_number(scale * value_number(value), digits).text);
    }
    putchar('\n');
}

static void print_input(const msgpack_object_kv *input, const msgpack_object_kv *output)
{
    const msgpack_object *steady = value_get(&input->val, "steady");
    bool useless = value_is_text(value_get(&input->val, "finding"), "no_effect") &&
                   number_in(&input->val, "share") < USELESS;
    putchar('\n');
    print_line(input, output);
    if (!isnan(number_in(&input->val, "share")))
        status_print_line("Share",
                          phrase_format("%s of the movement of %s%s",
                                        phrase_percent(number_in(&input->val, "share")).text,
                                        phrase_text(&output->key).text,
                                        useless ? ", so it is of no use here" : "")
                              .text);
    if (!steady || useless)
        return;
    print_row("At rest", phrase_text(&input->key).text, value_get(steady, "input"), 1, 4);
    print_row("", phrase_text(&output->key).text, value_get(steady, "output"), 1, 4);
    if (value_is_text(value_get(&output->val, "basis"), "samples"))
        print_row("", "+/-", value_get(steady, "sigma"), SIGMAS_95, 2);
}

static void print_output(const msgpack_object_kv *output)
{
    msgpack_object_map inputs = entries_of(value_get(&output->val, "inputs"));
    bool of_samples = value_is_text(value_get(&output->val, "basis"), "samples");
    response_print_point(&output->val, 4);
    if (of_samples)
        printf(", from %s.\n", phrase_counted(number_in(&output->val, "samples"), "sample").text);
    else
        puts(", from the model alone, with no uncertainties.");
    if (value_is_true(value_get(&output->val, "out_of_range")))
        puts("That point is outside the range that the model has learnt.");
    if (of_samples && !value_is_text(value_get(&output->val, "verdict"), "adequate"))
        printf("The verdict on %s is %s, so take care; narxctl status says why.\n",
               phrase_text(&output->key).text, status_verdict(&output->val, 0).text);
    for (size_t i = 0; i < inputs.size; i++)
        print_input(&inputs.ptr[i], output);
    if (!isnan(number_in(&output->val, "unexplained")))
        printf("\nNoise, loads and the model's errors make %s of the movement of %s.\n",
               phrase_percent(number_in(&output->val, "unexplained")).text,
               phrase_text(&output->key).text);
}

void response_print(const msgpack_object *response)
{
    msgpack_object_map outputs = entries_of(value_get(response, "outputs"));
    for (size_t i = 0; i < outputs.size; i++) {
        if (i)
            putchar('\n');
        print_output(&outputs.ptr[i]);
    }
}
