#include "daemon/core/response/estimate.h"

#include <sys/param.h>

#include "daemon/core/model/columns.h"
#include "daemon/core/response/change.h"
#include "daemon/core/structure/state_search.h"

enum { FEWEST_ROWS = 60, SHORT_RECORD = 1024, ITERATIONS = 4 };

// As a state model counts them, in decades below the sensor's.
static const double SLIGHT_NOISE = -2, LEAST_NOISE = -4.5;
static const double CHANCE = 4; // what a needless noise may gain in the criterion
// As much work as a session's own search may do.
static const double SEARCH_NS = 7e8;

struct estimation {
    const struct ensemble *ensemble;
    const struct predictor *selected;
    bool linear, may_have_changed;
    struct record record; // of the inputs and this output
    struct series series;
    bool immediate[MOST_STUDIED_INPUTS];
    size_t since_change; // rows, or 0 if the plant has not changed
};

static bool may_serve(const struct estimation *estimation, const struct predictor *predictor)
{
    return predictor->observer.order &&
           (!estimation->linear || predictor->model.shape.family == FAMILY_LINEAR);
}

// The selected model, or else the model with state that forecasts best. NULL if there is none, or
// if the user's settings kept the session's searches from looking everywhere.
static const struct predictor *best_with_state(const struct estimation *estimation, size_t output)
{
    const struct ensemble *ensemble = estimation->ensemble;
    const struct predictor *best = NULL;
    double most = -1;
    if (!lag_limits_are_open(&ensemble->policy.limits) ||
        !shape_may_be_linear(&ensemble->policy.shape))
        return NULL;
    if (may_serve(estimation, estimation->selected))
        return estimation->selected;
    ensemble_shares(ensemble, output, (double)ensemble->plan.length, ensemble->shares);
    for (size_t i = 0; i < ensemble->count; i++) {
        const struct candidate *candidate = ensemble->candidates[i];
        if (may_serve(estimation, candidate->predictor) && candidate_is_active(candidate) &&
            predictor_has_output(candidate->predictor, output) && ensemble->shares[i] > most) {
            most = ensemble->shares[i];
            best = candidate->predictor;
        }
    }
    return best;
}

static struct state_task plan_search(const struct estimation *estimation, bool linear)
{
    const struct predictor *selected = estimation->selected;
    size_t order = selected->measured - selected->input_taps;
    bool may_have_state = selected->lags.outputs == 1 && order > 0 &&
                          order <= OBSERVER_ORDER_LIMIT &&
                          selected->measured == selected->model.regressors &&
                          selected->model.parameters <= USUAL_PARAMETERS;
    return (struct state_task){.record = estimation->record,
                               .series = &estimation->series,
                               .limits = {lags_uniform(estimation->series.inputs, 1, 2, 2, 1)},
                               .immediate = estimation->immediate,
                               .shape = linear ? (struct model_shape){.family = FAMILY_LINEAR}
                                               : shape_default(),
                               .may_be_linear = true,
                               .most_parameters = USUAL_PARAMETERS,
                               .incumbent = may_have_state ? selected : NULL};
}

// Sets the search's horizon to that which another should have, or 0.
static struct predictor *run_search(struct state_task *search)
{
    struct budget budget = {.limit = SEARCH_NS * WORK_PER_NS};
    struct state_task limited = *search;
    limited.budget = &budget;
    struct state_found found = state_search(&limited);
    search->horizon = state_search_horizon(search, &found);
    if (!found.curved)
        return found.linear;
    predictor_free(found.linear);
    return found.curved;
}

// With no held-out rows to choose between the likeliest model and one for long forecasts, both are
// kept. The second bears a wrong noise model better, but feedback misleads it.
static void search_anew(struct estimate *estimate, const struct estimation *estimation)
{
    struct state_task search = plan_search(estimation, estimation->linear);
    struct predictor *likeliest = run_search(&search);
    struct predictor *farther = search.horizon ? run_search(&search) : NULL;
    estimate->model = farther && !estimate->feedback ? farther : likeliest;
    estimate->rival = farther && !estimate->feedback ? likeliest : farther;
}

static void score_from(struct likelihood *likelihood, const struct estimation *estimation,
                       size_t span)
{
    likelihood_init(likelihood, &estimation->record, estimation->series.inputs, span + 1,
                    estimation->series.kernel, likelihood->budget);
}

// A model from a search that went astray takes its own errors for a load, or has a pole that runs
// away and that only its filter holds. One from early in a short record has missed most of it.
static bool is_suspect(const struct state_model *model, const struct estimation *estimation)
{
    const struct observer *observer = &model->predictor->observer;
    struct observer stable = *observer;
    linear_stabilize(stable.coefficients, stable.order);
    return estimation->record.count < SHORT_RECORD ||
           (model->predictor->model.shape.family == FAMILY_LINEAR &&
            (fmax(model->noise[NOISE_LOAD], model->noise[NOISE_PROCESS]) > SLIGHT_NOISE ||
             *stable.coefficients != *observer->coefficients));
}

// A linear model is sought afresh. It wins if it is likelier without a quick filter, which would
// say that the noise is of no kind that these models know.
static void try_linear_afresh(struct state_model *model, struct likelihood *likelihood,
                              const struct estimation *estimation)
{
    struct state_task search = plan_search(estimation, true);
    struct predictor *other = run_search(&search);
    if (!other || search.horizon) {
        predictor_free(other);
        return;
    }
    score_from(likelihood, estimation, MAX(other->span, model->predictor->span));
    likelihood_score(likelihood, model);
    struct state_model second = likelihood_from_predictor(likelihood, other);
    state_model_keep_better(model, &second);
}

