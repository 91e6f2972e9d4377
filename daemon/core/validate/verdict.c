#include "daemon/core/validate/verdict.h"

#include <math.h>

#include "daemon/core/structure/linear_start.h"
#include "daemon/core/validate/advice.h"

const char *const verdict_names[] = {"undecided", "adequate", "inadequate"};

enum { FEWEST_RESIDUALS = 50, FEWEST_SPARSE_RESIDUALS = 5, FEWEST_FORECASTS = 4 };
// A model that would grow so much within the window is plainly unstable.
enum { DOUBLINGS = 4 };

// A model shows skill if its error is under this share of a trivial guess's.
static const double ONE_STEP_SKILL = 0.95;
static const double FORECAST_SKILL = 0.8;
// As a share of the output's spread.
static const double LARGEST_FAULT = 0.05;
// As shares of the largest step response: the uncertainty allowed, and an effect that matters.
static const double LARGEST_UNCERTAINTY = 0.15;
static const double MATERIAL_EFFECT = 0.1;

// The other tests are about the noise's size, which leaves the response as it is.
static bool concerns_response(enum test test)
{
    return test == TEST_EE || test == TEST_UE || test == TEST_U2E || test == TEST_E2E;
}

// A correlation is the share of the one-step error that the model could have removed. About the
// same share of the forecasts' error is then the model's fault, at that lag and again at others.
static const struct correlation_test *weigh_fault(struct judgement *judgement)
{
    const struct correlations *found = &judgement->correlations;
    const struct forecast_figures *forecasts = &judgement->forecasts;
    const struct correlation_test *worst = NULL;
    for (const struct correlation_test *curve = found->curves; curve < found->curves + found->count;
         curve++)
        if (concerns_response(curve->test) && curve->worst_share > (worst ? worst->worst_share : 1))
            worst = curve;
    double share = worst ? fmin(1, 1.5 * worst->worst_share * found->limit) : 0;
    double error = fmax(forecasts->rmse, judgement->figures.rmse);
    judgement->fault = share * error / fmax(forecasts->spread, judgement->figures.spread);
    return worst;
}

static bool beats_trivial_guesses(const struct figures *figures, double share)
{
    return figures->rmse < share * fmin(figures->last_value_rmse, figures->spread);
}

// White residuals alone prove little: a random walk has them under any model.
static bool shows_skill(struct judgement *judgement, const struct evidence *evidence,
                        const char *name)
{
    const struct forecast_figures *forecasts = &judgement->forecasts;
    double share = forecasts->selected_rmse / fmin(forecasts->last_value_rmse, forecasts->spread);
    bool series = !evidence->channels->inputs;
    if (share < FORECAST_SKILL || (series && share < 1 / ONE_STEP_SKILL &&
                                   beats_trivial_guesses(&judgement->figures, ONE_STEP_SKILL)))
        return true;
    advise(judgement, "%zu steps ahead, the model predicts %s little or no better than %s%s",
           forecasts->steps, name,
           forecasts->spread < forecasts->last_value_rmse ? "its mean" : "its last value",
           series ? "" : ": check that the inputs drive it, and move them further");
    return false;
}

static double largest_peak(const struct step_size *sizes, size_t inputs)
{
    double largest = 0;
    for (size_t i = 0; i < inputs; i++)
        largest = fmax(largest, sizes[i].peak);
    return largest;
}

// An input that stands still or has no effect to speak of leaves the others' responses sound.
static bool experiment_is_sound(struct judgement *judgement, const struct evidence *evidence,
                                size_t output)
{
    const struct selection *selection = &evidence->ensemble->selections[output];
    size_t inputs = selection->findings ? evidence->channels->inputs : 0, flawed = 0;
    double material = MATERIAL_EFFECT * largest_peak(selection->sizes, inputs);
    bool sound = true;
    for (size_t i = 0; i < inputs; i++)
        flawed += selection->findings[i].flaw != INPUT_SOUND;
    for (size_t i = 0; i < inputs; i++) {
        enum input_flaw flaw = selection->findings[i].flaw;
        if (flaw && (flawed == inputs ||
                     (flaw != INPUT_CONSTANT && selection->sizes[i].peak >= material))) {
            advise_on_flaw(judgement, evidence, output, i);
            sound = false;
        }
    }
    return sound;
}

