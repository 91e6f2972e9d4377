// When searches and reviews happen, and how a search's candidates join the rest.
//
// All is counted in rows. A search's result is taken up a fixed number of rows after it began, so
// the session is the same whether another thread ran it meanwhile or it runs only then.
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/base/knob.h"
#include "daemon/core/select/ensemble.h"

enum { FIRST_AGE = 16, AGE_AFTER_CHANGE = 256, LONGEST_INTERVAL = 1 << 20, LONGEST_WAIT = 1000 };
enum { SHORTEST_FORECAST = 31, LONGEST_RESPONSE = 2048, FLAW_ROWS = 2048 };
enum { FIRST_REQUEST_WAIT = 500, REQUEST_GROWTH = 3 };

// Until a search can have all the rows that it takes, one starts each time the age grows by these
// factors. After that they wait for a reason.
static const double YOUNG_GROWTH = 1.5, GROWTH = 2;
enum { YOUNG_AGE = 1000 };

static bool searches(const struct ensemble *ensemble)
{
    return ensemble->policy.learner.guards && !ensemble->frozen;
}

static void plan_forecasts(struct ensemble *ensemble)
{
    uint64_t age = ensemble->schedule.age, longest = 0, length = 3;
    for (size_t o = 0; o < ensemble->outputs; o++)
        longest = MAX(longest, ensemble->standings[o].response_time);
    while (length < MAX(SHORTEST_FORECAST, KNOB(LEN, 1.5) * longest) &&
           2 * length < MAX(age, ensemble->schedule.earlier_age) / 5 && band_of(length) < BANDS - 1)
        length = 2 * length + 1;
    // An old plant needs few forecasts, and each costs time.
    uint64_t interval = (length + 1) / SCORED_FORECASTS;
    while (interval < age / 512 && interval < MAX(4 * length, 512))
        interval *= 2;
    double memory = fmax(8, fmin(KNOB(MAXMEM, 128), (double)age / KNOB(MEM, 5) / (double)interval));
    ensemble->plan = (struct forecast_plan){interval, length, 1 - 1 / memory};
}

static void drop_search(struct ensemble *ensemble)
{
    search_free(ensemble->search);
    ensemble->search = NULL;
}

void ensemble_restart(struct ensemble *ensemble, size_t back)
{
    drop_search(ensemble);
    uint64_t total = ensemble->history->total;
    ensemble->schedule = (struct schedule){.due = FIRST_AGE,
                                           .first_row = total - MIN(total, back),
                                           .request_wait = FIRST_REQUEST_WAIT};
    ensemble->wanted = lags_uniform(ensemble->inputs, ensemble->outputs, 0, 0, 0);
    plan_forecasts(ensemble);
}

void ensemble_rest(struct ensemble *ensemble)
{
    ensemble->schedule.age = MAX(SEARCH_ROWS / 4, history_count(ensemble->history));
    ensemble->schedule.due = ensemble->schedule.age + SEARCH_ROWS;
    plan_forecasts(ensemble);
}

void ensemble_hasten(struct ensemble *ensemble)
{
    struct schedule before = ensemble->schedule;
    for (size_t i = 0; i < ensemble->count; i++)
        ensemble->candidates[i]->estimator->learner.type->hasten(
            &ensemble->candidates[i]->estimator->learner);
    if (before.earlier_age || before.age < 2 * (uint64_t)AGE_AFTER_CHANGE || !KNOB(HASTEN, 1))
        return;
    ensemble_restart(ensemble, 0);
    ensemble->schedule.earlier_age = before.age;
    ensemble->schedule.earlier_due = before.due;
    ensemble->schedule.earlier_first_row = before.first_row;
    ensemble->schedule.due = AGE_AFTER_CHANGE;
    plan_forecasts(ensemble);
}

void ensemble_request_search(struct ensemble *ensemble, const struct tap *lag)
{
    struct schedule *schedule = &ensemble->schedule;
    if (ensemble->search || schedule->earlier_age ||
        ensemble->history->total < schedule->next_request)
        return;
    if (lag && lag->lag <= LAG_LIMIT)
        lags_widen(&ensemble->wanted.of[lag->channel], lag->lag);
    schedule->due = MIN(schedule->due, schedule->age + FIRST_REQUEST_WAIT);
    schedule->request_wait = MIN(REQUEST_GROWTH * schedule->request_wait, LONGEST_INTERVAL);
    schedule->next_request = ensemble->history->total + schedule->request_wait;
}

