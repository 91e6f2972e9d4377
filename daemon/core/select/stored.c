// An ensemble's stored form.
#include "daemon/core/select/ensemble.h"

// As its place in the pool, from 1, or 0 for none.
static void archive_selected(struct ensemble *ensemble, size_t output,
                             const struct archive *archive)
{
    struct candidate **chosen = &ensemble->selections[output].selected;
    size_t place = ensemble->count;
    while (place > 0 && ensemble->candidates[place - 1] != *chosen)
        place--;
    archive_bounded(archive, "leader", &place, ensemble->count);
    if (!archive_loading(archive) || !place)
        return;
    const struct predictor *predictor = ensemble->candidates[place - 1]->predictor;
    archive_require(archive, "leader",
                    predictor_has_output(predictor, output) && !predictor->lags.filters);
    *chosen = ensemble->candidates[place - 1];
}

static void archive_size(struct step_size *size, const struct archive *archive)
{
    ARCHIVE(archive, size, peak);
    ARCHIVE(archive, size, sigma);
}

static void archive_selection(struct ensemble *ensemble, size_t output,
                              const struct archive *archive)
{
    struct selection *selection = &ensemble->selections[output];
    size_t inputs = selection->findings ? ensemble->inputs : 0;
    archive_selected(ensemble, output, archive);
    forecast_errors_archive(&selection->forecast_errors, archive);
    ARCHIVE(archive, selection, last);
    archive_number(archive, "wander", &selection->forecast_variance);
    ARCHIVE(archive, selection, fails_tests);
    ARCHIVE(archive, selection, response_time);
    ARCHIVE_ITEMS(archive, selection, findings, inputs, input_findings_archive);
    ARCHIVE_ITEMS(archive, selection, sizes, inputs, archive_size);
    ARCHIVE_ITEMS(archive, selection, linear_sizes, inputs, archive_size);
    for (size_t i = 0; i < inputs; i++)
        archive_require(archive, "partner", selection->findings[i].partner < inputs);
}

static void archive_schedule(struct ensemble *ensemble, const struct archive *archive)
{
    struct schedule *schedule = &ensemble->schedule;
    struct forecast_plan *plan = &ensemble->plan;
    ARCHIVE(archive, schedule, age);
    ARCHIVE(archive, schedule, due);
    ARCHIVE(archive, schedule, next_review);
    ARCHIVE(archive, schedule, first_row);
    ARCHIVE(archive, schedule, earlier_age);
    ARCHIVE(archive, schedule, earlier_due);
    ARCHIVE(archive, schedule, earlier_first_row);
    ARCHIVE(archive, schedule, request_wait);
    ARCHIVE(archive, schedule, next_request);
    ARCHIVE(archive, schedule, result_row);
    ARCHIVE(archive, plan, interval);
    ARCHIVE(archive, plan, length);
    ARCHIVE(archive, plan, fade);
    archive_require(archive, "interval",
                    plan->interval > 0 && plan->length > 0 && plan->length < 1U << BANDS);
}

void ensemble_archive(struct ensemble *ensemble, const struct document_context *context,
                      const struct archive *archive)
{
    const struct model_policy *policy = &ensemble->policy;
    bool loading = archive_loading(archive);
    size_t count = ensemble->count;
    if (loading)
        ensemble_clear(ensemble);
    ARCHIVE(archive, ensemble, rate_share);
    ARCHIVE(archive, ensemble, frozen);
    ARCHIVE(archive, ensemble, examined);
    archive_schedule(ensemble, archive);
    lags_archive(&ensemble->lagged, "lagged", archive);
    lags_archive(&ensemble->wanted, "wanted", archive);
    archive_bounded(archive, "count", &count, ensemble->capacity);
    for (size_t i = 0; i < count && !archive_failed(archive); i++) {
        struct archive nested = archive_enter_item(archive, "candidate", i);
        struct candidate *candidate =
            candidate_archive(loading ? NULL : ensemble->candidates[i], context, &policy->learner,
                              policy->ahead_steps, &nested);
        if (loading)
            ensemble_add(ensemble, candidate);
        archive_leave(&nested);
    }
    for (size_t o = 0; o < ensemble->outputs; o++) {
        struct archive nested = archive_enter_item(archive, "output", o);
        archive_selection(ensemble, o, &nested);
        archive_leave(&nested);
    }
    if (archive_has(archive, "search", ensemble->search) && !archive_failed(archive)) {
        struct archive nested = archive_enter(archive, "search");
        ensemble->search = search_archive(ensemble->search, policy, context, &nested);
        if (loading && ensemble->search)
            ensemble->search->plan = ensemble->plan;
        ARCHIVE_ARRAY(&nested, ensemble, starting_losses, ensemble->outputs * LOSSES);
        archive_leave(&nested);
    }
}