static bool is_precise(struct judgement *judgement, const struct evidence *evidence, size_t output)
{
    const struct selection *selection = &evidence->ensemble->selections[output];
    const char *const *names = evidence->channels->names;
    size_t inputs = selection->sizes ? evidence->channels->inputs : 0, loosest = 0;
    const struct forecast_figures *forecasts = &judgement->forecasts;
    bool driven =
        !inputs || forecasts->selected_rmse <
                       FORECAST_SKILL * fmin(forecasts->last_value_rmse, forecasts->spread);
    double share = 0, peak = largest_peak(selection->sizes, inputs),
           linear_peak = largest_peak(selection->linear_sizes, inputs);
    for (size_t i = 0; i < inputs; i++) {
        // A network is unsure wherever the step leaves its training data, which says nothing of the
        // experiment.
        double own =
            fmin(selection->sizes[i].sigma / peak, selection->linear_sizes[i].sigma / linear_peak);
        driven |= !(selection->sizes[i].peak < 4 * own * peak);
        loosest = own > share ? i : loosest;
        share = fmax(share, own);
    }
    if (!driven)
        advise(judgement,
               "no input is seen to drive %s: check that the right ones are logged, and move them "
               "further",
               names[inputs + output]);
    else if (share > LARGEST_UNCERTAINTY)
        advise(judgement,
               "the samples leave the response to %s uncertain by %.0f%%: step it further, and "
               "hold each level for %llu samples or more, as narxctl excite does",
               names[loosest], 100 * share, 2 * (unsigned long long)selection->response_time);
    return driven && !(share > LARGEST_UNCERTAINTY);
}

// An unstable plant stays in range only under feedback. Without that, it is what a stable one looks
// like backwards. Slow growth may be an integrator's.
static bool is_causal(struct judgement *judgement, const struct evidence *evidence, size_t output)
{
    const struct selection *selection = &evidence->ensemble->selections[output];
    const struct observer *observer = &selection->selected->predictor->observer;
    size_t inputs = evidence->channels->inputs;
    double a[OBSERVER_ORDER_LIMIT];
    for (size_t i = 0; i < observer->order; i++)
        a[i] = observer->coefficients[i] *
               exp2(-(double)(i + 1) * DOUBLINGS / (double)evidence->window.count);
    bool held = !selection->findings || linear_is_stable(a, observer->order);
    for (size_t i = 0; !held && i < inputs; i++)
        held = selection->findings[i].feedback;
    if (!held)
        advise(judgement,
               "the model of %s is unstable, yet no feedback is seen to hold it: check that the "
               "oldest sample comes first, and that every input is logged",
               evidence->channels->names[inputs + output]);
    return held;
}

static bool has_obstacle(struct judgement *judgement, const struct evidence *evidence,
                         size_t output)
{
    size_t channel = evidence->channels->inputs + output;
    const char *name = evidence->channels->names[channel];
    const struct figures *figures = &judgement->figures;
    double wrap = figures_wrap(&evidence->window, evidence->lags, output, figures);
    // An output that is seldom measured is judged by its forecasts, which reach further back.
    bool sparse = evidence->window.count >= 10 * (size_t)FEWEST_RESIDUALS &&
                  figures->count >= FEWEST_SPARSE_RESIDUALS;
    for (size_t c = 0; c <= channel; c++)
        if (evidence->stuck[c] && (c == channel || c < evidence->channels->inputs))
            advise(judgement, "%s is stuck: check its sensor", evidence->channels->names[c]);
    if (judgement->advice_count)
        return true;
    if (evidence->dead[channel])
        advise(judgement, "%s has no values: check its sensor, or leave it out", name);
    else if (evidence->obstacle)
        advise(judgement, "%s", evidence->obstacle);
    else if ((figures->count < FEWEST_RESIDUALS && !sparse) ||
             !evidence->ensemble->selections[output].selected)
        advise(judgement, "too few residuals to judge");
    else if (!(figures->spread > 0))
        advise(judgement, "%s does not move: check its sensor", name);
    else if (wrap > 0)
        advise(judgement,
               "%s jumps by about %.3g from one end of its range to the other, like an angle that "
               "wraps: unwrap it, or log its rate",
               name, wrap);
    return judgement->advice_count > 0;
}

