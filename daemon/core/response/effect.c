#include "daemon/core/response/effect.h"

#include <stdlib.h>
#include <sys/param.h>

enum { SHORTEST_STEP = 24, LONGEST_STEP = 8192, LOOKS_PER_FOLD = 16 };

// In standard deviations. An effect must stand further clear, since its delay was chosen to suit
// it.
static const double CLEAR = 3, CLEAR_EFFECT = 5;
// As shares of the step's peak.
static const double SETTLED = 0.01, INVERSE = 0.02, LOOSEST_GAIN = 0.25;
// An integrator is so many times slower than the rest of the response, at least.
static const double SLOWER = 10;
static const double EQUAL_POLES = 0.02; // a damping of 0.99 is no resonance
static const double FOLDS = 4;          // for which a response is followed, if it grows or decays

static const struct quantity UNKNOWN = {NAN, NAN};

struct effect effect_unknown(void)
{
    return (struct effect){FINDING_UNDETERMINED, UNKNOWN, UNKNOWN, UNKNOWN};
}

// Until the slowest pole has died away or run away.
static size_t longest_step(const struct local_model *local, size_t input)
{
    struct lag_range lags = local->estimate->model->lags.of[input];
    double rate = log(local->dynamics.radius);
    return lags.first + lags.count + SHORTEST_STEP +
           (size_t)fmin(LONGEST_STEP, (rate > 0 ? FOLDS : 3 * FOLDS) / fabs(rate));
}

static double sigma_or_zero(const struct confidence_band *step, size_t t)
{
    double sigma = band_sigma(step, t);
    return isnan(sigma) && !step->uncertainty->fisher ? 0 : sigma;
}

static size_t next_look(size_t t, size_t start)
{
    return t + 1 + (t - start) / LOOKS_PER_FOLD;
}

// With no band, only an effect that is far too small to matter is taken for chance.
static bool stands_clear(const struct confidence_band *step, size_t start, double negligible)
{
    for (size_t t = start; t < step->length; t = next_look(t, start))
        if (fabs(step->values[t]) > (step->uncertainty->fisher ? CLEAR_EFFECT * band_sigma(step, t)
                                                               : fmax(0, negligible / 10)))
            return true;
    return false;
}

// Twice the time after which no further movement stands clear of the band. A pole that only
// follows a drift of the output moves the response, but never clear of it.
static size_t informative_length(const struct confidence_band *step, size_t start)
{
    size_t settled = start;
    double peak = 0;
    for (size_t t = start, look = start; t < step->length; t++) {
        peak = fmax(peak, fabs(step->values[t]));
        if (t < look)
            continue;
        look = next_look(t, start);
        double tolerance = SETTLED * peak + CLEAR * sigma_or_zero(step, t);
        for (size_t earlier = t; earlier-- > settled;)
            if (fabs(step->values[earlier] - step->values[t]) > tolerance)
                settled = earlier + 1;
    }
    return MIN(step->length, 2 * settled - start + SHORTEST_STEP);
}

// The figures that follow from the process model's parameters, and each one's changes.
struct propagation {
    const struct process_model *process;
    const struct uncertainty *uncertainty;
    size_t directions;
    double *changes; // scratch: one for each direction
};

// For a quantity with these slopes by two neighbouring parameters.
static struct quantity by_slopes(const struct propagation *propagation, double value, size_t first,
                                 double first_slope, double second_slope)
{
    for (size_t k = 0; k < propagation->directions; k++) {
        const double *changes = propagation->process->changes + k * PROCESS_CHANGES + first;
        propagation->changes[k] = first_slope * changes[0] + second_slope * changes[1];
    }
    return (struct quantity){value,
                             uncertainty_sigma(propagation->uncertainty, propagation->changes, 1)};
}

// A real pole's decay rate, or a pair's natural frequency and its damping.
struct mode {
    struct quantity rate, damping;
};

// Two poles that may be equal count as real, and neither is less sure than their widest gap.
static size_t read_factor(const struct propagation *propagation, size_t first, struct mode *modes)
{
    const double *parameters = propagation->process->form.parameters + first;
    double half = parameters[0] / 2, product = parameters[1];
    struct quantity square = by_slopes(propagation, half * half - product, first, half, -1);
    double tolerance = fmax(2 * square.sigma, EQUAL_POLES * half * half), omega = sqrt(product);
    if (square.value < -tolerance) {
        *modes = (struct mode){by_slopes(propagation, omega, first, 0, 0.5 / omega),
                               by_slopes(propagation, half / omega, first, 0.5 / omega,
                                         -half / (2 * omega * product))};
        return 1;
    }
    double gap = sqrt(fmax(square.value, 0));
    double widest = hypot(by_slopes(propagation, half, first, 0.5, 0).sigma,
                          sqrt(gap * gap + 2 * square.sigma) / 2);
    for (int side = -1; side <= 1; side += 2, modes++) {
        double slope = side * 0.5 / gap;
        *modes = (struct mode){
            by_slopes(propagation, half + side * gap, first, 0.5 + slope * half, -slope), UNKNOWN};
        modes->rate.sigma = fmin(modes->rate.sigma, widest);
    }
    return 2;
}

