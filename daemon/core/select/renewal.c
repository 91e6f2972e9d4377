// Beginning a search, and admitting the candidates that it finds.
//
// A search's result is taken up a fixed number of rows after it began, so the session is the same
// whether another thread ran it meanwhile or it runs only then.
#include <string.h>
#include <sys/param.h>

#include "daemon/core/select/ensemble.h"

enum { LONGEST_WAIT = 1000, RECALL_ROWS = 512 };

// A plant is new if new models win this share of its forecasts.
static const double CONVINCING = 0.7;
// A candidate on standby comes back when the selected model's squared errors are this many times
// its last.
static const double RECALL_RATIO = 2;

static void catch_up(struct ensemble *ensemble, struct candidate *candidate, size_t count)
{
    struct record rows = history_latest(ensemble->history, SIZE_MAX);
    count = MIN(count, rows.count);
    candidate_replay(candidate, &rows, rows.count - count, ensemble->history->total - count,
                     &ensemble->plan, true);
}

// Like a newcomer, each starts level with the selected model, and the latest rows test it.
static void recall_standbys(struct ensemble *ensemble)
{
    for (size_t i = 0; i < ensemble->count; i++) {
        struct candidate *candidate = ensemble->candidates[i];
        size_t output = candidate->predictor->first_output;
        const struct candidate *selected = ensemble->selections[output].selected;
        if (!candidate->standby || !selected ||
            *candidate_losses(selected, output) <= RECALL_RATIO * *candidate->losses)
            continue;
        memcpy(candidate->losses, candidate_losses(selected, output), LOSSES * sizeof(double));
        candidate->standby = false;
        candidate->retired_at = 0;
        candidate_restart(candidate);
        catch_up(ensemble, candidate, RECALL_ROWS);
    }
}

// A newcomer starts level with the best, and rises or falls by what it then forecasts.
static void note_best_losses(struct ensemble *ensemble)
{
    for (size_t at = 0; at < ensemble->outputs * LOSSES; at++) {
        double least = INFINITY;
        for (size_t i = 0; i < ensemble->count; i++) {
            const struct candidate *candidate = ensemble->candidates[i];
            if (ensemble_is_weighted(ensemble, candidate, at / LOSSES))
                least = fmin(least, candidate_losses(candidate, at / LOSSES)[at % LOSSES]);
        }
        ensemble->starting_losses[at] = isinf(least) ? 0 : least;
    }
}

static void begin_search(struct ensemble *ensemble)
{
    struct schedule *schedule = &ensemble->schedule;
    ensemble_schedule_next_search(ensemble);
    struct record rows = ensemble_plant_rows(ensemble, search_rows(&ensemble->policy.learner));
    struct search *search = ensemble->search =
        search_create(&ensemble->policy, rows.count, rows.stride);
    if (!search)
        return;
    memcpy((double *)search->record.rows, rows.rows, rows.count * rows.stride * sizeof(double));
    search->end = ensemble->history->total;
    search->plan = ensemble->plan;
    search->rate_share = ensemble->rate_share;
    search->lags = ensemble->lagged;
    search->wanted = ensemble->wanted;
    // A model of a well-excited plant must not give way to one of a single sine.
    search->only_if_sound = ensemble->examined && schedule->age > SEARCH_ROWS &&
                            policy_studies_outputs(&ensemble->policy) &&
                            !ensemble_has_flaw(ensemble);
    for (size_t o = 0; o < MIN(ensemble->outputs, MOST_STUDIED_OUTPUTS); o++) {
        const struct candidate *selected = ensemble->selections[o].selected;
        if (selected && selected->kind == CANDIDATE_STATE &&
            (search->incumbents[o] = predictor_copy(selected->predictor)))
            search->incumbents[o]->first_output = o;
    }
    note_best_losses(ensemble);
    schedule->result_row =
        search->end + (ensemble_is_ready(ensemble) ? MIN(LONGEST_WAIT, 4 + rows.count / 8) : 0);
}

// Linear models of one form learn the same from the same rows, so the newer takes the older's place
// and its record. Side by side, they would outvote the rest.
static void succeed_twin(struct ensemble *ensemble, struct candidate *newer)
{
    for (size_t i = 0; i < ensemble->count; i++) {
        struct candidate *older = ensemble->candidates[i];
        if (older->kind == CANDIDATE_LINEAR &&
            ensemble_is_weighted(ensemble, older, newer->predictor->first_output) &&
            lags_equal(&older->predictor->lags, &newer->predictor->lags) &&
            older->estimator->settings.mobility == newer->estimator->settings.mobility) {
            memcpy(newer->losses, older->losses, LOSSES * sizeof(double));
            older->retired_at = ensemble->history->total;
        }
    }
}

