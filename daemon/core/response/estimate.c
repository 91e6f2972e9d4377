#include "daemon/core/response/estimate.h"

#include <sys/param.h>

#include "daemon/core/fit/excerpt.h"
#include "daemon/core/fit/state_search.h"

enum { FEWEST_ROWS = 60, ITERATIONS = 8 };

// As much work as a session's own search may do.
static const double SEARCH_NS = 7e8;

// The leader, or else the model with state that forecasts best. NULL if there is none, or if the
// user's settings kept the session's searches from looking everywhere.
static const struct predictor *best_with_state(const struct ensemble *ensemble, size_t output)
{
    const struct candidate *best = NULL, *leader = ensemble->standings[output].leader;
    const struct model_policy *policy = &ensemble->policy;
    if (!lag_limits_are_open(&policy->limits) || !shape_may_be_linear(&policy->shape))
        return NULL;
    if (leader->predictor->observer.order)
        return leader->predictor;
    double most = -1;
    ensemble_shares(ensemble, output, (double)ensemble->plan.length, ensemble->shares);
    for (size_t i = 0; i < ensemble->count; i++) {
        const struct candidate *candidate = ensemble->candidates[i];
        if (candidate->predictor->observer.order && ensemble_has_say(ensemble, candidate, output) &&
            ensemble->shares[i] > most) {
            most = ensemble->shares[i];
            best = candidate;
        }
    }
    return best ? best->predictor : NULL;
}

static struct predictor *keep_best(struct state_found *found)
{
    if (!found->curved)
        return found->linear;
    predictor_free(found->linear);
    return found->curved;
}

// With no judge to choose between the likeliest model and one for long forecasts, both are kept.
static void search(struct estimate *estimate, const struct predictor *leader,
                   const struct record *record, const struct series *series)
{
    bool immediate[MOST_STUDIED_INPUTS];
    for (size_t i = 0; i < series->inputs; i++)
        immediate[i] = estimate->findings[i].immediate && !estimate->findings[i].feedback;
    size_t order = leader->measured - leader->input_taps;
    bool may_have_state = leader->lags.outputs == 1 && order > 0 && order <= OBSERVER_ORDER_LIMIT &&
                          leader->measured == leader->model.regressors &&
                          leader->model.parameters <= USUAL_PARAMETERS;
    struct meter meter = {.budget = SEARCH_NS * WORK_PER_NS};
    struct state_task task = {.record = *record,
                              .series = series,
                              .limits = {lags_uniform(series->inputs, 1, 2, 2, 1)},
                              .immediate = immediate,
                              .shape = shape_default(),
                              .may_be_linear = true,
                              .most_parameters = USUAL_PARAMETERS,
                              .incumbent = may_have_state ? leader : NULL,
                              .meter = &meter};
    struct state_found found = state_search(&task);
    estimate->model = keep_best(&found);
    task.horizon = state_search_horizon(&task, &found);
    if (task.horizon) {
        meter.spent = 0;
        found = state_search(&task);
        estimate->rival = keep_best(&found);
    }
}

static bool refit(struct estimate *estimate, const struct record *record, struct arena *arena)
{
    struct predictor *predictor = estimate->model;
    struct meter meter = {.budget = INFINITY};
    struct likelihood likelihood;
    struct objective objective;
    if (predictor->span + FEWEST_ROWS / 2 > record->count)
        return false;
    likelihood_init(&likelihood, record, predictor->lags.inputs, predictor->span + 1,
                    predictor->model.kernel, &meter);
    struct state_model model = likelihood_from_predictor(&likelihood, predictor);
    likelihood_fit_weights(&likelihood, &model, ITERATIONS);
    return isfinite(model.criterion) &&
           likelihood_objective(&likelihood, predictor, &objective, arena) &&
           uncertainty_measure(&estimate->uncertainty, &objective, arena);
}

bool estimate_from_samples(struct estimate *estimate, const struct ensemble *ensemble,
                           size_t output, const struct record *record, struct arena *arena)
{
    const struct predictor *leader = ensemble->standings[output].leader->predictor;
    const struct predictor *best = best_with_state(ensemble, output);
    struct record own = record_of_output(record, &ensemble->policy.limits.lags, output, arena);
    struct series series;
    *estimate = (struct estimate){output};
    if (!series_take(&series, record, ensemble->inputs, output, ensemble->policy.kernel, arena))
        return false;
    if (series.measured < FEWEST_ROWS)
        return true;
    if (!(best ? experiment_find_flaws : experiment_examine)(estimate->findings, &series))
        return false;
    if (best) {
        estimate->model = predictor_copy(best);
        estimate->rival = best != leader ? predictor_copy(leader) : NULL;
        if (!estimate->model || (best != leader && !estimate->rival))
            return false;
    } else {
        search(estimate, leader, &own, &series);
    }
    if (estimate->model && !refit(estimate, &own, arena))
        estimate_free(estimate);
    if (estimate->model)
        estimate->model->first_output = output;
    if (estimate->rival && estimate->rival->lags.outputs == 1)
        estimate->rival->first_output = output;
    estimate->uncertainty.rivals = estimate->rival != NULL;
    return !arena->failed;
}

bool estimate_from_leader(struct estimate *estimate, const struct ensemble *ensemble, size_t output)
{
    *estimate =
        (struct estimate){output, predictor_copy(ensemble->standings[output].leader->predictor)};
    return estimate->model;
}

void estimate_free(struct estimate *estimate)
{
    predictor_free(estimate->model);
    predictor_free(estimate->rival);
    estimate->model = estimate->rival = NULL;
}
