// The candidates' free runs from the present, blended, and the slopes of that blend by the inputs.
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/model/tangent.h"
#include "daemon/core/query/forecast.h"

// Of the candidates' spread, by which one is moved to see how the blend follows.
static const double NUDGE = 1e-7;

struct runner {
    const struct candidate *candidate;
    double *values, *predicted;
    double *shares; // by horizon, and then by its own outputs
    struct tangent tangent;
};

struct forecast_blend {
    const struct forecast *forecast;
    size_t horizons; // beyond these, the shares stay as they are
    size_t count;
    struct runner *runners;
    struct blend *blends; // by output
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
                bool leads = ensemble->candidates[i] == ensemble->standings[o].leader;
                double share = blend->forecast->leaders_only ? leads : shares[i];
                size_t own = o - predictor->first_output;
                blend->runners[i].shares[t * predictor->lags.outputs + own] = share;
                blend_add(blend->blends, share, 0); // which leaves out one that is negligible
                matters[i] |= blend->blends->count || leads;
                blend->blends->count = 0;
            }
        }
}

struct forecast_blend *forecast_blend_create(const struct forecast *forecast)
{
    const struct ensemble *ensemble = &forecast->session->ensemble;
    struct arena *arena = forecast->arena;
    struct forecast_blend *blend = arena_take(arena, 1, sizeof *blend);
    struct runner *runners = arena_take(arena, ensemble->count, sizeof *runners);
    struct blend *blends = arena_take(arena, ensemble->outputs, sizeof *blends);
    bool *matters = arena_take(arena, ensemble->count, sizeof *matters);
    if (!blend || !runners || !blends || !matters)
        return NULL;
    *blend = (struct forecast_blend){forecast, MIN(forecast->steps - 1, ensemble->plan.length) + 1,
                                     0, runners, blends};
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

// The slope of the blend by each of its entries. The weights depend on the values, so it is not the
// entry's weight. It is taken about the blend's own value, so that an offset costs no digits.
static void find_influences(struct blend blend, struct blended blended, double *influences)
{
    double nudge = NUDGE * sqrt(blended.dissent), total = 0;
    for (size_t i = 0; i < blend.count; i++) {
        blend.entries[i].value -= blended.value;
        total += blend.entries[i].share;
    }
    double middle = blend_finish(&blend).value;
    for (size_t i = 0; i < blend.count; i++) {
        double value = blend.entries[i].value;
        blend.entries[i].value += nudge;
        double moved = blend.entries[i].value - value;
        influences[i] = moved > 0   ? (blend_finish(&blend).value - middle) / moved
                        : nudge > 0 ? 0 // it has run away
                                    : blend.entries[i].share / total;
        blend.entries[i].value = value;
    }
}

static void blend_slopes(const struct forecast_blend *blend, size_t output, size_t horizon,
                         struct blended blended, double *slopes)
{
    const struct blend *entries = &blend->blends[output];
    size_t columns = blend->forecast->columns;
    double influences[BLEND_LIMIT] = {0};
    find_influences(*entries, blended, influences);
    for (size_t column = 0; isnan(blended.value) && column < columns; column++)
        slopes[column] = NAN;
    for (const struct runner *runner = blend->runners; runner < blend->runners + blend->count;
         runner++) {
        const struct predictor *predictor = runner->candidate->predictor;
        size_t own = output - predictor->first_output;
        for (size_t i = 0; own < predictor->lags.outputs && i < entries->count; i++) {
            if (influences[i] == 0 || entries->entries[i].value != runner->predicted[own] ||
                entries->entries[i].share !=
                    runner->shares[horizon * predictor->lags.outputs + own])
                continue;
            predictor->model.kernel->add_scaled(
                slopes, influences[i], runner->tangent.outputs + own * runner->tangent.stride,
                columns);
            influences[i] = 0; // an equal candidate takes the next entry
            break;
        }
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
        if (forecast->columns)
            tangent_clear(&runner->tangent, predictor);
    }
    for (size_t t = 0; t < forecast->steps; t++) {
        size_t horizon = MIN(t, blend->horizons - 1);
        for (struct runner *runner = blend->runners; runner < end; runner++) {
            struct predictor *predictor = runner->candidate->predictor;
            size_t outputs = predictor->lags.outputs;
            state_coast(predictor, runner->values, forecast->rows + t * forecast->stride,
                        forecast->stride, runner->predicted);
            if (forecast->columns)
                differentiate(forecast, runner, t);
            for (size_t own = 0; own < outputs; own++)
                blend_add(&blend->blends[predictor->first_output + own],
                          runner->shares[horizon * outputs + own], runner->predicted[own]);
        }
        for (size_t o = 0; o < forecast->session->ensemble.outputs; o++) {
            size_t cell = o * forecast->steps + t;
            struct blended blended = blend_finish(&blend->blends[o]);
            outlook->values[cell] = blended.value;
            outlook->variances[cell] = blended.dissent;
            if (forecast->columns)
                blend_slopes(blend, o, horizon, blended,
                             outlook->slopes + cell * forecast->columns);
            blend->blends[o].count = 0;
        }
    }
}
