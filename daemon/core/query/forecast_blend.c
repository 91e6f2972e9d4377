// The candidates' free runs from the present, blended, and the slopes of that blend by the inputs.
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/model/tangent.h"
#include "daemon/core/query/forecast.h"

struct runner {
    const struct candidate *candidate;
    double *values, *predicted;
    double *shares; // by horizon, and then by its own outputs
    struct tangent tangent;
    bool has_run_away;
};

struct forecast_blend {
    const struct forecast *forecast;
    size_t horizons; // beyond these, the shares stay as they are
    size_t count;
    struct runner *runners;
};

// Fills each candidate's shares, and marks those that matter.
static void find_shares(struct forecast_blend *blend, bool *matters)
{
    const struct ensemble *ensemble = &blend->forecast->session->ensemble;
    double *shares = arena_doubles(blend->forecast->arena, ensemble->count);
    for (size_t t = 0; shares && t < blend->horizons; t++)
        for (size_t o = 0; o < ensemble->outputs; o++) {
            ensemble_shares(ensemble, o, (double)t + 1, shares);
            for (size_t i = 0; i < ensemble->count; i++) {
                const struct predictor *predictor = ensemble->candidates[i]->predictor;
                if (!predictor_has_output(predictor, o))
                    continue;
                bool is_selected = ensemble->candidates[i] == ensemble->selections[o].selected;
                double share = blend->forecast->selected_only ? is_selected : shares[i];
                size_t own = o - predictor->first_output;
                blend->runners[i].shares[t * predictor->lags.outputs + own] = share;
                matters[i] |= blend_heeds(share) || is_selected;
            }
        }
}

struct forecast_blend *forecast_blend_create(const struct forecast *forecast)
{
    const struct ensemble *ensemble = &forecast->session->ensemble;
    struct arena *arena = forecast->arena;
    struct forecast_blend *blend = arena_take(arena, 1, sizeof *blend);
    struct runner *runners = arena_take(arena, ensemble->count, sizeof *runners);
    bool *matters = arena_take(arena, ensemble->count, sizeof *matters);
    if (!blend || !runners || !matters)
        return NULL;
    *blend = (struct forecast_blend){forecast, MIN(forecast->steps - 1, ensemble->plan.length) + 1,
                                     0, runners};
    for (size_t i = 0; i < ensemble->count; i++)
        runners[i] = (struct runner){
            ensemble->candidates[i],
            .shares = arena_doubles(arena, blend->horizons *
                                               ensemble->candidates[i]->predictor->lags.outputs)};
    find_shares(blend, matters);
    for (size_t i = 0; i < ensemble->count; i++) {
        if (!matters[i])
            continue;
        const struct predictor *predictor = runners[i].candidate->predictor;
        runners[i].values = arena_doubles(arena, state_size(predictor));
        runners[i].predicted = arena_doubles(arena, predictor->lags.outputs);
        if (forecast->columns)
            tangent_init(&runners[i].tangent, predictor, forecast->columns, arena);
        runners[blend->count++] = runners[i];
    }
    return blend;
}

static void differentiate(const struct forecast *forecast, struct runner *runner, size_t step)
{
    struct predictor *predictor = runner->candidate->predictor;
    ptrdiff_t sources[REGRESSOR_LIMIT];
    for (size_t i = 0; i < predictor->input_taps; i++) {
        struct tap tap = predictor->taps[i];
        sources[i] = step < forecast->past + tap.lag
                         ? TANGENT_FIXED
                         : (ptrdiff_t)(tap.channel * forecast->moves +
                                       forecast_move_at(forecast, step - tap.lag));
    }
    tangent_step(&runner->tangent, predictor, sources);
}

// More than the range's width outside it.
static bool is_far_out(const struct runner *runner, size_t output)
{
    const struct candidate *candidate = runner->candidate;
    size_t own = output - candidate->predictor->first_output;
    double middle = (candidate->low[own] + candidate->high[own]) / 2;
    return !(fabs(runner->predicted[own] - middle) <= 1.5 * candidate_width(candidate, own));
}

// A model can be sound wherever it was scored and unstable elsewhere, so its share is no proof. It
// is out for the rest of the forecast once it goes far where the selected model does not.
static void gather(struct forecast_blend *blend, size_t output, size_t horizon,
                   struct blend *values)
{
    const struct candidate *selected =
        blend->forecast->session->ensemble.selections[output].selected;
    const struct runner *leading = blend->runners;
    values->count = 0;
    if (!selected)
        return;
    while (leading->candidate != selected)
        leading++;
    for (size_t i = 0; i < blend->count; i++) {
        struct runner *runner = &blend->runners[i];
        const struct predictor *predictor = runner->candidate->predictor;
        size_t own = output - predictor->first_output;
        if (!predictor_has_output(predictor, output))
            continue;
        runner->has_run_away |= is_far_out(runner, output) && !is_far_out(leading, output);
        if (!runner->has_run_away || runner == leading)
            blend_add(values, runner->shares[horizon * predictor->lags.outputs + own],
                      runner->predicted[own], i);
    }
    if (!values->count)
        blend_add(values, 1, leading->predicted[output - selected->predictor->first_output],
                  (size_t)(leading - blend->runners));
}

static void blend_slopes(const struct forecast_blend *blend, size_t output,
                         const struct blend *values, double *slopes)
{
    size_t columns = blend->forecast->columns;
    for (size_t column = 0; !values->count && column < columns; column++)
        slopes[column] = NAN;
    for (size_t i = 0; i < values->count; i++) {
        const struct runner *runner = &blend->runners[values->entries[i].source];
        const struct predictor *predictor = runner->candidate->predictor;
        size_t own = output - predictor->first_output;
        if (values->entries[i].share > 0)
            predictor->model.kernel->add_scaled(
                slopes, values->entries[i].share,
                runner->tangent.outputs + own * runner->tangent.stride, columns);
    }
}

void forecast_blend_run(struct forecast_blend *blend, const struct forecast_outlook *outlook)
{
    const struct forecast *forecast = blend->forecast;
    struct runner *end = blend->runners + blend->count;
    for (struct runner *runner = blend->runners; runner < end; runner++) {
        const struct predictor *predictor = runner->candidate->predictor;
        memcpy(runner->values, runner->candidate->estimator->state.values,
               state_size(predictor) * sizeof(double));
        runner->has_run_away = false;
        if (forecast->columns)
            tangent_clear(&runner->tangent, predictor);
    }
    for (size_t t = 0; t < forecast->steps; t++) {
        for (struct runner *runner = blend->runners; runner < end; runner++) {
            state_coast(runner->candidate->predictor, runner->values,
                        forecast->rows + t * forecast->stride, forecast->stride, runner->predicted);
            if (forecast->columns)
                differentiate(forecast, runner, t);
        }
        for (size_t o = 0; o < forecast->session->ensemble.outputs; o++) {
            size_t cell = o * forecast->steps + t;
            struct blend values;
            gather(blend, o, MIN(t, blend->horizons - 1), &values);
            struct blended blended = blend_finish(&values);
            outlook->values[cell] = blended.value;
            outlook->variances[cell] = blended.dissent;
            if (forecast->columns)
                blend_slopes(blend, o, &values, outlook->slopes + cell * forecast->columns);
        }
    }
}
