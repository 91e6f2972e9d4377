#include "daemon/core/validate/verdict.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *const verdict_names[] = {"undecided", "adequate", "inadequate"};

enum { FEWEST_RESIDUALS = 50 };

// A model shows skill if its error is under this share of a trivial guess's.
static const double ONE_STEP_SKILL = 0.95;
static const double AHEAD_SKILL = 0.8;
// Errors this far below a trivial guess's do not matter, whatever their pattern.
static const double EXACT_FIT = 1e-3;

__attribute__((format(printf, 2, 3))) static void advise(struct judgement *judgement,
                                                         const char *format, ...)
{
    if (judgement->advice_count == ADVICE_LIMIT)
        return;
    char *text = judgement->advice[judgement->advice_count];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, ADVICE_SIZE, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < judgement->advice_count; i++)
        if (strcmp(judgement->advice[i], text) == 0)
            return;
    judgement->advice_count++;
}

static void note_lack(struct judgement *judgement, size_t channel, size_t lag)
{
    if (!judgement->lacks_lag)
        judgement->lacking = (struct tap){channel, lag};
    judgement->lacks_lag = true;
}

static void advise_on_input(struct judgement *judgement, const struct evidence *evidence,
                            const struct curve *curve)
{
    const struct predictor *predictor = evidence->predictor;
    const char *input = evidence->channels->names[curve->input];
    const char *cure = predictor->model.shape.family == FAMILY_LINEAR
                           ? "use a nonlinear family, such as mlp"
                           : "add hidden nodes, or let it learn for longer";
    size_t lag = (size_t)curve->worst_lag;
    if (curve->test == TEST_EEU) {
        advise(judgement, "the noise interacts with %s at lag %zu: add a noise model (lags.nc)",
               input, lag + 1);
    } else if (curve->test == TEST_U2E2) {
        advise(judgement, "the error's size follows %s at lag %zu: unless the noise does too, %s",
               input, lag, cure);
    } else if (lags_include(&predictor->lags, curve->input, lag)) {
        advise(judgement, "the effect of %s at lag %zu is not fully captured: %s", input, lag,
               cure);
    } else {
        advise(judgement, "add input lag %zu of %s", lag, input);
        note_lack(judgement, curve->input, lag);
    }
}

static void advise_on(struct judgement *judgement, const struct evidence *evidence, size_t output,
                      const struct curve *curve)
{
    size_t channel = evidence->channels->inputs + output;
    const char *name = evidence->channels->names[channel];
    size_t next_lag = evidence->predictor->lags.of[channel].count + 1U;
    if (test_has_input(curve->test)) {
        advise_on_input(judgement, evidence, curve);
    } else if (curve->test == TEST_EE) {
        advise(judgement,
               "residuals are correlated at lag %ld: add output lag %zu of %s, or a noise model "
               "(lags.nc)",
               curve->worst_lag, next_lag, name);
        note_lack(judgement, channel, next_lag);
    } else {
        advise(judgement,
               "large errors come in runs (lag %ld): unless the noise varies too, add hidden nodes "
               "or lags of %s",
               curve->worst_lag, name);
    }
}

// Advises on the failed tests, worst first. False if none failed.
static bool advise_on_failures(struct judgement *judgement, const struct evidence *evidence,
                               size_t output)
{
    const struct curve *curves = judgement->correlations.curves;
    double advised = INFINITY, worst_of_all = 0;
    for (size_t round = 0; round < ADVICE_LIMIT; round++) {
        const struct curve *worst = NULL;
        for (const struct curve *curve = curves; curve < curves + judgement->correlations.count;
             curve++)
            if (curve->worst_share < advised && (!worst || curve->worst_share > worst->worst_share))
                worst = curve;
        // A gross failure makes other tests fail by its side effects.
        if (!worst || worst->worst_share <= fmax(1, worst_of_all / 3))
            break;
        advised = worst->worst_share;
        worst_of_all = fmax(worst_of_all, advised);
        advise_on(judgement, evidence, output, worst);
    }
    return worst_of_all > 0;
}

static bool beats_trivial_guesses(const struct figures *figures, double share)
{
    return figures->rmse < share * fmin(figures->last_value_rmse, figures->spread);
}

// White residuals alone prove little: a random walk has them under any model.
static bool shows_skill(const struct judgement *judgement, const struct evidence *evidence,
                        size_t output, struct arena *arena)
{
    if (beats_trivial_guesses(&judgement->figures, ONE_STEP_SKILL))
        return true;
    struct figures *ahead = arena_take(arena, evidence->channels->outputs, sizeof *ahead);
    return ahead &&
           figures_ahead(ahead, evidence->predictor, &evidence->window, evidence->horizon,
                         AHEAD_STARTS, arena) &&
           beats_trivial_guesses(&ahead[output], AHEAD_SKILL);
}

// A channel that the model needs and never gets, or NULL.
static const char *find_empty_channel(const struct evidence *evidence)
{
    const struct record *window = &evidence->window;
    for (size_t c = 0; c < evidence->channels->inputs + evidence->channels->outputs; c++) {
        size_t t = 0;
        while (t < window->count && isnan(record_row(window, t)[c]))
            t++;
        if (t == window->count && t >= FEWEST_RESIDUALS &&
            (evidence->lags->of[c].count || c >= evidence->channels->inputs))
            return evidence->channels->names[c];
    }
    return NULL;
}

static enum verdict decide(struct judgement *judgement, const struct evidence *evidence,
                           size_t output, struct arena *arena)
{
    const struct figures *figures = &judgement->figures;
    const char *name = evidence->channels->names[evidence->channels->inputs + output];
    if (evidence->excuse || figures->count < FEWEST_RESIDUALS) {
        const char *empty = find_empty_channel(evidence);
        if (empty)
            advise(judgement, "%s has no values: check its sensor, or leave it out", empty);
        advise(judgement, "%s", evidence->excuse ? evidence->excuse : "too few residuals to judge");
        return VERDICT_UNDECIDED;
    }
    if (!(figures->spread > 0)) {
        advise(judgement, "%s does not move: check its sensor", name);
        return VERDICT_UNDECIDED;
    }
    if (beats_trivial_guesses(figures, EXACT_FIT)) {
        for (size_t i = 0; i < judgement->correlations.count; i++)
            judgement->correlations.curves[i].applicable = false;
        return VERDICT_ADEQUATE;
    }
    bool failed = advise_on_failures(judgement, evidence, output);
    bool skilled = shows_skill(judgement, evidence, output, arena);
    if (!skilled)
        advise(judgement, "the model predicts %s no better than %s%s", name,
               figures->spread < figures->last_value_rmse ? "its mean" : "its last value",
               evidence->channels->inputs ? ": check that the inputs drive it, and the delay" : "");
    if (failed)
        return VERDICT_INADEQUATE;
    return skilled ? VERDICT_ADEQUATE : VERDICT_UNDECIDED;
}

bool verdict_judge(struct judgement *judgement, const struct evidence *evidence, size_t output,
                   struct arena *arena)
{
    judgement->advice_count = 0;
    judgement->lacks_lag = false;
    judgement->figures = figures_measure(&evidence->window, evidence->lags, output);
    if (!correlations_measure(&judgement->correlations, &evidence->window, evidence->lags, output,
                              evidence->for_plots, evidence->kernel, arena))
        return false;
    judgement->verdict = decide(judgement, evidence, output, arena);
    return !arena->failed;
}