static enum verdict decide(struct judgement *judgement, const struct evidence *evidence,
                           size_t output)
{
    const char *name = evidence->channels->names[evidence->channels->inputs + output];
    const struct forecast_figures *forecasts = &judgement->forecasts;
    if (has_obstacle(judgement, evidence, output) ||
        !experiment_is_sound(judgement, evidence, output))
        return VERDICT_UNDECIDED;
    const struct correlation_test *failed = weigh_fault(judgement);
    if (judgement->fault > LARGEST_FAULT) {
        advise_on_test(judgement, evidence, output, failed);
        return VERDICT_INADEQUATE;
    }
    if (!(forecasts->forecasts * (double)evidence->window.count >=
          FEWEST_FORECASTS * (double)judgement->figures.count)) {
        advise(judgement, "too few forecasts have been checked yet: run for longer");
        return VERDICT_UNDECIDED;
    }
    bool precise = is_precise(judgement, evidence, output);
    if (!shows_skill(judgement, evidence, name) || !precise ||
        !is_causal(judgement, evidence, output))
        return VERDICT_UNDECIDED;
    if (judgement->selected_lags) {
        advise(judgement,
               "the forecasts of %s are good, but no one model of it is as good yet, and exports "
               "use one: run for longer",
               name);
        return VERDICT_UNDECIDED;
    }
    if (failed)
        advise(judgement,
               "a test finds a pattern in the errors, but at %.1f%% of the spread of %s it is too "
               "small to matter",
               100 * judgement->fault, name);
    return VERDICT_ADEQUATE;
}

// These do not change the verdict.
static void add_remarks(struct judgement *judgement, const struct evidence *evidence, size_t output)
{
    const struct input_findings *findings = evidence->ensemble->selections[output].findings;
    const char *const *names = evidence->channels->names;
    const struct period_conflict *periods = &evidence->periods;
    if (periods->time)
        advise(judgement,
               "period is %g s, but %s advances by %g a sample: unless that is in another unit, "
               "try period=0",
               periods->set, periods->time, periods->stamped);
    for (size_t i = 0; i < evidence->channels->inputs; i++)
        if (evidence->dead[i])
            advise(judgement, "%s has no values: check its sensor, or leave it out", names[i]);
        else if (findings && findings[i].flaw && !evidence->obstacle)
            advise_on_flaw(judgement, evidence, output, i);
        else if (findings && findings[i].feedback)
            advise(judgement,
                   "%s follows %s, as under feedback; the model is of the plant alone, without the "
                   "controller",
                   names[i], names[evidence->channels->inputs + output]);
}

// The figures may be those of earlier selected models, so the present one's own share must agree.
static bool selected_lags(const struct forecast_figures *forecasts, const struct ensemble *ensemble,
                          size_t output)
{
    return forecasts->selected_rmse >
               fmax(2 * forecasts->rmse, LARGEST_FAULT * forecasts->spread) &&
           ensemble_selected_share(ensemble, output, (double)forecasts->steps) < 0.01;
}

bool verdict_judge(struct judgement *judgement, const struct evidence *evidence, size_t output,
                   struct arena *arena)
{
    const struct selection *selection = &evidence->ensemble->selections[output];
    judgement->advice_count = 0;
    judgement->lacks_lag = false;
    judgement->fault = NAN;
    judgement->figures = figures_measure(&evidence->window, evidence->lags, output);
    judgement->forecasts =
        forecast_errors_figures(&selection->forecast_errors, selection->response_time);
    judgement->selected_lags = selected_lags(&judgement->forecasts, evidence->ensemble, output);
    if (!correlations_measure(&judgement->correlations, &evidence->window, evidence->lags, output,
                              evidence->for_plots, evidence->ensemble->policy.kernel, arena))
        return false;
    judgement->verdict = decide(judgement, evidence, output);
    add_remarks(judgement, evidence, output);
    return !arena->failed;
}
