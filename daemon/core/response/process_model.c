#include "daemon/core/response/process_model.h"

#include <complex.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/base/regression.h"

enum { POINTS_PER_FOLD = 16, MOST_POINTS = 400, ITERATIONS = 40 };
// With a row more for each parameter, which damps its step.
enum { ROWS = MOST_POINTS + PROCESS_PARAMETER_LIMIT + KERNEL_PAD };

// A form will do if its misfit is within so many of the band's deviations. What that allows is
// bounded, as a share of the peak, and is a usual share if there is no band.
static const double CHANCE = 2.5, LEAST_MISFIT = 0.0005, USUAL_MISFIT = 0.005, MOST_MISFIT = 0.05;
// Zeros make the dead time uncertain, so they are not brought in to mend less than this.
static const double ZEROS_MISFIT = 0.002;
// A filter against aliasing rounds a step's corner, by about this share of its steepest rise.
static const double ROUNDING = 0.05;
// If none will, each further parameter must cut the misfit by about this share.
static const double PARAMETER_COST = 0.15;
static const double ONSET = 0.02; // of the peak

static const struct {
    size_t order, zeros;
} forms[] = {{0, 0}, {1, 0}, {2, 0}, {3, 0}, {1, 1}, {2, 1}, {3, 1},
             {3, 2}, {4, 2}, {4, 3}, {5, 4}, {6, 4}, {6, 5}};

struct step_fit {
    const struct confidence_band *step;
    const struct dynamics *sampled;
    size_t count, times[MOST_POINTS];
    double length, peak, onset, steepest;
    struct regression regression;
    double target[ROWS], residual[ROWS];
    double columns[PROCESS_PARAMETER_LIMIT][ROWS]; // d step / d parameter
};

struct attempt {
    struct process_form form;
    double squares;
};

// A pair's members are neighbours. Of two real poles of one factor, the slower comes first.
static void process_form_poles(const struct process_form *form, double complex *poles)
{
    const double *factor = form->parameters + 1;
    for (size_t i = 0; i + 1 < form->order; i += 2) {
        // Poles that meet are kept just apart, so that each has a residue.
        double half = factor[i] / 2, square = half * half - factor[i + 1];
        double least = 1e-9 * half * half + 1e-20;
        double complex root = csqrt(fabs(square) < least ? least : square);
        poles[i] = -half + root;
        poles[i + 1] = -half - root;
    }
    if (form->order % 2)
        poles[form->order - 1] = -factor[form->order - 1];
}

void process_form_polynomials(const struct process_form *form, double *numerator,
                              double *denominator)
{
    double complex poles[PROCESS_ORDER_LIMIT], product[PROCESS_ORDER_LIMIT + 1] = {1};
    const double *own = form->parameters + 1 + form->order;
    double direct = form->zeros == form->order ? own[form->order] : 0;
    process_form_poles(form, poles);
    for (size_t j = 0; j < form->order; j++)
        for (size_t k = j + 2; k-- > 0;)
            product[k] = (k ? product[k - 1] : 0) - poles[j] * product[k];
    for (size_t k = 0; k <= form->order; k++)
        denominator[k] = creal(product[k]);
    for (size_t k = 0; k <= form->zeros; k++)
        numerator[k] = (k < form->order ? own[k] : 0) + direct * denominator[k];
}

// The step response of each of N's terms, by partial fractions.
static void fill_terms(const struct step_fit *fit, const struct process_form *form,
                       double (*terms)[ROWS])
{
    double complex poles[PROCESS_ORDER_LIMIT];
    size_t order = form->order, proper = MIN(order, form->zeros + 1);
    process_form_poles(form, poles);
    memset(terms, 0, (form->zeros + 1) * sizeof *terms);
    for (size_t j = 0; j < order; j++) {
        double complex pole = poles[j], residue = cimag(pole) > 0 ? 2 : 1;
        for (size_t other = 0; other < order; other++)
            residue /= other == j ? 1 : pole - poles[other];
        double complex inverse = 1 / pole;
        double size = cabs(pole);
        for (size_t i = 0; cimag(pole) >= 0 && i < fit->count; i++) {
            double t = (double)fit->times[i] - form->parameters[0];
            if (t <= 0)
                continue;
            double complex mode = cimag(pole) > 0 ? cexp(pole * t) : exp(creal(pole) * t);
            terms[0][i] +=
                creal(residue * (size * t < 1e-4 ? t * (1 + pole * t * (0.5 + pole * t / 6))
                                                 : (mode - 1) * inverse));
            for (size_t k = 1; k < proper; k++, mode *= pole)
                terms[k][i] += creal(residue * mode);
        }
        if (cimag(pole) > M_PI) // the samples could not show it
            terms[0][0] = NAN;
    }
    for (size_t i = 0; form->zeros == order && i < fit->count; i++)
        terms[order][i] = fmax(0, fmin(1, (double)fit->times[i] - form->parameters[0] + 1));
}