// The rows since the search began are the newcomer's first test.
static void admit(struct ensemble *ensemble, struct candidate *candidate, uint64_t end)
{
    const struct predictor *predictor = candidate->predictor;
    memcpy(candidate->losses, ensemble->starting_losses + predictor->first_output * LOSSES,
           predictor->lags.outputs * LOSSES * sizeof(double));
    catch_up(ensemble, candidate, ensemble->history->total - end);
    if (candidate->kind == CANDIDATE_LAGGED && candidate->estimator->broken)
        ensemble->rate_share /= 2;
    else if (candidate->kind == CANDIDATE_LAGGED)
        ensemble->lagged = predictor->lags;
    else if (candidate->kind == CANDIDATE_LINEAR && !candidate->estimator->broken &&
             !ensemble->schedule.earlier_age)
        succeed_twin(ensemble, candidate);
    if (candidate->estimator->broken)
        candidate_free(candidate);
    else
        ensemble_add(ensemble, candidate);
}

// The plant was not new if models of the few rows since do no better than the old ones.
static void confirm_change(struct ensemble *ensemble, size_t older)
{
    double most = 0;
    for (size_t o = 0; o < ensemble->outputs; o++) {
        double newer = 0;
        ensemble_shares(ensemble, o, (double)ensemble->plan.length, ensemble->shares);
        for (size_t i = older; i < ensemble->count; i++)
            newer += ensemble->shares[i];
        most = fmax(most, newer);
    }
    ensemble_settle_change(ensemble, most >= CONVINCING);
}

// A model that looks at an input in the very row where it follows the output has learnt the
// controller, and would go on winning by it.
static void retire_controllers(struct ensemble *ensemble)
{
    for (size_t i = 0; policy_studies_outputs(&ensemble->policy) && i < ensemble->count; i++) {
        struct candidate *candidate = ensemble->candidates[i];
        const struct lags *lags = &candidate->predictor->lags;
        for (size_t at = 0; at < lags->outputs * lags->inputs; at++) {
            size_t input = at % lags->inputs,
                   output = candidate->predictor->first_output + at / lags->inputs;
            if (ensemble->selections[output].findings[input].same_row &&
                lags_include(lags, input, 0) && !ensemble->policy.limits.fixed[input].first &&
                ensemble_is_weighted(ensemble, candidate, output))
                candidate->retired_at = ensemble->history->total;
        }
    }
}

static void end_search(struct ensemble *ensemble)
{
    struct search *search = ensemble->search;
    size_t older = ensemble->count;
    if (!search->done)
        search_run(search);
    for (size_t i = 0; i < search->count; i++)
        admit(ensemble, search->candidates[i], search->end);
    search->count = 0;
    if (ensemble->schedule.earlier_age)
        confirm_change(ensemble, older);
    bool whole = search->record.count >=
                 MIN(search_rows(&ensemble->policy.learner), ensemble->schedule.age) / 2;
    for (size_t o = 0; search->findings && whole && o < ensemble->outputs; o++)
        memcpy(ensemble->selections[o].findings, search->findings + o * ensemble->inputs,
               ensemble->inputs * sizeof *search->findings);
    ensemble->examined |= search->findings != NULL;
    retire_controllers(ensemble);
    // Going backward, the one that was fitted by likelihood comes last.
    for (size_t i = ensemble->count; whole && i-- > older;) {
        const struct predictor *predictor = ensemble->candidates[i]->predictor;
        if (predictor->observer.order && predictor->model.shape.family == FAMILY_LINEAR)
            ensemble_measure_response(ensemble, ensemble->candidates[i], predictor->first_output,
                                      ensemble->selections[predictor->first_output].linear_sizes);
    }
    ensemble_drop_search(ensemble);
}

// One that has lost its weight stays until its part in the `ahead` column is over.
static void remove_spent(struct ensemble *ensemble)
{
    bool removed = false;
    for (size_t i = ensemble->count; i-- > 0;) {
        struct candidate *candidate = ensemble->candidates[i];
        // A frozen model is at fault only for this row.
        candidate->estimator->broken &= !ensemble->frozen;
        if (candidate->estimator->broken ||
            (candidate->retired_at && !candidate->standby &&
             ensemble->history->total >= candidate->retired_at + candidate->ahead_steps)) {
            removed |= candidate->estimator->broken;
            ensemble_remove(ensemble, i);
        }
    }
    if (removed) {
        ensemble_select(ensemble, false);
        ensemble_request_search(ensemble, NULL);
    }
}

void ensemble_renew(struct ensemble *ensemble, bool informative)
{
    struct schedule *schedule = &ensemble->schedule;
    schedule->age += informative;
    if (ensemble->frozen && ensemble->search)
        ensemble_abandon_search(ensemble);
    if (ensemble_searches(ensemble) && informative && !ensemble->search &&
        schedule->age >= schedule->due)
        begin_search(ensemble);
    bool ended = ensemble_searches(ensemble) && ensemble->search &&
                 ensemble->history->total >= schedule->result_row;
    if (ended)
        end_search(ensemble);
    if (ended || (informative && schedule->age >= schedule->next_review)) {
        if (!ensemble->frozen)
            ensemble_select(ensemble, !ensemble->search && (ended || schedule->age > SEARCH_ROWS));
        ensemble_review(ensemble);
    }
    if (!ensemble->frozen)
        recall_standbys(ensemble);
    remove_spent(ensemble);
}
