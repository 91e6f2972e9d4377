// When searches and scored forecasts are due. All is counted in rows.
#include <sys/param.h>

#include "daemon/core/select/ensemble.h"

enum { FIRST_AGE = 16, AGE_AFTER_CHANGE = 256, LONGEST_INTERVAL = 1 << 20 };
enum { FIRST_REQUEST_WAIT = 500, REQUEST_GROWTH = 3 };

// Until a search can have all the rows that it takes, one starts each time the age grows by these
// factors. After that they wait for a reason.
static const double YOUNG_GROWTH = 1.5, GROWTH = 2;
// Losses fade over this share of the age, but over no fewer or more forecasts than these.
static const double MEMORY_SHARE = 0.2, FEWEST_REMEMBERED = 8, MOST_REMEMBERED = 128;

void ensemble_plan_forecasts(struct ensemble *ensemble)
{
    uint64_t age = ensemble->schedule.age, longest = 0, length = 3;
    for (size_t o = 0; o < ensemble->outputs; o++)
        longest = MAX(longest, ensemble->selections[o].response_time);
    while (length < MAX(SHORTEST_FORECAST, 3 * longest / 2) &&
           2 * length < MAX(age, ensemble->schedule.earlier_age) / 5 && band_of(length) < BANDS - 1)
        length = 2 * length + 1;
    // An old plant needs few forecasts, and each costs time.
    uint64_t interval = (length + 1) / SCORED_FORECASTS;
    while (interval < age / 512 && interval < MAX(4 * length, 512))
        interval *= 2;
    double memory = fmax(FEWEST_REMEMBERED,
                         fmin(MOST_REMEMBERED, MEMORY_SHARE * (double)age / (double)interval));
    ensemble->plan = (struct forecast_plan){interval, length, 1 - 1 / memory};
}

struct record ensemble_plant_rows(const struct ensemble *ensemble, size_t most)
{
    return history_latest(ensemble->history,
                          MIN(most, ensemble->history->total - ensemble->schedule.first_row));
}

void ensemble_drop_search(struct ensemble *ensemble)
{
    search_free(ensemble->search);
    ensemble->search = NULL;
}

void ensemble_abandon_search(struct ensemble *ensemble)
{
    ensemble->schedule.due = ensemble->search ? 0 : ensemble->schedule.due;
    ensemble_drop_search(ensemble);
}

void ensemble_restart(struct ensemble *ensemble, size_t back)
{
    ensemble_drop_search(ensemble);
    uint64_t total = ensemble->history->total;
    ensemble->schedule = (struct schedule){.due = FIRST_AGE,
                                           .first_row = total - MIN(total, back),
                                           .request_wait = FIRST_REQUEST_WAIT};
    ensemble->wanted = lags_uniform(ensemble->inputs, ensemble->outputs, 0, 0, 0);
    ensemble_plan_forecasts(ensemble);
}

void ensemble_rest(struct ensemble *ensemble)
{
    ensemble->schedule.age = MAX(SEARCH_ROWS / 4, history_count(ensemble->history));
    ensemble->schedule.due = ensemble->schedule.age + SEARCH_ROWS;
    ensemble_plan_forecasts(ensemble);
}

void ensemble_suspect_change(struct ensemble *ensemble)
{
    struct schedule before = ensemble->schedule;
    for (size_t i = 0; i < ensemble->count; i++) {
        struct learner *learner = &ensemble->candidates[i]->estimator->learner;
        learner->type->expect_change(learner);
    }
    if (before.earlier_age || before.age < 2 * (uint64_t)AGE_AFTER_CHANGE)
        return;
    ensemble_restart(ensemble, 0);
    ensemble->schedule.earlier_age = before.age;
    ensemble->schedule.earlier_due = before.due;
    ensemble->schedule.earlier_first_row = before.first_row;
    ensemble->schedule.due = AGE_AFTER_CHANGE;
    // Fewer rows than this show no response, and a model of them would be selected for its noise
    // alone.
    for (size_t o = 0; o < ensemble->outputs; o++)
        ensemble->schedule.due =
            MAX(ensemble->schedule.due, 3 * ensemble->selections[o].response_time);
    ensemble_plan_forecasts(ensemble);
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

void ensemble_settle_change(struct ensemble *ensemble, bool confirmed)
{
    struct schedule *schedule = &ensemble->schedule;
    if (!confirmed) {
        schedule->age += schedule->earlier_age;
        schedule->due = MIN(schedule->earlier_due, schedule->age + LONGEST_INTERVAL);
        schedule->first_row = schedule->earlier_first_row;
        schedule->next_request = ensemble->history->total + schedule->age / 3;
    }
    schedule->earlier_age = 0;
}

void ensemble_schedule_next_search(struct ensemble *ensemble)
{
    struct schedule *schedule = &ensemble->schedule;
    double grown =
        (double)schedule->age * (schedule->age < SEARCH_ROWS / 8 ? YOUNG_GROWTH : GROWTH);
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
}

uint64_t ensemble_rows_to_search(const struct ensemble *ensemble, double *ns)
{
    const struct schedule *schedule = &ensemble->schedule;
    const struct search *search = ensemble->search;
    uint64_t total = ensemble->history->total;
    *ns = ensemble->search_row_ns * (double)MIN(SEARCH_ROWS, MAX(schedule->due, FIRST_AGE));
    if (!ensemble_searches(ensemble))
        return UINT64_MAX;
    if (search)
        return schedule->result_row - MIN(schedule->result_row, total);
    return schedule->due - MIN(schedule->due, schedule->age);
}