static int slower_first(const void *a, const void *b)
{
    double first = fabs(((const struct mode *)a)->rate.value);
    double second = fabs(((const struct mode *)b)->rate.value);
    return (first > second) - (first < second);
}

static size_t read_modes(const struct propagation *propagation, struct mode *modes)
{
    const struct process_form *form = &propagation->process->form;
    size_t count = 0;
    for (size_t first = 1; first < form->order; first += 2)
        count += read_factor(propagation, first, modes + count);
    if (form->order % 2)
        modes[count++] = (struct mode){
            by_slopes(propagation, form->parameters[form->order], form->order, 1, 0), UNKNOWN};
    qsort(modes, count, sizeof *modes, slower_first);
    return count;
}

// With `integrators` poles at zero, G(s) s^integrators at low frequencies.
static double low_gain(const struct process_form *form, size_t integrators)
{
    double numerator[PROCESS_ORDER_LIMIT + 1], denominator[PROCESS_ORDER_LIMIT + 1];
    process_form_polynomials(form, numerator, denominator);
    return numerator[0] / denominator[integrators];
}

// A gain is the step's own last value, and the form only adds what is still to come.
static struct quantity read_gain(const struct propagation *propagation, size_t integrators)
{
    const double nudge = 1e-3;
    const struct process_model *process = propagation->process;
    double gain = low_gain(&process->form, integrators);
    for (size_t k = 0; k < propagation->directions; k++) {
        const double *changes = process->changes + k * PROCESS_CHANGES;
        struct process_form moved = process->form;
        for (size_t p = 0; p < process_form_size(&moved); p++)
            moved.parameters[p] += nudge * changes[p];
        propagation->changes[k] = (low_gain(&moved, integrators) - gain) / nudge +
                                  (integrators ? 0 : changes[PROCESS_CHANGES - 1]);
    }
    return (struct quantity){gain + (integrators ? 0 : process->last),
                             uncertainty_sigma(propagation->uncertainty, propagation->changes, 1)};
}

static double time_of_rest(const struct effect *effect, const struct mode *modes, size_t count)
{
    double time = 1 + fmax(0, effect->dead_time.value);
    for (size_t i = 0; i < count; i++)
        time += 1 / fabs(modes[i].rate.value);
    return time;
}

// Returns how many of the modes are too slow for the record to tell from integrators.
static size_t find_integrators(struct effect *effect, const struct mode *modes, size_t count,
                               size_t rows)
{
    double slowest = 1 / (double)MAX(rows, SHORTEST_INTEGRATOR);
    size_t slow = 0;
    while (slow < count &&
           fabs(modes[slow].rate.value) < fmax(slowest, CLEAR * modes[slow].rate.sigma))
        slow++;
    for (; slow > 0; slow--) {
        struct quantity rate = modes[slow - 1].rate;
        effect->least_time_constant = 1 / (fabs(rate.value) + fmax(0, 2 * rate.sigma));
        if (effect->least_time_constant > SLOWER * time_of_rest(effect, modes + slow, count - slow))
            break;
    }
    for (size_t i = 0; i < slow; i++)
        effect->integrators += isnan(modes[i].damping.value) ? 1 : 2;
    return slow;
}

// Returns the time that all but its integrators take.
static double read_figures(struct effect *effect, const struct propagation *propagation,
                           size_t rows)
{
    struct mode modes[PROCESS_ORDER_LIMIT];
    size_t count = read_modes(propagation, modes);
    effect->dead_time = by_slopes(propagation, effect->process.form.parameters[0], 0, 1, 0);
    effect->integrators = effect->lag_count = effect->resonance_count = 0;
    size_t slow = find_integrators(effect, modes, count, rows);
    effect->finding = slow ? FINDING_INTEGRATES : FINDING_SETTLES;
    for (const struct mode *mode = modes + slow; mode < modes + count; mode++) {
        struct quantity rate = mode->rate,
                        decay = isnan(mode->damping.value) ? rate : mode->damping;
        if (mode > modes && rate.sigma > fabs(rate.value))
            continue; // a quick one, of which the samples say nothing
        if (isnan(mode->damping.value))
            effect->time_constants[effect->lag_count++] =
                (struct quantity){1 / rate.value, rate.sigma / (rate.value * rate.value)};
        else
            effect->resonances[effect->resonance_count++] = (struct resonance){rate, mode->damping};
        if (decay.value < 0 && effect->finding != FINDING_UNDETERMINED)
            effect->finding =
                -decay.value < CLEAR * decay.sigma ? FINDING_UNDETERMINED : FINDING_UNSTABLE;
    }
    effect->gain = effect->finding == FINDING_SETTLES ? read_gain(propagation, 0) : UNKNOWN;
    effect->rate = slow ? read_gain(propagation, effect->integrators) : UNKNOWN;
    return time_of_rest(effect, modes + slow, count - slow);
}