// Sets the numerator to the best for the delay and poles, and leaves its terms in the regression.
static struct attempt solve_numerator(struct step_fit *fit, struct process_form form)
{
    double(*terms)[ROWS] = fit->columns + 1 + form.order;
    form.parameters[0] = fmax(form.parameters[0], -1); // an input that acts in its own row
    fill_terms(fit, &form, terms);
    fit->regression.count = 0;
    bool finite = true;
    for (size_t k = 0; k <= form.zeros; k++) {
        regression_add(&fit->regression, terms[k]);
        finite &= isfinite(fit->regression.kernel->dot(terms[k], terms[k], fit->count));
    }
    double squares = regression_solve(&fit->regression, fit->target, fit->residual,
                                      form.parameters + 1 + form.order);
    return (struct attempt){form, finite && isfinite(squares) ? squares : INFINITY};
}

// After solve_numerator, for the delay and the poles.
static void differentiate(struct step_fit *fit, const struct process_form *form)
{
    double terms[PROCESS_ORDER_LIMIT + 1][ROWS], slowest = 1 / fit->length;
    for (size_t p = 0; p <= form->order; p++) {
        struct process_form moved = *form;
        double scale = p == 0  ? 10
                       : p % 2 ? slowest
                               : slowest * (slowest + fabs(form->parameters[p - 1]));
        double nudge = 1e-5 * (scale + (p ? fabs(form->parameters[p]) : 0));
        moved.parameters[p] += nudge;
        fill_terms(fit, &moved, terms);
        memset(fit->columns[p], 0, sizeof fit->columns[p]);
        for (size_t k = 0, own = 1 + form->order; k <= form->zeros; k++, own++)
            for (size_t i = 0; i < fit->count; i++)
                fit->columns[p][i] +=
                    form->parameters[own] * (terms[k][i] - fit->columns[own][i]) / nudge;
    }
}

// Prepares a regression on every parameter's column. Damping is relative to what a column has
// beyond the numerator's, which are solved exactly.
static void regress_on_all(struct step_fit *fit, const struct process_form *form, double damping)
{
    double left[ROWS], beyond[PROCESS_ORDER_LIMIT + 1];
    solve_numerator(fit, *form);
    for (size_t p = 0; p <= form->order; p++) {
        fit->columns[p][fit->count + p] = 0;
        beyond[p] = regression_solve(&fit->regression, fit->columns[p], left, NULL);
    }
    for (size_t p = 0; p <= form->order; p++) {
        fit->columns[p][fit->count + p] = sqrt(damping * beyond[p]);
        regression_add(&fit->regression, fit->columns[p]);
    }
}

// The change in each parameter that best accounts for `change`, and in `left` the rest.
static double account_for(const struct step_fit *fit, const struct process_form *form,
                          const double *change, double *left, double *parameters)
{
    double found[PROCESS_PARAMETER_LIMIT];
    double squares = regression_solve(&fit->regression, change, left, found);
    memcpy(parameters, found + form->zeros + 1, (form->order + 1) * sizeof *found);
    memcpy(parameters + form->order + 1, found, (form->zeros + 1) * sizeof *found);
    return squares;
}

