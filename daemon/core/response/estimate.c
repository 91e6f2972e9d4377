#include "daemon/core/response/estimate.h"

#include "daemon/core/fit/excerpt.h"
#include "daemon/core/fit/state_search.h"

enum { FEWEST_ROWS = 60, SHORT_RECORD = 1024, ITERATIONS = 4 };

// As much work as a session's own search may do.
static const double SEARCH_NS = 7e8;

struct task {
    const struct ensemble *ensemble;
    const struct predictor *leader;
    bool linear;
    struct record record; // of the inputs and this output
    struct series series;
};

static bool may_serve(const struct task *task, const struct predictor *predictor)
{
    return predictor->observer.order &&
           (!task->linear || predictor->model.shape.family == FAMILY_LINEAR);
}

// The leader, or else the model with state that forecasts best. NULL if there is none, if the
// user's settings kept the session's searches from looking everywhere, or if the record is so short
// that the last of them may have missed most of what it shows.
static const struct predictor *best_with_state(const struct task *task, size_t output)
{
    const struct ensemble *ensemble = task->ensemble;
    const struct predictor *best = NULL;
    double most = -1;
    if (task->record.count < SHORT_RECORD || !lag_limits_are_open(&ensemble->policy.limits) ||
        !shape_may_be_linear(&ensemble->policy.shape))
        return NULL;
    if (may_serve(task, task->leader))
        return task->leader;
    ensemble_shares(ensemble, output, (double)ensemble->plan.length, ensemble->shares);
    for (size_t i = 0; i < ensemble->count; i++) {
        const struct candidate *candidate = ensemble->candidates[i];
        if (may_serve(task, candidate->predictor) && candidate_is_active(candidate) &&
            predictor_has_output(candidate->predictor, output) && ensemble->shares[i] > most) {
            most = ensemble->shares[i];
            best = candidate->predictor;
        }
    }
    return best;
}

static struct predictor *search_once(struct state_task search, struct state_found *found)
{
    search.meter = &(struct meter){.budget = SEARCH_NS * WORK_PER_NS};
    *found = state_search(&search);
    if (!found->curved)
        return found->linear;
    predictor_free(found->linear);
    return found->curved;
}

// With no judge to choose between the likeliest model and one for long forecasts, both are kept.
// The second bears a wrong noise model better, but feedback misleads it.
static void search_anew(struct estimate *estimate, const struct task *task)
{
    const struct predictor *leader = task->leader;
    bool immediate[MOST_STUDIED_INPUTS];
    for (size_t i = 0; i < task->series.inputs; i++) {
        immediate[i] = estimate->findings[i].immediate && !estimate->findings[i].feedback;
        estimate->feedback |= estimate->findings[i].feedback;
    }
    size_t order = leader->measured - leader->input_taps;
    bool may_have_state = leader->lags.outputs == 1 && order > 0 && order <= OBSERVER_ORDER_LIMIT &&
                          leader->measured == leader->model.regressors &&
                          leader->model.parameters <= USUAL_PARAMETERS;
    struct state_task search = {
        .record = task->record,
        .series = &task->series,
        .limits = {lags_uniform(task->series.inputs, 1, 2, 2, 1)},
        .immediate = immediate,
        .shape = task->linear ? (struct model_shape){.family = FAMILY_LINEAR} : shape_default(),
        .may_be_linear = true,
        .most_parameters = USUAL_PARAMETERS,
        .incumbent = may_have_state ? leader : NULL};
    struct state_found found;
    struct predictor *likeliest = search_once(search, &found);
    search.horizon = state_search_horizon(&search, &found);
    struct predictor *farther = search.horizon ? search_once(search, &found) : NULL;
    estimate->model = farther && !estimate->feedback ? farther : likeliest;
    estimate->rival = farther && !estimate->feedback ? likeliest : farther;
}

// Frees the models if it fails.
static bool refit(struct estimate *estimate, const struct task *task, struct arena *arena)
{
    const struct record *record = &task->record;
    struct predictor *predictor = estimate->model;
    struct meter meter = {.budget = INFINITY};
    struct likelihood likelihood;
    struct objective objective;
    bool done = predictor && predictor->span + FEWEST_ROWS / 2 <= record->count;
    if (done) {
        likelihood_init(&likelihood, record, predictor->lags.inputs, predictor->span + 1,
                        predictor->model.kernel, &meter);
        struct state_model model = likelihood_from_predictor(&likelihood, predictor);
        likelihood_fit_weights(&likelihood, &model, ITERATIONS);
        done = isfinite(model.criterion) &&
               likelihood_objective(&likelihood, predictor, &objective, arena) &&
               uncertainty_measure(&estimate->uncertainty, &objective,
                                   (double)linear_time_scale(&task->series), arena);
    }
    if (!done)
        estimate_free(estimate);
    return done;
}

bool estimate_from_samples(struct estimate *estimate, const struct ensemble *ensemble,
                           size_t output, const struct record *record, bool linear,
                           struct arena *arena)
{
    struct task task = {ensemble, ensemble->standings[output].leader->predictor, linear,
                        record_of_output(record, &ensemble->policy.limits.lags, output, arena)};
    const struct predictor *best = best_with_state(&task, output);
    *estimate = (struct estimate){output};
    if (!series_take(&task.series, record, ensemble->inputs, output, ensemble->policy.kernel,
                     arena))
        return false;
    if (task.series.measured < FEWEST_ROWS)
        return true;
    for (size_t i = 0; i < ensemble->inputs * ensemble->outputs; i++)
        estimate->feedback |=
            ensemble->standings[i / ensemble->inputs].findings[i % ensemble->inputs].feedback;
    if (best) {
        bool outdone = !task.leader->observer.order && !linear;
        estimate->model = predictor_copy(best);
        estimate->rival = outdone ? predictor_copy(task.leader) : NULL;
        if (!estimate->model || (outdone && !estimate->rival) ||
            !experiment_find_flaws(estimate->findings, &task.series))
            return false;
    }
    if (!refit(estimate, &task, arena)) {
        if (!experiment_examine(estimate->findings, &task.series))
            return false;
        search_anew(estimate, &task);
        refit(estimate, &task, arena);
    }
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