static struct record plant_rows(const struct ensemble *ensemble, size_t most)
{
    return history_latest(ensemble->history,
                          MIN(most, ensemble->history->total - ensemble->schedule.first_row));
}

bool ensemble_has_flaw(const struct ensemble *ensemble)
{
    for (size_t i = 0; ensemble->standings->findings && i < ensemble->inputs * ensemble->outputs;
         i++)
        if (ensemble->standings[i / ensemble->inputs].findings[i % ensemble->inputs].flaw)
            return true;
    return false;
}

// A session that does not search must study its inputs here. For the rest, a flaw that has gone is
// reason for a search.
static void look_at_inputs(struct ensemble *ensemble)
{
    struct record rows = plant_rows(ensemble, searches(ensemble) ? FLAW_ROWS : SEARCH_ROWS);
    for (size_t o = 0;
         (!ensemble->examined || ensemble_has_flaw(ensemble)) && o < ensemble->outputs; o++) {
        struct arena arena = {0};
        struct series series;
        struct input_findings *known = ensemble->standings[o].findings, now[MOST_STUDIED_INPUTS];
        if (series_take(&series, &rows, ensemble->inputs, o, ensemble->policy.kernel, &arena) &&
            (ensemble->examined ? experiment_find_flaws : experiment_examine)(now, &series))
            for (size_t i = 0; i < ensemble->inputs; i++) {
                if (searches(ensemble) && ensemble->examined && known[i].flaw && !now[i].flaw)
                    ensemble_request_search(ensemble, NULL);
                if (!ensemble->examined || (!searches(ensemble) && known[i].flaw))
                    known[i] = now[i];
            }
        arena_free(&arena);
    }
    ensemble->examined |= rows.count >= FLAW_ROWS;
}

static size_t measure_response(const struct ensemble *ensemble, const struct candidate *candidate,
                               size_t output, struct step_size *sizes)
{
    uint64_t age = MAX(ensemble->schedule.age, ensemble->schedule.earlier_age);
    size_t own = output - candidate->predictor->first_output;
    return response_measure(sizes, candidate->estimator, own, ensemble->standings[output].findings,
                            MAX(SHORTEST_FORECAST, MIN(LONGEST_RESPONSE, age / 2)),
                            candidate_width(candidate, own));
}

void ensemble_review(struct ensemble *ensemble)
{
    struct schedule *schedule = &ensemble->schedule;
    struct record rows = history_latest(ensemble->history, SEARCH_ROWS);
    schedule->next_review = schedule->age + MAX(64, MIN(schedule->age / 8, 4 * SEARCH_ROWS));
    if (policy_studies_outputs(&ensemble->policy) && ensemble->inputs)
        look_at_inputs(ensemble);
    for (size_t o = 0; o < ensemble->outputs; o++) {
        struct standing *standing = &ensemble->standings[o];
        struct candidate *leader = standing->leader;
        if (!leader || !standing->findings)
            continue;
        if (!searches(ensemble))
            candidate_bound(leader, &rows);
        size_t time = measure_response(ensemble, leader, o, standing->sizes);
        double rmse = experience_figures(&standing->experience, standing->response_time).rmse;
        standing->wander = isnan(rmse) ? 0 : rmse * rmse;
        standing->response_time = time ? time : standing->response_time;
        if (!standing->response_time)
            schedule->next_review =
                MIN(schedule->next_review,
                    schedule->age + MAX(SHORTEST_FORECAST, history_count(ensemble->history) / 2));
    }
    ensemble->revision++;
    if (!ensemble->search)
        plan_forecasts(ensemble);
}

// A newcomer starts level with the best, and rises or falls by what it then forecasts.
static void note_best_losses(struct ensemble *ensemble)
{
    for (size_t at = 0; at < ensemble->outputs * LOSSES; at++) {
        double least = INFINITY;
        for (size_t i = 0; i < ensemble->count; i++) {
            const struct candidate *candidate = ensemble->candidates[i];
            if (predictor_has_output(candidate->predictor, at / LOSSES) &&
                ensemble_has_say(ensemble, candidate, at / LOSSES))
                least = fmin(least,
                             candidate->losses[at - candidate->predictor->first_output * LOSSES]);
        }
        ensemble->starting_losses[at] = isinf(least) ? 0 : least * KNOB(NEWCOMER, 1);
    }
}

