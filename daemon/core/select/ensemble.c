// One row's way through the candidates.
#include "daemon/core/select/ensemble.h"

static struct numbered_row newest_row(const struct ensemble *ensemble)
{
    const struct history *history = ensemble->history;
    return (struct numbered_row){history_back(history, 0), history->stride, history->total - 1,
                                 history_count(history) - 1};
}

static bool follows(const struct candidate *candidate, size_t output)
{
    return !candidate->standby && predictor_has_output(candidate->predictor, output);
}

static void predict_ahead(struct ensemble *ensemble, const struct numbered_row *row, double *ahead)
{
    size_t steps = ensemble->policy.ahead_steps, slot = row->number % steps;
    for (size_t i = 0; i < ensemble->count; i++) {
        struct candidate *candidate = ensemble->candidates[i];
        candidate->ahead[slot].active = false;
        if (!candidate->standby)
            forecast_run_begin(&candidate->ahead[slot], candidate);
    }
    for (size_t o = 0; o < ensemble->outputs; o++) {
        ensemble_shares(ensemble, o, (double)steps, ensemble->shares);
        for (size_t i = 0; i < ensemble->count; i++) {
            struct candidate *candidate = ensemble->candidates[i];
            if (predictor_has_output(candidate->predictor, o))
                candidate->ahead[slot].shares[o - candidate->predictor->first_output] =
                    ensemble->shares[i];
        }
    }
    for (size_t i = 0; i < ensemble->count; i++)
        for (struct forecast_run *run = ensemble->candidates[i]->ahead;
             run < ensemble->candidates[i]->ahead + steps; run++)
            if (run->active)
                forecast_run_step(run, ensemble->candidates[i], row);
    for (size_t o = 0; o < ensemble->outputs; o++) {
        struct blend blend;
        blend.count = 0;
        for (size_t i = 0; i < ensemble->count; i++) {
            const struct candidate *candidate = ensemble->candidates[i];
            const struct forecast_run *run = &candidate->ahead[(slot + 1) % steps];
            size_t own = o - candidate->predictor->first_output;
            if (predictor_has_output(candidate->predictor, o) && run->active && run->steps == steps)
                blend_add(&blend, run->shares[own], run->predicted[own], i);
        }
        ahead[o] = blend_finish(&blend).value;
    }
}

void ensemble_predict(struct ensemble *ensemble, double *ahead)
{
    struct numbered_row row = newest_row(ensemble);
    if (ahead)
        predict_ahead(ensemble, &row, ahead);
    for (size_t i = 0; i < ensemble->count; i++)
        if (!ensemble->candidates[i]->standby)
            candidate_predict(ensemble->candidates[i], &row);
}

// A share is the recent squared error to the power -8.
static double one_step_share(double loss, double least)
{
    double ratio = least / loss;
    ratio *= ratio;
    ratio *= ratio;
    return loss == least ? 1 : ratio * ratio;
}

struct expectation ensemble_expect(struct ensemble *ensemble, size_t output)
{
    double *losses = ensemble->shares, least = INFINITY, total = 0;
    struct expectation sum = {0};
    for (size_t i = 0; i < ensemble->count; i++) {
        struct candidate *candidate = ensemble->candidates[i];
        size_t own = output - candidate->predictor->first_output;
        losses[i] = NAN;
        if (!follows(candidate, output))
            continue;
        candidate_expect(candidate, own);
        if (!isnan(candidate->variances[own]) && ensemble_is_weighted(ensemble, candidate, output))
            losses[i] = candidate->losses[own * LOSSES];
        least = losses[i] < least ? losses[i] : least;
    }
    for (size_t i = 0; i < ensemble->count; i++) {
        const struct candidate *candidate = ensemble->candidates[i];
        size_t own = output - candidate->predictor->first_output;
        double share = one_step_share(losses[i], least);
        if (!(share > 1e-9))
            continue;
        total += share;
        sum.value += share * candidate->estimator->predicted[own];
        sum.variance += share * candidate->variances[own];
        sum.recently_learnt += share * estimator_recently_learnt(candidate->estimator, own);
    }
    if (total == 1)
        return sum;
    return (struct expectation){sum.value / total, sum.variance / total,
                                sum.recently_learnt / total};
}

