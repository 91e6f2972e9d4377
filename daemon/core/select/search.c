#include "daemon/core/select/search.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/core/model/columns.h"
#include "daemon/core/model/scaling.h"
#include "daemon/core/structure/lag_search.h"
#include "daemon/core/structure/state_search.h"

enum { FEWEST_ROWS = 8, FEWEST_STATE_ROWS = 60, CANDIDATES_PER_OUTPUT = 10 };
// The lagged model may have this many regressors, or more for having many channels.
enum { USUAL_REGRESSORS = 16, REGRESSORS_PER_CHANNEL = 3 };
enum { PASSES = 4, FEWEST_FILTERS = 6, ROWS_PER_LINEAR_REGRESSOR = 5 };

static const double STATE_NS_PER_ROW = 30000;

static const struct model_shape LINEAR = {.family = FAMILY_LINEAR};

struct search *search_create(const struct model_policy *policy, size_t rows, size_t stride)
{
    struct arena arena = {0};
    struct search *search = arena_take(&arena, 1, sizeof *search);
    double *copy = arena_doubles(&arena, rows * stride);
    if (arena.failed) {
        arena_free(&arena);
        return NULL;
    }
    *search = (struct search){arena,
                              *policy,
                              {copy, rows, stride},
                              .lags = policy->limits.lags,
                              .wanted = policy->limits.lags};
    return search;
}

struct search *search_copy(const struct search *source)
{
    const struct record *record = &source->record;
    struct search *copy = search_create(&source->policy, record->count, record->stride);
    if (!copy)
        return NULL;
    memcpy((double *)copy->record.rows, record->rows,
           record->count * record->stride * sizeof(double));
    copy->end = source->end;
    copy->plan = source->plan;
    copy->rate_share = source->rate_share;
    copy->lags = source->lags;
    copy->wanted = source->wanted;
    copy->only_if_sound = source->only_if_sound;
    for (size_t o = 0; o < MOST_STUDIED_OUTPUTS; o++)
        copy->incumbents[o] = source->incumbents[o] ? predictor_copy(source->incumbents[o]) : NULL;
    return copy;
}

void search_free(struct search *search)
{
    if (!search)
        return;
    for (size_t i = 0; i < search->count; i++)
        candidate_free(search->candidates[i]);
    for (size_t o = 0; o < MOST_STUDIED_OUTPUTS; o++)
        predictor_free(search->incumbents[o]);
    arena_free(&search->arena);
}

static bool seeks_more(const struct model_policy *policy)
{
    return policy_studies_outputs(policy) && search_rows(&policy->learner) == SEARCH_ROWS;
}

double search_row_ns(const struct model_policy *policy)
{
    const struct lags *lags = &policy->limits.lags;
    size_t parameters =
        model_count_parameters(&policy->shape, lags_regressors(lags), lags->outputs);
    return 4 * estimator_step_ns(&policy->learner, parameters, lags->outputs) +
           (seeks_more(policy) ? 2 * STATE_NS_PER_ROW * (double)lags->outputs : 0);
}

// The last pass ends with forecasts under way, as they are for the candidates in use.
static void enter(struct search *search, enum candidate_kind kind, struct estimator *estimator,
                  const struct record *record, enum estimator_pass pass)
{
    struct candidate *candidate = candidate_create(kind, estimator, search->policy.ahead_steps);
    if (!candidate)
        return;
    size_t first = record->count - MIN(record->count / 2, search->plan.length);
    estimator_configure(estimator, &estimator->settings, search->rate_share, false);
    candidate_bound(candidate, &search->record);
    estimator_pass(estimator, &(struct record){record->rows, first, record->stride}, pass);
    candidate_replay(candidate, record, first, search->end - (record->count - first), &search->plan,
                     true);
    search->candidates[search->count++] = candidate;
}