// Levenberg-Marquardt, with the numerator projected out.
static struct attempt refine(struct step_fit *fit, struct attempt best)
{
    double damping = 1e-3, left[ROWS], move[PROCESS_PARAMETER_LIMIT];
    bool moved = true;
    for (size_t i = 0; i < ITERATIONS && isfinite(best.squares) && damping < 1e4; i++) {
        if (moved) {
            solve_numerator(fit, best.form);
            differentiate(fit, &best.form);
        }
        regress_on_all(fit, &best.form, damping);
        account_for(fit, &best.form, fit->residual, left, move);
        struct process_form form = best.form;
        for (size_t p = 0; p <= form.order; p++)
            form.parameters[p] += move[p];
        struct attempt next = solve_numerator(fit, form);
        bool stalled = next.squares > 0.9999 * best.squares;
        moved = next.squares < best.squares;
        best = moved ? next : best;
        damping *= moved ? 0.1 : 10;
        if (moved && stalled)
            break;
    }
    return best;
}

// The form with this pole too, and its mate if it has one.
static struct process_form with_pole(struct process_form form, double complex pole)
{
    double *factor = form.parameters + 1, rate = -creal(pole);
    if (cimag(pole) > 0) {
        memmove(factor + 2, factor, form.order++ * sizeof *factor);
        factor[0] = 2 * rate;
        factor[1] = creal(pole * conj(pole));
    } else if (form.order % 2) {
        factor[form.order] = factor[form.order - 1] * rate;
        factor[form.order - 1] += rate;
    } else {
        factor[form.order] = rate;
    }
    form.order++;
    return form;
}

static void keep_better(struct attempt *best, struct attempt other)
{
    if (other.squares < best->squares)
        *best = other;
}

// A new pole may take its time constant out of the delay.
static void try_pole(struct step_fit *fit, struct attempt *best, const struct attempt *lower,
                     size_t zeros, double complex pole)
{
    if (!isfinite(lower->squares))
        return;
    struct process_form form = with_pole(lower->form, pole);
    double delays[] = {form.parameters[0], form.parameters[0] - 1 / cabs(pole), fit->onset - 1,
                       fit->onset};
    form.zeros = zeros;
    for (size_t i = 0; i < sizeof delays / sizeof *delays; i++) {
        form.parameters[0] = delays[i];
        keep_better(best, solve_numerator(fit, form));
    }
}

// Starts from the best of the same order, and of the two below with a pole or a pair added.
static struct attempt fit_form(struct step_fit *fit, const struct attempt *by_order, size_t order,
                               size_t zeros)
{
    struct attempt starts[] = {{.squares = INFINITY}, {.squares = INFINITY}, by_order[order]};
    const struct dynamics *sampled = fit->sampled;
    starts[2].form.zeros = zeros;
    if (isfinite(starts[2].squares))
        starts[2] = solve_numerator(fit, starts[2].form);
    for (size_t i = 0; order > 0 && i < sampled->pole_count; i++) {
        double complex pole = clog(sampled->real[i] + I * fabs(sampled->imaginary[i]));
        pole = creal(pole) + I * fmin(fabs(cimag(pole)), 0.99 * M_PI);
        size_t added = cimag(pole) > 0 ? 2 : 1;
        if (sampled->imaginary[i] >= 0 && added <= order)
            try_pole(fit, &starts[added - 1], &by_order[order - added], zeros, pole);
    }
    for (size_t time = 1; order > 0 && time < (size_t)fit->length; time *= 4)
        try_pole(fit, &starts[0], &by_order[order - 1], zeros, -1 / (double)time);
    struct attempt best = {.squares = INFINITY};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        keep_better(&best, refine(fit, starts[i]));
    return best;
}

// Fills the model's changes, and returns the misfit that the band's own errors would leave.
static double carry_band(struct step_fit *fit, struct process_model *model, double *misfits)
{
    const struct confidence_band *step = fit->step;
    double change[ROWS] = {0}, left[ROWS];
    solve_numerator(fit, model->form);
    differentiate(fit, &model->form);
    regress_on_all(fit, &model->form, 0);
    model->last = fit->residual[fit->count - 1];
    for (size_t k = 0; k < uncertainty_count(step->uncertainty); k++) {
        double *changes = model->changes + k * PROCESS_CHANGES;
        for (size_t i = 0; i < fit->count; i++)
            change[i] = step->changes[k * step->length + fit->times[i]];
        misfits[k] = sqrt(account_for(fit, &model->form, change, left, changes));
        changes[PROCESS_CHANGES - 1] = left[fit->count - 1];
    }
    return uncertainty_sigma(step->uncertainty, misfits, 1);
}

