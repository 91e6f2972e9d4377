#include "daemon/core/response/change.h"

#include <sys/param.h>

enum { RECENT_SHARE = 8, ROWS_PER_WEIGHT = 16, FEWEST_RECENT = 128, ITERATIONS = 3 };

static const double FAR_BETTER = 1.5; // a ratio of squared errors

static double *predict_all(struct likelihood *likelihood, struct predictor *predictor,
                           struct arena *arena)
{
    struct objective objective;
    double *run = arena_doubles(arena, likelihood->record.count);
    if (!likelihood_objective(likelihood, predictor, &objective, arena))
        return NULL;
    objective.run = run;
    return isfinite(objective_evaluate(&objective, predictor->weights, NULL, NULL)) ? run : NULL;
}

// The change is where the recent weights' lead, summed from the end, is greatest.
static size_t compare(const struct likelihood *likelihood, size_t channel, const double *whole,
                      const double *recent)
{
    const struct record *record = &likelihood->record;
    double whole_sum = 0, recent_sum = 0, lead = 0;
    size_t rows = 0;
    for (size_t t = record->count; t-- > likelihood->first;) {
        double y = record_row(record, t)[channel];
        if (isnan(y + whole[t] + recent[t]))
            continue;
        whole_sum += pow(y - whole[t], 2);
        recent_sum += pow(y - recent[t], 2);
        if (whole_sum - recent_sum > lead) {
            lead = whole_sum - recent_sum;
            rows = whole_sum > FAR_BETTER * recent_sum ? record->count - t : 0;
        }
    }
    return rows;
}

size_t change_find(struct likelihood *likelihood, const struct state_model *model)
{
    const struct record *record = &likelihood->record;
    size_t inputs = model->predictor->lags.inputs;
    double measured = MAX(FEWEST_RECENT, ROWS_PER_WEIGHT * model->predictor->model.parameters);
    size_t count =
        (size_t)((double)record->count * fmax(1.0 / RECENT_SHARE, measured / likelihood->rows));
    if (2 * count + likelihood->first > record->count)
        return 0;
    struct arena arena = {0};
    struct likelihood latest;
    struct state_model recent = state_model_copy(model);
    likelihood_init(&latest, record, inputs, record->count - count, likelihood->kernel,
                    likelihood->budget);
    likelihood_score(&latest, &recent);
    likelihood_fit_weights(&latest, &recent, ITERATIONS);
    const double *whole = predict_all(likelihood, model->predictor, &arena);
    const double *other = predict_all(likelihood, recent.predictor, &arena);
    size_t rows = whole && other ? compare(likelihood, inputs, whole, other) : 0;
    state_model_free(&recent);
    arena_free(&arena);
    return rows >= count / 4 && rows + count / 4 < record->count ? rows : 0;
}