static struct predictor *scaled_predictor(struct search *search, const struct lags *lags,
                                          const struct model_shape *shape,
                                          const struct record *record)
{
    struct arena arena = {0};
    struct moments moments;
    struct random random = {(search->policy.seed << 32) + search->end};
    bool allowed = model_count_parameters(shape, lags_regressors(lags), lags->outputs) <=
                       search->policy.most_parameters &&
                   lags_regressors(lags) > lags_noise_regressors(lags);
    struct predictor *predictor =
        allowed ? predictor_create(lags, shape, search->policy.kernel) : NULL;
    if (predictor && moments_measure(&moments, predictor, record, row_is_instructive, &arena) &&
        moments.rows >= FEWEST_ROWS && scaling_choose(predictor, &moments, LEAST_RIDGE, &arena)) {
        predictor->model.family->start(&predictor->model, &random, predictor->weights);
    } else {
        predictor_free(predictor);
        predictor = NULL;
    }
    arena_free(&arena);
    return predictor;
}

static struct estimator *small_estimator(const struct search *search, struct predictor *predictor,
                                         size_t output, double mobility)
{
    struct learner_settings settings = search->policy.learner;
    settings.method = LEARNER_RPE;
    settings.mobility = mobility;
    if (predictor)
        predictor->first_output = output;
    return estimator_create(predictor, &settings);
}

static void enter_state(struct search *search, struct predictor *predictor, size_t output,
                        bool mobile)
{
    if (!predictor)
        return;
    enter(search, CANDIDATE_STATE,
          small_estimator(search, predictor, output, mobile ? state_mobility(predictor) : 0),
          &search->record, PASS_SETTLE);
}

// Linear models of high order need no structure, and are never far wrong. One that has filters
// reaches far back with few weights. Half of them start at once, in case the delays found are
// wrong.
static const struct linear_form {
    size_t lags;
    bool filtered, delayed, mobile;
} linear_forms[] = {{2, true, true, true}, {2, true, false}, {20, true, true}, {3}, {8}};

static void enter_linear(struct search *search, const struct state_task *task, size_t output,
                         struct lags lags, const struct linear_form *form)
{
    size_t channels = lags.inputs + 1,
           filters = form->filtered ? MAX(FEWEST_FILTERS, band_of(search->plan.length)) : 0;
    size_t room =
        MIN(LINEAR_TERM_LIMIT + 8, task->record.count / ROWS_PER_LINEAR_REGRESSOR) / channels;
    size_t count = MAX(2, MIN(form->lags, room));
    lags.filters = MIN(count > 2 ? MIN(filters, FEWEST_FILTERS) : filters, room - MIN(room, count));
    for (size_t c = 0; c < channels; c++) {
        lags.of[c].count = MIN(count + (c < lags.inputs), LAG_LIMIT + 1U - lags.of[c].first);
        lags.filters = task->limits.fixed[c].count ? 0 : lags.filters;
    }
    lag_limits_impose(&task->limits, &lags);
    enter(search, CANDIDATE_LINEAR,
          small_estimator(search, scaled_predictor(search, &lags, &LINEAR, &task->record), output,
                          form->mobile ? 1 : STEADY_MOBILITY),
          &search->record, PASS_LEARN);
}

// Returns what the search by likelihood found, with its models handed over.
static struct state_found enter_states(struct search *search, struct state_task task, size_t output)
{
    struct budget budget = {.limit = 3 * STATE_NS_PER_ROW * WORK_PER_NS *
                                     (double)MAX(SEARCH_ROWS / 4, task.record.count)};
    task.budget = &budget;
    struct state_found found = state_search(&task);
    enter_state(search, found.linear, output, true);
    enter_state(search, found.curved, output, true);
    task.horizon = state_search_horizon(&task, &found);
    if (task.horizon) {
        budget.spent = 0;
        // Their errors are alike from row to row, which automatic forgetting would take for a
        // change.
        struct state_found farther = state_search(&task);
        enter_state(search, farther.linear, output, false);
        enter_state(search, farther.curved, output, false);
    }
    return found;
}