// A search leaves a trace of every noise, so that the filter goes on following the measurements.
// Slow as they are, such traces would widen the gain's interval by a third, so they are cut unless
// the record bears them out.
static void drop_slight_noises(struct state_model *model, struct likelihood *likelihood)
{
    if (fmax(model->noise[NOISE_LOAD], model->noise[NOISE_PROCESS]) > SLIGHT_NOISE)
        return;
    struct state_model plain = state_model_copy(model);
    if (!plain.predictor)
        return;
    plain.noise[NOISE_LOAD] = plain.noise[NOISE_PROCESS] = LEAST_NOISE;
    likelihood_score(likelihood, &plain); // which sets the noises
    likelihood_score(likelihood, &plain);
    likelihood_fit_weights(likelihood, &plain, 1);
    plain.criterion -= CHANCE;
    state_model_keep_better(model, &plain);
}

// Frees the models if it fails. It stops short if the plant has changed.
static bool refit(struct estimate *estimate, struct estimation *estimation, bool is_fresh,
                  struct arena *arena)
{
    struct budget budget = {.limit = INFINITY};
    struct likelihood likelihood = {.budget = &budget};
    struct objective objective;
    bool done =
        estimate->model && estimate->model->span + FEWEST_ROWS / 2 <= estimation->record.count;
    if (done) {
        score_from(&likelihood, estimation, estimate->model->span);
        struct state_model model = likelihood_from_predictor(&likelihood, estimate->model);
        likelihood_fit_weights(&likelihood, &model, ITERATIONS);
        if (estimation->may_have_changed && isfinite(model.criterion) &&
            (estimation->since_change = change_find(&likelihood, &model)))
            return true;
        if (!is_fresh && is_suspect(&model, estimation))
            try_linear_afresh(&model, &likelihood, estimation);
        drop_slight_noises(&model, &likelihood);
        estimate->model = model.predictor;
        done = isfinite(model.criterion) &&
               likelihood_objective(&likelihood, model.predictor, &objective, arena) &&
               uncertainty_measure(&estimate->uncertainty, &objective,
                                   (double)linear_time_scale(&estimation->series), arena);
    }
    if (!done)
        estimate_free(estimate);
    return done;
}

// Flaws are of these very rows. Feedback on any output may show in the session's earlier ones too.
static bool examine(struct estimate *estimate, struct estimation *estimation)
{
    const struct ensemble *ensemble = estimation->ensemble;
    if (!experiment_examine(estimate->findings, &estimation->series))
        return false;
    for (size_t i = 0; i < ensemble->inputs; i++) {
        estimation->immediate[i] = input_may_be_immediate(&estimate->findings[i]);
        estimate->feedback |= estimate->findings[i].feedback;
        for (size_t o = 0; o < ensemble->outputs; o++)
            estimate->feedback |= ensemble->selections[o].findings[i].feedback;
    }
    return true;
}

static bool attempt(struct estimate *estimate, struct estimation *estimation, struct arena *arena)
{
    const struct ensemble *ensemble = estimation->ensemble;
    const struct record *record = &estimate->record;
    size_t output = estimate->output;
    const struct predictor *best = best_with_state(estimation, output);
    estimation->record = record_of_output(record, &ensemble->policy.limits.lags, output, arena);
    if (!series_take(&estimation->series, record, ensemble->inputs, output, ensemble->policy.kernel,
                     arena))
        return false;
    if (estimation->series.measured < FEWEST_ROWS)
        return true;
    if (!examine(estimate, estimation))
        return false;
    if (best) {
        bool outdone = !estimation->selected->observer.order && !estimation->linear;
        estimate->model = predictor_copy(best);
        estimate->rival = outdone ? predictor_copy(estimation->selected) : NULL;
        if (!estimate->model || (outdone && !estimate->rival))
            return false;
    }
    if (!refit(estimate, estimation, false, arena)) {
        search_anew(estimate, estimation);
        refit(estimate, estimation, true, arena);
    }
    if (estimate->model)
        estimate->model->first_output = output;
    if (estimate->rival && estimate->rival->lags.outputs == 1)
        estimate->rival->first_output = output;
    estimate->uncertainty.rivals = estimate->rival != NULL;
    return !arena->failed;
}

bool estimate_from_samples(struct estimate *estimate, const struct estimate_request *request,
                           struct arena *arena)
{
    const struct ensemble *ensemble = request->ensemble;
    for (size_t rows = request->record.count;; estimate_free(estimate)) {
        struct estimation estimation = {ensemble,
                                        ensemble->selections[request->output].selected->predictor,
                                        request->linear, request->may_have_changed};
        *estimate =
            (struct estimate){request->output, .record = record_tail(&request->record, rows),
                              .filtered = ensemble->policy.filtered};
        if (!attempt(estimate, &estimation, arena))
            return false;
        if (!(rows = estimation.since_change))
            return true;
    }
}

bool estimate_from_selected(struct estimate *estimate, const struct ensemble *ensemble,
                            size_t output)
{
    *estimate =
        (struct estimate){output, predictor_copy(ensemble->selections[output].selected->predictor),
                          .filtered = ensemble->policy.filtered};
    return estimate->model;
}

void estimate_free(struct estimate *estimate)
{
    predictor_free(estimate->model);
    predictor_free(estimate->rival);
    estimate->model = estimate->rival = NULL;
}
