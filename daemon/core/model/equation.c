// The scaling is multiplied out, except for its centres: a regressor far from zero stays as
// (u(t-1) - 1500), which needs fewer terms and fewer digits.
#include "daemon/core/model/equation.h"

#include <string.h>

#include "daemon/core/model/document.h"
#include "daemon/core/model/polynomial.h"

enum { TERM_LIMIT = 256 };

// Terms in rising order.
struct sum {
    size_t count;
    bool overflowed;
    struct term terms[TERM_LIMIT];
    double weights[TERM_LIMIT];
};

static int compare(const struct term *a, const struct term *b)
{
    if (a->degree != b->degree)
        return a->degree - b->degree;
    for (size_t i = 0; i < a->degree; i++)
        if (a->factors[i] != b->factors[i])
            return a->factors[i] - b->factors[i];
    return 0;
}

static void add(struct sum *sum, const struct term *term, double weight)
{
    size_t at = 0;
    for (size_t end = sum->count; at < end;)
        if (compare(&sum->terms[(at + end) / 2], term) < 0)
            at = (at + end) / 2 + 1;
        else
            end = (at + end) / 2;
    if (at < sum->count && compare(&sum->terms[at], term) == 0) {
        sum->weights[at] += weight;
    } else if (sum->count == TERM_LIMIT) {
        sum->overflowed = true;
    } else {
        size_t later = sum->count++ - at;
        memmove(sum->terms + at + 1, sum->terms + at, later * sizeof *term);
        memmove(sum->weights + at + 1, sum->weights + at, later * sizeof weight);
        sum->terms[at] = *term;
        sum->weights[at] = weight;
    }
}

// product += factor * (one column of the scaling, which is x or the base)
static void multiply(const struct predictor *predictor, const struct sum *factor, size_t column,
                     struct sum *product)
{
    const struct scaling *scaling = &predictor->scaling;
    size_t regressors = predictor->model.regressors, width = regressors + predictor->model.outputs;
    product->overflowed |= factor->overflowed;
    for (size_t row = 0; row <= regressors && !product->overflowed; row++) {
        double weight = scaling->identity ? row == column && row < regressors
                                          : scaling->matrix[row * width + column];
        for (size_t i = 0; weight != 0 && i < factor->count; i++) {
            struct term term = factor->terms[i];
            if (row < regressors)
                term_multiply(&term, row);
            add(product, &term, weight * factor->weights[i]);
        }
    }
}

static void expand(const struct predictor *predictor, size_t output, struct sum *total)
{
    const struct model *model = &predictor->model;
    size_t terms = model->parameters / model->outputs;
    struct sum part = {.count = 1, .weights = {1}};
    multiply(predictor, &part, model->regressors + output, total);
    for (size_t i = 0; i < terms && !total->overflowed; i++) {
        // A linear model's weights are those of its regressors, then the constant.
        struct term term = model->shape.family == FAMILY_POLYNOMIAL
                               ? polynomial_terms(model)[i]
                               : (struct term){i < model->regressors, {(uint16_t)i}};
        double weight = predictor->scaling.gain[output] * predictor->weights[output * terms + i];
        part = (struct sum){.count = weight != 0, .weights = {weight}};
        for (size_t f = 0; f < term.degree; f++) {
            struct sum product = {0};
            multiply(predictor, &part, term.factors[f], &product);
            part = product;
        }
        total->overflowed |= part.overflowed;
        for (size_t k = 0; k < part.count; k++)
            add(total, &part.terms[k], part.weights[k]);
    }
}

static void print_regressor(struct text *text, const struct predictor *predictor,
                            const struct channel_names *channels, size_t regressor)
{
    struct tap tap = predictor->taps[regressor];
    double center = predictor->scaling.center[regressor];
    bool residual = regressor >= predictor->measured;
    text_print(text, "%s%s%s(t", center != 0 ? "(" : "",
               channels->names[tap.channel - (residual ? channels->outputs : 0)],
               residual ? "_resid" : "");
    if (tap.lag)
        text_print(text, "-%u", tap.lag);
    text_print(text, ")");
    if (center != 0)
        text_print(text, " %c %.10g)", center > 0 ? '-' : '+', fabs(center));
}

static void print_sum(struct text *text, const struct predictor *predictor,
                      const struct channel_names *channels, const struct sum *sum)
{
    if (sum->count == 0)
        text_print(text, "0");
    for (size_t i = 0; i < sum->count; i++) {
        const struct term *term = &sum->terms[i];
        if (i)
            text_print(text, sum->weights[i] < 0 ? " - " : " + ");
        text_print(text, "%.7g", i ? fabs(sum->weights[i]) : sum->weights[i]);
        for (size_t f = 0, power; f < term->degree; f += power) {
            for (power = 1; f + power < term->degree; power++)
                if (term->factors[f + power] != term->factors[f])
                    break;
            text_print(text, "*");
            print_regressor(text, predictor, channels, term->factors[f]);
            if (power > 1)
                text_print(text, "^%zu", power);
        }
    }
}

static void write_output(const struct predictor *predictor, const struct channel_names *channels,
                         size_t output, struct writer *writer)
{
    const char *name = channels->names[channels->inputs + output];
    struct sum sum = {0};
    expand(predictor, output, &sum);
    if (sum.overflowed)
        return;
    struct text text = {0};
    text_print(&text, "%s(t) = ", name);
    print_sum(&text, predictor, channels, &sum);
    writer_string(writer, name, text.buffer.data, text.buffer.size);
    writer->failed |= text.failed;
    text_free(&text);
}

static bool is_readable(const struct predictor *predictor)
{
    const struct model *model = &predictor->model;
    return !shape_has_nodes(&model->shape) && model->parameters / model->outputs <= TERM_LIMIT;
}

void equation_write(const struct composite *composite, const struct channel_names *channels,
                    struct writer *writer)
{
    for (size_t p = 0; p < composite->count; p++)
        if (!is_readable(composite->parts[p]))
            return;
    writer_map(writer, "equations");
    for (size_t o = 0; o < channels->outputs; o++) {
        const struct predictor *part = composite_part(composite, o);
        const char *names[CHANNEL_LIMIT];
        struct channel_names own =
            document_channels(channels, part->first_output, part->lags.outputs, names);
        write_output(part, &own, o - part->first_output, writer);
    }
    writer_end(writer);
}