// Widens `delays` to hold those of this output.
static void seek_for_output(struct search *search, size_t output, const struct series *series,
                            struct lags *delays)
{
    const struct model_policy *policy = &search->policy;
    const struct input_findings *findings = search->findings + output * series->inputs;
    struct arena arena = {0};
    bool immediate[MOST_STUDIED_INPUTS];
    struct state_task task = {.record =
                                  record_of_output(&search->record, &search->lags, output, &arena),
                              .series = series,
                              .limits = lag_limits_of_output(&policy->limits, output),
                              .immediate = immediate,
                              .shape = policy->shape,
                              .may_be_linear = shape_may_be_linear(&policy->shape),
                              .most_parameters = MIN(policy->most_parameters, USUAL_PARAMETERS),
                              .incumbent = search->incumbents[output],
                              .seed = policy->seed + search->end};
    struct lags prompt = lags_uniform(series->inputs, 1, 0, 0, 1);
    for (size_t i = 0; i < series->inputs; i++) {
        immediate[i] = input_may_be_immediate(&findings[i]);
        prompt.of[i].first = !findings[i].immediate;
    }
    struct state_found found = {.lags = prompt};
    if (!arena.failed && series->inputs && series->measured >= FEWEST_STATE_ROWS &&
        !policy->shape.terms.count)
        found = enter_states(search, task, output);
    struct lags delayed = prompt;
    for (size_t i = 0; i < series->inputs; i++) {
        size_t first = found.lags.of[i].first; // a model of higher order starts a little sooner
        delayed.of[i].first =
            first > 3 && !findings[i].immediate ? first - 1 - first / 16 : prompt.of[i].first;
        lags_widen(&delays->of[i], delayed.of[i].first);
    }
    size_t forms =
        lag_limits_leave_choice(&task.limits) ? sizeof linear_forms / sizeof *linear_forms : 1;
    for (size_t f = 0; !arena.failed && task.may_be_linear && f < forms; f++)
        enter_linear(search, &task, output, linear_forms[f].delayed ? delayed : prompt,
                     &linear_forms[f]);
    arena_free(&arena);
}

static size_t most_regressors(const struct model_policy *policy)
{
    const struct lags *lags = &policy->limits.lags;
    size_t most = MIN(REGRESSOR_LIMIT, MAX(USUAL_REGRESSORS, REGRESSORS_PER_CHANNEL *
                                                                 (lags->inputs + lags->outputs)));
    while (most > lags_regressors(lags) &&
           model_count_parameters(&policy->shape, most, lags->outputs) >
               MIN(policy->most_parameters, USUAL_PARAMETERS))
        most--;
    return most;
}

// A linear search is blind to a lag that acts only through a curve, so those that the tests have
// asked for are added. `delays` holds each input's, where the models with state found any.
static struct lags choose_lags(const struct search *search, const struct record *record,
                               struct lags delays)
{
    const struct model_policy *policy = &search->policy;
    struct lags lags = search->lags;
    size_t most = most_regressors(policy);
    if (!lag_limits_leave_choice(&policy->limits))
        return policy->limits.lags;
    for (size_t i = 0; i < lags.inputs; i++) {
        bool same_row = false;
        for (size_t o = 0; search->findings && o < lags.outputs; o++)
            same_row |= search->findings[o * lags.inputs + i].same_row;
        delays.of[i].first = MAX(
            same_row, delays.of[i].count && delays.of[i].first > 8 ? delays.of[i].first - 4 : 0);
        lags.of[i].first = MAX(lags.of[i].first, same_row);
    }
    structure_search(&lags, &delays, record, most, policy->kernel);
    for (size_t c = 0; c < lags.inputs + lags.outputs; c++) {
        struct lag_range before = lags.of[c], wanted = search->wanted.of[c];
        if (!wanted.count)
            continue;
        lags_widen(&lags.of[c], wanted.first);
        lags_widen(&lags.of[c], wanted.first + wanted.count - 1U);
        if (lags_regressors(&lags) > most) // a delay far from here
            lags.of[c] = c < lags.inputs && wanted.count <= before.count ? wanted : before;
    }
    lag_limits_impose(&policy->limits, &lags);
    return lags_regressors(&lags) <= REGRESSOR_LIMIT && lags_span(&lags) <= LAG_LIMIT
               ? lags
               : search->lags;
}