static void begin_search(struct ensemble *ensemble)
{
    struct schedule *schedule = &ensemble->schedule;
    double grown =
        (double)schedule->age * (schedule->age < KNOB(YOUNG, YOUNG_AGE) ? YOUNG_GROWTH : GROWTH);
    schedule->due = schedule->age < SEARCH_ROWS - SEARCH_ROWS / 4
                        ? MAX(FIRST_AGE, MIN((uint64_t)grown, SEARCH_ROWS))
                        : schedule->age + LONGEST_INTERVAL;
    schedule->request_wait = MAX(schedule->request_wait, schedule->age / 2);
    schedule->next_request =
        MAX(schedule->next_request, ensemble->history->total + schedule->age / 3);
    if (!ensemble_is_complete(ensemble))
        schedule->due =
            MIN(schedule->due,
                schedule->age + (ensemble_is_ready(ensemble) ? SEARCH_ROWS : AGE_AFTER_CHANGE));
    struct record rows = plant_rows(ensemble, search_rows(&ensemble->policy.learner));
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
        const struct candidate *leader = ensemble->standings[o].leader;
        if (leader && leader->kind == CANDIDATE_STATE &&
            (search->incumbents[o] = predictor_copy(leader->predictor)))
            search->incumbents[o]->first_output = o;
    }
    note_best_losses(ensemble);
    schedule->result_row =
        search->end +
        (ensemble_is_ready(ensemble) ? MIN(LONGEST_WAIT, 4 + rows.count / KNOB(WAIT, 8)) : 0);
}

// The rows since the search began are the newcomer's first test.
static void admit(struct ensemble *ensemble, struct candidate *candidate, uint64_t end)
{
    struct record rows = history_latest(ensemble->history, SIZE_MAX);
    const struct predictor *predictor = candidate->predictor;
    memcpy(candidate->losses, ensemble->starting_losses + predictor->first_output * LOSSES,
           predictor->lags.outputs * LOSSES * sizeof(double));
    candidate->losses[LASTING_LOSS] *= candidate->handicap;
    size_t fresh = MIN(rows.count, ensemble->history->total - end);
    candidate_replay(candidate, &rows, rows.count - fresh, ensemble->history->total - fresh,
                     &ensemble->plan, true);
    if (candidate->kind == CANDIDATE_LAGGED && candidate->estimator->broken)
        ensemble->rate_share /= 2;
    else if (candidate->kind == CANDIDATE_LAGGED)
        ensemble->lagged = predictor->lags;
    if (candidate->estimator->broken)
        candidate_free(candidate);
    else
        ensemble_add(ensemble, candidate);
}

