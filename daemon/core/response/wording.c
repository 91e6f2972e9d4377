#include "daemon/core/response/wording.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const double WIDE = 0.1;   // of the figure
static const double ROUGH = 0.02; // a misfit, of the step's peak

void wording_add(struct wording *wording, const char *format, ...)
{
    size_t used = strlen(wording->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(wording->text + used, sizeof wording->text - used, format, arguments);
    va_end(arguments);
}

static void add_number(struct wording *wording, double value, double last_digit)
{
    double place = floor(log10(last_digit)), unit = pow(10, place);
    double rounded = round(value / unit) * unit + 0.0; // never -0
    if (place < -7 || !(fabs(rounded) < 1e7))
        wording_add(wording, "%.6g", isfinite(rounded) ? rounded : value);
    else
        wording_add(wording, "%.*f", (int)fmax(0, -place), rounded);
}

// With the digits that its interval warrants, and the interval unless that is under `narrow`.
static void add_quantity(struct wording *wording, struct quantity quantity, double scale,
                         double narrow)
{
    double value = scale * quantity.value, interval = 1.96 * scale * quantity.sigma;
    if (!(interval > scale * narrow)) {
        add_number(wording, value, value != 0 ? fmax(fabs(value) / 100, scale * narrow / 20) : 1);
        return;
    }
    double last_digit = fmax(interval / 3, 1e-5 * fabs(value));
    add_number(wording, value, last_digit);
    wording_add(wording, " +/- ");
    add_number(wording, fmax(interval, last_digit), last_digit);
}

static double time_scale(const struct wording *wording)
{
    return wording->period > 0 ? wording->period : 1;
}

static void add_time(struct wording *wording, struct quantity time, double narrow)
{
    add_quantity(wording, time, time_scale(wording), fmax(narrow, WIDE * fabs(time.value)));
    wording_add(wording, wording->period > 0 ? " s" : " samples");
}

static void add_gain(struct wording *wording, struct quantity gain, double scale)
{
    const char *above = wording->output_unit, *below = wording->input_unit;
    add_quantity(wording, gain, scale, 0);
    if (*above && *below)
        wording_add(wording, strpbrk(below, "/ ") ? " %s/(%s)" : " %s/%s", above, below);
    else if (*above || *below)
        wording_add(wording, *above ? " %s a unit" : " per %s", *above ? above : below);
}

static void add_integrator(struct wording *wording, const struct effect *effect)
{
    wording_add(wording, effect->integrators > 1 ? "integrates twice at " : "integrates at ");
    add_gain(wording, effect->rate, pow(time_scale(wording), -(double)effect->integrators));
    wording_add(wording, " a %s%s", wording->period > 0 ? "second" : "sample",
                effect->integrators > 1 ? " squared" : "");
    if (isnan(effect->rate.sigma))
        return;
    wording_add(wording, " (or has a time constant over ");
    add_time(wording, (struct quantity){effect->least_time_constant, NAN}, 0);
    wording_add(wording, ")");
}

static void add_dynamics(struct wording *wording, const struct effect *effect)
{
    if (!effect->process.changes) {
        wording_add(wording, "; the rest is not determined by these data");
        return;
    }
    for (size_t i = 0; i < effect->lag_count; i++) {
        struct quantity time = effect->time_constants[i];
        wording_add(wording, i && i + 1 == effect->lag_count ? " and " : ", ");
        wording_add(wording, "%s", time.value < 0 ? "growing e-fold in " : "");
        if (time.sigma > fabs(time.value))
            wording_add(wording, "a time not determined by these data");
        else
            add_time(wording, (struct quantity){fabs(time.value), time.sigma}, 0);
    }
    for (size_t i = 0; i < effect->resonance_count; i++) {
        const struct resonance *own = &effect->resonances[i];
        wording_add(wording, ", resonance at ");
        add_quantity(wording, own->omega, 1 / (2 * M_PI * time_scale(wording)),
                     WIDE * own->omega.value);
        wording_add(wording, " %s with damping ", wording->period > 0 ? "Hz" : "cycles a sample");
        add_quantity(wording, own->damping, 1, WIDE * fabs(own->damping.value));
    }
    wording_add(wording, ", dead time ");
    add_time(wording, effect->dead_time, 2);
    if (effect->inverse)
        wording_add(wording, "; it starts the wrong way");
    else if (effect->process.form.zeros)
        wording_add(wording, "; it has %s too",
                    effect->process.form.zeros > 1 ? "zeros" : "a zero");
    if (effect->process.misfit > ROUGH)
        wording_add(wording, "; this form is %.0f%% off the step response",
                    100 * effect->process.misfit);
}

void wording_add_effect(struct wording *wording, const struct effect *effect)
{
    double bound = fabs(effect->gain.value) + fmax(0, 1.96 * effect->gain.sigma);
    switch (effect->finding) {
    case FINDING_UNDETERMINED:
        wording_add(wording, "not determined by these data");
        return;
    case FINDING_NO_EFFECT:
        wording_add(wording, "no effect seen, gain within +/- ");
        add_gain(wording, (struct quantity){bound, NAN}, 1);
        return;
    case FINDING_SETTLES:
        wording_add(wording, "gain ");
        add_gain(wording, effect->gain, 1);
        break;
    case FINDING_INTEGRATES:
        add_integrator(wording, effect);
        break;
    case FINDING_UNSTABLE:
        wording_add(wording, "unstable");
        break;
    }
    add_dynamics(wording, effect);
}