static void seek_lagged(struct search *search, const struct lags *delays)
{
    const struct model_policy *policy = &search->policy;
    struct record record = record_tail(&search->record, SEARCH_ROWS / 2);
    struct lags lags = choose_lags(search, &record, *delays);
    struct estimator *estimator = estimator_create(
        scaled_predictor(search, &lags, &policy->shape, &record), &policy->learner);
    // Earlier passes linearise about poor weights, so their certainty is not kept.
    for (size_t pass = 1; estimator && policy->shape.family != FAMILY_LINEAR && pass < PASSES;
         pass++) {
        estimator_configure(estimator, &policy->learner, search->rate_share, false);
        estimator_pass(estimator, &record, PASS_LEARN);
        estimator_reset(estimator, 1);
    }
    enter(search, CANDIDATE_LAGGED, estimator, &record, PASS_LEARN);
}

// False if the search is not worth going on with.
static bool study(struct search *search, struct series *series, struct arena *arena)
{
    size_t inputs = search->lags.inputs, outputs = search->lags.outputs;
    struct input_findings *findings =
        arena_take(&search->arena, inputs * outputs, sizeof *findings);
    bool sound = !inputs;
    for (size_t o = 0; findings && o < outputs; o++)
        if (!series_take(&series[o], &search->record, inputs, o, search->policy.kernel, arena) ||
            !experiment_examine(findings + o * inputs, &series[o]))
            return false;
    for (size_t i = 0; findings && i < inputs * outputs; i++) {
        sound |= findings[i].flaw == INPUT_SOUND;
        findings[i].immediate |= search->policy.filtered && !findings[i].feedback;
    }
    search->findings = sound || !search->only_if_sound ? findings : NULL;
    return search->findings;
}

void search_run(struct search *search)
{
    const struct model_policy *policy = &search->policy;
    size_t outputs = search->lags.outputs;
    struct arena arena = {0};
    struct lags delays = lags_uniform(search->lags.inputs, outputs, 0, 0, 0);
    struct series *series = arena_take(&arena, MOST_STUDIED_OUTPUTS, sizeof *series);
    search->candidates =
        arena_take(&search->arena, CANDIDATES_PER_OUTPUT * outputs + 1, sizeof(struct candidate *));
    if (series && search->candidates &&
        (!policy_studies_outputs(policy) || study(search, series, &arena))) {
        for (size_t o = 0; seeks_more(policy) && o < outputs; o++)
            seek_for_output(search, o, &series[o], &delays);
        seek_lagged(search, &delays);
    }
    arena_free(&arena);
    search->done = true;
}

struct search *search_archive(struct search *search, const struct model_policy *policy,
                              const struct document_context *context, const struct archive *archive)
{
    size_t count = search ? search->record.count : 0,
           stride = lags_channels(&policy->limits.lags) + 1;
    archive_bounded(archive, "count", &count, SEARCH_ROWS);
    if (!search && !(search = search_create(policy, count, stride))) {
        archive_out_of_memory(archive);
        return NULL;
    }
    archive_doubles(archive, "rows", (double *)search->record.rows, count * stride);
    ARCHIVE(archive, search, end);
    ARCHIVE(archive, search, rate_share);
    ARCHIVE(archive, search, only_if_sound);
    lags_archive(&search->lags, "lags", archive);
    lags_archive(&search->wanted, "wanted", archive);
    for (size_t o = 0; o < MIN(search->lags.outputs, MOST_STUDIED_OUTPUTS); o++) {
        struct archive nested = archive_enter_item(archive, "incumbent", o);
        if (archive_has(&nested, "model", search->incumbents[o]))
            search->incumbents[o] = document_archive(search->incumbents[o], context, &nested);
        archive_require(&nested, "model",
                        !search->incumbents[o] || search->incumbents[o]->observer.order);
        archive_leave(&nested);
    }
    return search;
}