// The plant was not new if models of the few rows since do no better than the old ones.
static void confirm_change(struct ensemble *ensemble, size_t older)
{
    struct schedule *schedule = &ensemble->schedule;
    double most = 0;
    for (size_t o = 0; o < ensemble->outputs; o++) {
        double newer = 0;
        ensemble_shares(ensemble, o, (double)ensemble->plan.length, ensemble->shares);
        for (size_t i = older; i < ensemble->count; i++)
            newer += ensemble->shares[i];
        most = fmax(most, newer);
    }
    if (most < KNOB(CONFIRM, 0.7)) {
        schedule->age += schedule->earlier_age;
        schedule->due = MIN(schedule->earlier_due, schedule->age + LONGEST_INTERVAL);
        schedule->first_row = schedule->earlier_first_row;
        schedule->next_request = ensemble->history->total + schedule->age / 3;
    }
    schedule->earlier_age = 0;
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
            if (ensemble->standings[output].findings[input].same_row &&
                lags_include(lags, input, 0) && !ensemble->policy.limits.fixed[input].first &&
                ensemble_has_say(ensemble, candidate, output))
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
        memcpy(ensemble->standings[o].findings, search->findings + o * ensemble->inputs,
               ensemble->inputs * sizeof *search->findings);
    ensemble->examined |= search->findings != NULL;
    retire_controllers(ensemble);
    // Going backward, the one that was fitted by likelihood comes last.
    for (size_t i = ensemble->count; whole && i-- > older;) {
        const struct predictor *predictor = ensemble->candidates[i]->predictor;
        if (predictor->observer.order && predictor->model.shape.family == FAMILY_LINEAR)
            measure_response(ensemble, ensemble->candidates[i], predictor->first_output,
                             ensemble->standings[predictor->first_output].linear_sizes);
    }
    drop_search(ensemble);
    if (KNOB(SHOW, 0)) {
        double *sh = ensemble->shares;
        fprintf(stderr, "row %lu age %lu L %lu T %lu", ensemble->history->total,
                ensemble->schedule.age, ensemble->plan.length,
                ensemble->standings[0].response_time);
        if (ensemble->inputs)
            fprintf(stderr, " flaw %d fb %d %d imm %d step %.3g +- %.2g",
                    ensemble->standings[0].findings->flaw,
                    ensemble->standings[0].findings->feedback,
                    ensemble->standings[0].findings->same_row,
                    ensemble->standings[0].findings->immediate, ensemble->standings[0].sizes->peak,
                    ensemble->standings[0].sizes->sigma);
        fprintf(stderr, " cal %.2f rms %.3g\n", ensemble->standings[0].experience.calibration,
                experience_figures(&ensemble->standings[0].experience, 64).rmse);
        for (size_t i = 0; i < ensemble->count; i++) {
            struct candidate *c = ensemble->candidates[i];
            fprintf(stderr,
                    "   %c%c kind %d P=%3zu na %2d nb %2d nk %3d f %zu :", i >= older ? '+' : ' ',
                    c == ensemble->standings[0].leader ? '*' : ' ', c->kind,
                    c->predictor->model.parameters, c->predictor->lags.of[ensemble->inputs].count,
                    c->predictor->lags.of[0].count, c->predictor->lags.of[0].first,
                    c->predictor->lags.filters);
            for (double s = 1; s <= ensemble->plan.length; s *= 3) {
                ensemble_shares(ensemble, 0, s, sh);
                fprintf(stderr, " %.2f", sh[i]);
            }
            fprintf(
                stderr, "  | %.3g %.3g\n", sqrt(c->losses[0]),
                sqrt(c->losses[band_of(ensemble->plan.length)] /
                     (1e-9 +
                      ensemble->standings[0].experience.counts[band_of(ensemble->plan.length)])));
        }
    }
}

// One that has lost its say stays until its part in the `ahead` column is over.
static void remove_spent(struct ensemble *ensemble)
{
    bool removed = false;
    for (size_t i = ensemble->count; i-- > 0;) {
        struct candidate *candidate = ensemble->candidates[i];
        // A frozen model is at fault only for this row.
        candidate->estimator->broken &= !ensemble->frozen && candidate->kind != CANDIDATE_REFERENCE;
        if (candidate->estimator->broken ||
            (candidate->retired_at &&
             ensemble->history->total >= candidate->retired_at + candidate->ahead_steps)) {
            removed |= candidate->estimator->broken;
            ensemble_remove(ensemble, i);
        }
    }
    if (removed) {
        ensemble_judge(ensemble, false);
        ensemble_request_search(ensemble, NULL);
    }
}

void ensemble_renew(struct ensemble *ensemble, bool informative)
{
    struct schedule *schedule = &ensemble->schedule;
    schedule->age += informative;
    if (searches(ensemble) && informative && !ensemble->search && schedule->age >= schedule->due)
        begin_search(ensemble);
    bool ended =
        searches(ensemble) && ensemble->search && ensemble->history->total >= schedule->result_row;
    if (ended)
        end_search(ensemble);
    if (ended || (informative && schedule->age >= schedule->next_review)) {
        if (!ensemble->frozen)
            ensemble_judge(ensemble, !ensemble->search && (ended || schedule->age > SEARCH_ROWS));
        ensemble_review(ensemble);
    }
    remove_spent(ensemble);
}

uint64_t ensemble_rows_to_search(const struct ensemble *ensemble, double *ns)
{
    const struct schedule *schedule = &ensemble->schedule;
    const struct search *search = ensemble->search;
    uint64_t total = ensemble->history->total;
    *ns = search_ns(&ensemble->policy, MIN(SEARCH_ROWS, MAX(schedule->due, FIRST_AGE)));
    if (!searches(ensemble))
        return UINT64_MAX;
    if (search)
        return schedule->result_row - MIN(schedule->result_row, total);
    return schedule->due - MIN(schedule->due, schedule->age);
}
