#include "daemon/core/fit/measure.h"

#include <string.h>

#include "daemon/core/fit/excerpt.h"

enum { LEAST_ROWS_TO_COMPARE = 20 };

static bool run(struct predictor *predictor, const struct record *record, size_t first,
                enum fit_goal goal, struct tally *tally)
{
    struct arena arena = {0};
    struct meter meter = {0};
    struct output_range ranges[CHANNEL_LIMIT];
    struct objective objective;
    record_ranges(record, &predictor->lags, ranges);
    bool ready = objective_init(&objective, predictor, ranges, &meter, &arena);
    if (ready) {
        objective.record = *record;
        objective.part = (struct part){first, record->count};
        objective.segment = goal == GOAL_ONE_STEP ? 1 : SEGMENT_ENDLESS;
        objective_evaluate(&objective, predictor->weights, NULL, NULL);
        *tally = objective.tally;
    }
    arena_free(&arena);
    return ready;
}

static double mean_square(const struct tally *tally, size_t output)
{
    return tally->squares[output] / (double)tally->rows[output];
}

bool fit_measure(struct predictor *predictor, const struct record *record, enum fit_goal goal,
                 struct fit_errors *errors)
{
    struct tally tally;
    if (!run(predictor, record, 0, goal, &tally))
        return false;
    errors->stable = tally.escapes == 0;
    for (size_t o = 0; o < predictor->lags.outputs; o++) {
        errors->rmse[o] = errors->stable ? sqrt(mean_square(&tally, o)) : NAN;
        errors->fit[o] =
            1 - errors->rmse[o] / record_level(record, predictor->lags.inputs + o).spread;
    }
    return true;
}

// The mean square of the residuals that the session published, or NaN.
static double published_error(const struct record *record, size_t first, size_t channel)
{
    struct record rows = record_tail(record, record->count - first);
    struct level level = record_level(&rows, channel);
    double square = level.mean * level.mean + level.spread * level.spread;
    return square > 0 ? square : NAN;
}

// A model that learns can follow a drift which neither fixed model does, so one step ahead the
// refit must also beat what the session really predicted.
bool fit_compare(struct predictor *refit, struct predictor *current, const struct record *record,
                 enum fit_goal goal, double *ratio)
{
    const struct lags *lags = &refit->lags;
    size_t first = refit->span > current->span ? refit->span : current->span;
    struct tally new, old;
    *ratio = NAN;
    if (first >= record->count)
        return true;
    if (!run(refit, record, first, goal, &new) || !run(current, record, first, goal, &old))
        return false;
    double sum = 0;
    for (size_t o = 0; o < lags->outputs; o++) {
        double rival = mean_square(&old, o);
        if (goal == GOAL_ONE_STEP)
            rival = fmin(rival, published_error(record, first, lags->inputs + lags->outputs + o));
        if (new.rows[o] < LEAST_ROWS_TO_COMPARE)
            return true;
        sum += mean_square(&new, o) == rival ? 0 : log(mean_square(&new, o) / rival);
    }
    *ratio = new.escapes ? INFINITY : exp(sum / (double)(2 * lags->outputs));
    return true;
}
