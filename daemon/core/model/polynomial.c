#include "daemon/core/model/polynomial.h"

#include "daemon/core/model/readout.h"

struct polynomial {
    struct readout readout;
    struct term *terms;
};

static size_t count_terms(const struct model_shape *shape, size_t regressors)
{
    size_t terms = 1;
    for (size_t degree = 1; degree <= shape->degree; degree++)
        terms = terms * (regressors + degree) / degree;
    return shape->terms.count ? shape->terms.count : terms;
}

static size_t count(const struct model_shape *shape, size_t regressors, size_t outputs)
{
    return readout_count(shape, count_terms(shape, regressors), regressors, outputs);
}

void polynomial_next_term(struct term *term, size_t regressors)
{
    size_t kept = term->degree;
    while (kept > 0 && term->factors[kept - 1] + 1U == regressors)
        kept--;
    uint16_t factor = kept ? ++term->factors[kept - 1] : 0;
    if (!kept && term->degree < SHAPE_DEGREE_LIMIT)
        term->degree++;
    for (size_t i = kept; i < term->degree; i++)
        term->factors[i] = factor;
}

static void prepare(struct model *model, struct arena *arena)
{
    size_t terms = model->parameters / model->outputs;
    struct polynomial *polynomial = model->workspace = arena_take(arena, 1, sizeof *polynomial);
    struct term *list = arena_take(arena, terms, sizeof *list), next = {0};
    if (!polynomial || !list)
        return;
    *polynomial = (struct polynomial){readout_prepare(model, terms, arena), list};
    for (size_t i = 0; i < terms; i++) {
        list[i] = model->shape.terms.count ? model->shape.terms.list[i] : next;
        polynomial_next_term(&next, model->regressors);
        for (size_t at = i; list[i].degree <= 1 && at < model->parameters; at += terms) {
            model->about[at].role = PARAMETER_LINEAR;
            model->about[at].threshold = list[i].degree == 0;
        }
    }
}

const struct term *polynomial_terms(const struct model *model)
{
    return ((const struct polynomial *)model->workspace)->terms;
}

static void start(const struct model *model, struct random *random, double *weights)
{
    (void)random;
    for (size_t i = 0; i < model->parameters; i++)
        weights[i] = 0;
}

static void predict(struct model *model, const double *weights, const double *x, double *y)
{
    const struct polynomial *polynomial = model->workspace;
    for (size_t i = 0; i < polynomial->readout.features; i++) {
        const struct term *term = &polynomial->terms[i];
        double product = 1;
        for (size_t f = 0; f < term->degree; f++)
            product *= x[term->factors[f]];
        polynomial->readout.values[i] = product;
    }
    readout_predict(&polynomial->readout, model, weights, x, y);
}

static void differentiate(struct model *model, const double *weights, const double *x,
                          const double *seed, double *by_weights, double *by_x)
{
    const struct polynomial *polynomial = model->workspace;
    readout_differentiate(&polynomial->readout, model, weights, x, seed, by_weights, by_x);
    for (size_t i = 0; by_x && i < polynomial->readout.features; i++) {
        const struct term *term = &polynomial->terms[i];
        double before = polynomial->readout.delta[i];
        for (size_t f = 0; f < term->degree; f++) {
            double others = before;
            for (size_t later = f + 1; later < term->degree; later++)
                others *= x[term->factors[later]];
            by_x[term->factors[f]] += others;
            before *= x[term->factors[f]];
        }
    }
}

static void write_c(const struct model *model, struct text *source)
{
    const struct polynomial *polynomial = model->workspace;
    text_put(source, "    /* Each term's regressors, ending in -1. */\n"
                     "    static const short terms[] = {\n");
    for (size_t i = 0; i < polynomial->readout.features; i++) {
        text_put(source, "        ");
        for (size_t f = 0; f < polynomial->terms[i].degree; f++)
            text_print(source, "%u, ", polynomial->terms[i].factors[f]);
        text_put(source, "-1,\n");
    }
    text_print(source,
               "    };\n"
               "    double f[%1$zu];\n"
               "    const short *factor = terms;\n"
               "    for (int term = 0; term < %1$zu; term++, factor++)\n"
               "        for (f[term] = 1; *factor >= 0; factor++)\n"
               "            f[term] *= x[*factor];\n",
               polynomial->readout.features);
    readout_write_c(&polynomial->readout, model, source);
}

MODEL_FAMILY(polynomial_family, 40);