void ensemble_correct(struct ensemble *ensemble, size_t output, double measured,
                      enum candidate_learning learning)
{
    for (size_t i = 0; i < ensemble->count; i++) {
        struct candidate *candidate = ensemble->candidates[i];
        enum candidate_learning own = learning;
        size_t place = output - candidate->predictor->first_output;
        if (!follows(candidate, output))
            continue;
        // A model that was fitted elsewhere has yet to meet this rig's noise.
        if (own == LEARN_NOTHING && candidate->estimator->noise[place].samples < NOISE_MEMORY)
            own = LEARN_NOISE;
        candidate_correct(candidate, place, measured, own);
    }
}

// Notes how the blend of one set of scored forecasts did on this row.
static void note_blend(struct ensemble *ensemble, size_t slot, size_t output, double measured)
{
    struct selection *selection = &ensemble->selections[output];
    struct blend blend;
    blend.count = 0;
    struct forecast_outcome outcome = {slot, .measured = measured, .selected = NAN};
    for (size_t i = 0; i < ensemble->count; i++) {
        const struct candidate *candidate = ensemble->candidates[i];
        const struct forecast_run *run = &candidate->scored[slot];
        size_t own = output - candidate->predictor->first_output;
        if (!run->active || run->steps == 0 || !follows(candidate, output))
            continue;
        outcome.steps = run->steps;
        outcome.selected =
            candidate == selection->selected ? run->predicted[own] : outcome.selected;
        blend_add(&blend, run->shares[own * BANDS + band_of(run->steps)], run->predicted[own], i);
    }
    struct blended blended = blend_finish(&blend);
    outcome.blend = blended.value;
    outcome.dissent = blended.dissent;
    if (!isnan(outcome.blend))
        forecast_errors_note(&selection->forecast_errors, &outcome, ensemble->plan.length);
}

static void begin_forecasts(struct ensemble *ensemble, size_t slot)
{
    for (size_t o = 0; o < ensemble->outputs; o++) {
        struct selection *selection = &ensemble->selections[o];
        forecast_errors_begin(&selection->forecast_errors, slot, selection->last,
                              ensemble->plan.fade);
        for (size_t band = 0; band <= band_of(ensemble->plan.length); band++) {
            ensemble_shares(ensemble, o, band_middle(band), ensemble->shares);
            for (size_t i = 0; i < ensemble->count; i++) {
                struct candidate *candidate = ensemble->candidates[i];
                if (predictor_has_output(candidate->predictor, o))
                    candidate->scored[slot]
                        .shares[(o - candidate->predictor->first_output) * BANDS + band] =
                        ensemble->shares[i];
            }
        }
    }
}

void ensemble_advance(struct ensemble *ensemble)
{
    struct numbered_row row = newest_row(ensemble);
    const double *measured = row.values + ensemble->inputs;
    bool begun = false, instructive = row_is_instructive(row.values, row.stride);
    unsigned under_way = 0;
    for (size_t i = 0; i < ensemble->count; i++)
        if (!ensemble->candidates[i]->standby)
            under_way |= candidate_advance(ensemble->candidates[i], &row, &ensemble->plan);
    for (size_t o = 0; o < ensemble->outputs; o++) {
        if (isnan(measured[o]))
            continue;
        ensemble->selections[o].last = measured[o];
        for (size_t slot = 0; instructive && under_way >> slot; slot++)
            if (under_way >> slot & 1)
                note_blend(ensemble, slot, o, measured[o]);
    }
    size_t slot = 0;
    for (size_t i = 0; i < ensemble->count; i++)
        if (!ensemble->candidates[i]->standby)
            begun = candidate_begin_forecast(ensemble->candidates[i], &row, &ensemble->plan, &slot);
    if (begun)
        begin_forecasts(ensemble, slot);
}

void ensemble_restart_states(struct ensemble *ensemble)
{
    for (size_t i = 0; i < ensemble->count; i++)
        candidate_restart(ensemble->candidates[i]);
}
