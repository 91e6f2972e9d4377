#include "daemon/core/validate/advice.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void advise(struct judgement *judgement, const char *format, ...)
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

// What helps where the session has already tried all that its settings allow.
static void advise_in_general(struct judgement *judgement, const struct evidence *evidence,
                              const char *name)
{
    const struct model_policy *policy = &evidence->ensemble->policy;
    if (evidence->ensemble->frozen)
        advise(
            judgement,
            "the frozen model no longer fits %s: resume learning, or fit it to samples like these",
            name);
    else if (!lag_limits_leave_choice(&policy->limits) && policy->learner.guards)
        advise(judgement,
               "the lags that were set leave a pattern in the errors of %s: try lags=auto", name);
    else
        advise(judgement,
               "the errors of %s have a pattern that no model has caught yet: run for longer, with "
               "steps of several sizes and lengths, or log what else acts on it",
               name);
}

static void advise_on_input(struct judgement *judgement, const struct evidence *evidence,
                            const char *name, const struct correlation_test *curve)
{
    const struct model_policy *policy = &evidence->ensemble->policy;
    const char *input = evidence->channels->names[curve->input];
    size_t lag = (size_t)curve->worst_lag;
    bool lacks = !lags_include(evidence->lags, curve->input, lag);
    bool learns = !evidence->ensemble->frozen;
    if (lacks)
        note_lack(judgement, curve->input, lag);
    if (learns && lacks && policy->limits.fixed[curve->input].count)
        advise(judgement,
               "the model needs input lag %zu of %s, which the settings rule out: try %s", lag,
               input, policy->learner.guards ? "lags=auto" : "a larger lags.nb");
    else if (learns && policy->shape.family == FAMILY_LINEAR && curve->test == TEST_U2E)
        advise(judgement,
               "the effect of %s is curved, which needs a nonlinear family: try model.family=auto",
               input);
    else
        advise_in_general(judgement, evidence, name);
}

void advise_on_test(struct judgement *judgement, const struct evidence *evidence, size_t output,
                    const struct correlation_test *curve)
{
    size_t channel = evidence->channels->inputs + output;
    const char *name = evidence->channels->names[channel];
    if (test_has_input(curve->test)) {
        advise_on_input(judgement, evidence, name, curve);
        return;
    }
    if (curve->test == TEST_EE)
        note_lack(judgement, channel, evidence->lags->of[channel].count + 1U);
    advise_in_general(judgement, evidence, name);
}

void advise_on_flaw(struct judgement *judgement, const struct evidence *evidence, size_t output,
                    size_t input)
{
    const char *const *names = evidence->channels->names;
    const struct input_findings *found = &evidence->ensemble->selections[output].findings[input];
    size_t first = found->partner < input ? found->partner : input;
    if (found->flaw == INPUT_CONSTANT)
        advise(judgement,
               "%s has not moved, so its effect is unknown: step it up and down, as narxctl excite "
               "does",
               names[input]);
    else if (found->flaw == INPUT_ONE_SINE)
        advise(judgement,
               "%s is one sine, which shows the plant at one frequency only: drive it with steps "
               "of several sizes and lengths, as narxctl excite does",
               names[input]);
    else if (found->flaw == INPUT_COLLINEAR)
        advise(judgement,
               "%s and %s move together, so their effects cannot be told apart: vary them "
               "separately, as narxctl excite does, or leave one out",
               names[first], names[found->partner + input - first]);
    else if (found->flaw == INPUT_FIXED_SET_POINT)
        advise(judgement,
               "%s is a controller's feedback on %s with a fixed set point, which shows the "
               "controller and not the plant: step the set point, as narxctl excite does",
               names[input], names[evidence->channels->inputs + output]);
}