static double peak_of(const struct effect *effect)
{
    double peak = 0;
    for (size_t t = 0; t < effect->length; t++)
        peak = fmax(peak, fabs(effect->step.values[t]));
    return peak;
}

static bool is_inverse(const struct effect *effect)
{
    const struct confidence_band *step = &effect->step;
    double end = step->values[effect->length - 1];
    if (fabs(end) <= INVERSE * peak_of(effect))
        return false;
    for (size_t t = 0; step->values[t] / end < 0.5; t++)
        if (step->values[t] / end < -INVERSE &&
            fabs(step->values[t]) > CLEAR * sigma_or_zero(step, t))
            return true;
    return false;
}

// A plant that runs away can be recorded only under feedback. Without that, it is the model's
// fault.
static bool is_credible(const struct effect *effect, const struct local_model *local)
{
    const struct estimate *estimate = local->estimate;
    if (effect->finding == FINDING_SETTLES && local->dynamics.radius > 1 &&
        effect->length == effect->step.length)
        return false; // it was still growing
    if (effect->finding == FINDING_UNSTABLE)
        return estimate->feedback || !estimate->uncertainty.fisher;
    return effect->finding != FINDING_UNDETERMINED &&
           !(effect->rate.sigma > LOOSEST_GAIN * fabs(effect->rate.value)) &&
           !(effect->gain.sigma > LOOSEST_GAIN * peak_of(effect));
}

// Where no form fits, the step may still show where it ends.
static void keep_only_gain(struct effect *effect, const struct local_model *local)
{
    struct effect bare = effect_unknown();
    size_t last = effect->step.length - 1;
    struct quantity end = {effect->step.values[last], band_sigma(&effect->step, last)};
    bare.step = effect->step;
    bare.length = effect->length;
    if (pow(local->dynamics.radius, (double)last) < SETTLED &&
        end.sigma < LOOSEST_GAIN / 2 * fabs(end.value)) {
        bare.finding = FINDING_SETTLES;
        bare.gain = end;
    }
    *effect = bare;
}

void effect_measure(struct effect *effect, const struct local_model *local, size_t input,
                    size_t rows, double negligible, struct arena *arena)
{
    const struct predictor *model = local->estimate->model;
    const struct confidence_band band = local_step(local, input, longest_step(local, input), arena);
    const struct confidence_band *step = &band;
    *effect = effect_unknown();
    effect->step = band;
    size_t directions = uncertainty_count(step->uncertainty), start = model->lags.of[input].first;
    struct propagation propagation = {&effect->process, step->uncertainty, directions,
                                      arena_doubles(arena, directions)};
    if (arena->failed || !isfinite(step->values[step->length - 1]))
        return;
    if (!stands_clear(step, start, negligible)) {
        effect->length = start + (step->length - start) / 3;
        struct quantity end = {step->values[effect->length], band_sigma(step, effect->length)};
        if (!(fabs(end.value) + 2 * sigma_or_zero(step, effect->length) > negligible)) {
            effect->finding = FINDING_NO_EFFECT;
            effect->gain = end;
        }
        return;
    }
    // A long ramp would hide an integrator's other lags, so it is fitted again, to less of it.
    for (size_t length = informative_length(step, start); effect->length != length;) {
        bool again = effect->length;
        effect->length = length;
        if (!process_model_fit(&effect->process, step, length, local->estimate->filtered,
                               &local->dynamics, model->model.kernel, arena)) {
            effect->finding = FINDING_UNDETERMINED;
            break;
        }
        double time = read_figures(effect, &propagation, rows);
        if (effect->integrators && !again)
            length = (size_t)fmin((double)length, SHORTEST_STEP + SLOWER * time);
    }
    effect->inverse = is_inverse(effect);
    if (!is_credible(effect, local))
        keep_only_gain(effect, local);
}