static double allowed_misfit(struct step_fit *fit, struct process_model *model, double *misfits,
                             double scale)
{
    double chance = CHANCE * carry_band(fit, model, misfits);
    return isnan(chance) ? USUAL_MISFIT * scale
                         : fmin(MOST_MISFIT * scale, hypot(chance, LEAST_MISFIT * scale));
}

// Points crowd about the onset, so that each time scale counts alike. Returns a pure delay.
static struct process_form choose_points(struct step_fit *fit, size_t length)
{
    const double *values = fit->step->values;
    size_t onset = 0, half = 0;
    for (size_t t = 0; t < length; t++) {
        fit->peak = fmax(fit->peak, fabs(values[t]));
        fit->steepest = fmax(fit->steepest, fabs(values[t] - (t ? values[t - 1] : 0)));
    }
    while (fabs(values[onset]) < ONSET * fit->peak)
        onset++;
    while (fabs(values[half]) < fit->peak / 2)
        half++;
    for (size_t t = 0; t < length && fit->count < MOST_POINTS;
         t += 1 + (t < onset ? onset - t : t - onset) / POINTS_PER_FOLD) {
        fit->times[fit->count] = t;
        fit->target[fit->count++] = values[t];
    }
    fit->length = (double)length;
    fit->onset = (double)onset;
    return (struct process_form){.parameters = {(double)half - 0.01}};
}

// Such a pole is gone before the next sample, so it can only be fitting the band's noise.
static bool has_too_fast_pole(const struct process_form *form)
{
    double complex poles[PROCESS_ORDER_LIMIT];
    bool found = false;
    process_form_poles(form, poles);
    for (size_t i = 0; i < form->order; i++)
        found |= creal(poles[i]) < -M_PI;
    return found;
}

bool process_model_fit(struct process_model *model, const struct confidence_band *step,
                       size_t length, bool filtered, const struct dynamics *sampled,
                       const struct kernel *kernel, struct arena *arena)
{
    size_t directions = uncertainty_count(step->uncertainty);
    struct step_fit *fit = arena_take(arena, 1, sizeof *fit);
    double *misfits = arena_doubles(arena, directions), least_cost = INFINITY;
    *model = (struct process_model){.changes = arena_doubles(arena, directions * PROCESS_CHANGES)};
    if (arena->failed)
        return false;
    fit->step = step;
    fit->sampled = sampled;
    struct attempt by_order[PROCESS_ORDER_LIMIT + 1] = {{choose_points(fit, length)}};
    struct attempt chosen = {.squares = INFINITY};
    for (size_t order = 1; order <= PROCESS_ORDER_LIMIT; order++)
        by_order[order].squares = INFINITY;
    regression_init(&fit->regression, fit->count + PROCESS_ORDER_LIMIT + 1, PROCESS_PARAMETER_LIMIT,
                    kernel, arena);
    double scale = fit->peak * sqrt((double)fit->count);
    double rounding = filtered ? ROUNDING * fit->steepest * sqrt((double)fit->count) : 0;
    for (size_t f = 0; f < sizeof forms / sizeof *forms && !arena->failed; f++) {
        if (forms[f].zeros && sqrt(chosen.squares) < ZEROS_MISFIT * scale)
            break;
        struct attempt attempt = fit_form(fit, by_order, forms[f].order, forms[f].zeros);
        keep_better(&by_order[forms[f].order], attempt);
        if (!isfinite(attempt.squares) || has_too_fast_pole(&attempt.form))
            continue;
        model->form = attempt.form;
        double misfit = sqrt(attempt.squares);
        bool will_do = misfit <= hypot(rounding, allowed_misfit(fit, model, misfits, scale));
        double cost = log(misfit) + PARAMETER_COST * (double)process_form_size(&attempt.form);
        chosen = will_do || cost < least_cost ? attempt : chosen;
        least_cost = fmin(least_cost, cost);
        if (will_do)
            break;
    }
    if (!isfinite(chosen.squares))
        return false;
    model->form = chosen.form;
    model->misfit = sqrt(chosen.squares) / scale;
    carry_band(fit, model, misfits);
    return true;
}
