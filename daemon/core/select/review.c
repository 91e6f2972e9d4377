// Reviews: what the inputs can show, how the selected models respond, and so which forecasts to
// score.
#include <sys/param.h>

#include "daemon/core/select/ensemble.h"

enum { RECENT_ROWS = SEARCH_ROWS / 4 };

bool ensemble_has_flaw(const struct ensemble *ensemble)
{
    for (size_t i = 0; ensemble->selections->findings && i < ensemble->inputs * ensemble->outputs;
         i++)
        if (ensemble->selections[i / ensemble->inputs].findings[i % ensemble->inputs].flaw)
            return true;
    return false;
}

// A session that does not search must study its inputs here. For the rest, a flaw that has gone is
// reason for a search.
static void look_at_inputs(struct ensemble *ensemble)
{
    struct record rows =
        ensemble_plant_rows(ensemble, ensemble_searches(ensemble) ? RECENT_ROWS : SEARCH_ROWS);
    for (size_t o = 0;
         (!ensemble->examined || ensemble_has_flaw(ensemble)) && o < ensemble->outputs; o++) {
        struct arena arena = {0};
        struct series series;
        struct input_findings *known = ensemble->selections[o].findings, now[MOST_STUDIED_INPUTS];
        if (series_take(&series, &rows, ensemble->inputs, o, ensemble->policy.kernel, &arena) &&
            (ensemble->examined ? experiment_find_flaws : experiment_examine)(now, &series))
            for (size_t i = 0; i < ensemble->inputs; i++) {
                if (ensemble_searches(ensemble) && ensemble->examined && known[i].flaw &&
                    !now[i].flaw)
                    ensemble_request_search(ensemble, NULL);
                if (!ensemble->examined || (!ensemble_searches(ensemble) && known[i].flaw))
                    known[i] = now[i];
            }
        arena_free(&arena);
    }
    ensemble->examined |= rows.count >= RECENT_ROWS;
}

size_t ensemble_measure_response(const struct ensemble *ensemble, const struct candidate *candidate,
                                 size_t output, struct step_size *sizes)
{
    uint64_t age = MAX(ensemble->schedule.age, ensemble->schedule.earlier_age);
    size_t own = output - candidate->predictor->first_output;
    return response_measure(sizes, candidate->estimator, own, ensemble->selections[output].findings,
                            MAX(SHORTEST_FORECAST, MIN(1U << BANDS, age / 2)),
                            candidate_width(candidate, own));
}

void ensemble_review(struct ensemble *ensemble)
{
    struct schedule *schedule = &ensemble->schedule;
    struct record rows = history_latest(ensemble->history, SEARCH_ROWS);
    schedule->next_review = schedule->age + MAX(64, MIN(schedule->age / 8, 4 * SEARCH_ROWS));
    if (policy_studies_outputs(&ensemble->policy) && ensemble->inputs)
        look_at_inputs(ensemble);
    for (size_t i = 0; i < ensemble->count; i++)
        candidate_bound(ensemble->candidates[i], &rows);
    for (size_t o = 0; o < ensemble->outputs; o++) {
        struct selection *selection = &ensemble->selections[o];
        struct candidate *selected = selection->selected;
        if (!selected || !selection->findings)
            continue;
        size_t time = ensemble_measure_response(ensemble, selected, o, selection->sizes);
        double rmse =
            forecast_errors_figures(&selection->forecast_errors, selection->response_time).rmse;
        selection->forecast_variance = isnan(rmse) ? 0 : rmse * rmse;
        selection->response_time = time ? time : selection->response_time;
        if (!selection->response_time)
            schedule->next_review =
                MIN(schedule->next_review,
                    schedule->age + MAX(SHORTEST_FORECAST, history_count(ensemble->history) / 2));
    }
    ensemble->revision++;
    if (!ensemble->search)
        ensemble_plan_forecasts(ensemble);
}
