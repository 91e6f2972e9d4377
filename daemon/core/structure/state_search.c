#include "daemon/core/structure/state_search.h"

#include <sys/param.h>

#include "daemon/core/model/columns.h"
#include "daemon/core/structure/growth.h"
#include "daemon/core/structure/order_search.h"

enum { FIRST_NODES = 4, ADDED_NODES = 4, MOST_NODES = 16 };
// Structures are compared on the latest rows, if that many span enough of the plant's time scales.
enum { FEWEST_COMPARISON_ROWS = 2048, COMPARISON_TIME_SCALES = 64, COMPARISON_SPANS = 8 };
enum { SHORTEST_HORIZON = 4, ROWS_PER_HORIZON = 20 };

// A filter that believes this share of each innovation looks little further than the next row.
static const double QUICK_FILTER = 0.25;

static const struct model_shape LINEAR = {.family = FAMILY_LINEAR};

static bool can_grow(const struct state_task *task)
{
    return task->shape.hidden.automatic && task->shape.family == FAMILY_MLP && task->shape.bypass;
}

static void try_curve(struct order_search *search, const struct state_model *linear,
                      struct state_model *best)
{
    struct model_shape shape = search->task->shape;
    if (can_grow(search->task))
        shape.hidden.nodes[0] = FIRST_NODES;
    if (!isfinite(linear->criterion) || !order_allows(search, &linear->predictor->lags, &shape))
        return;
    struct state_model model =
        likelihood_reshape(&search->likelihood, linear, can_grow(search->task) ? &LINEAR : &shape);
    if (can_grow(search->task) && isfinite(model.criterion)) {
        struct state_model rescaled = model;
        model = growth_add_nodes(&search->likelihood, &rescaled, &shape, FIRST_NODES,
                                 search->task->may_be_linear);
        state_model_free(&rescaled);
    }
    order_train(search, &model, 2, 6, 1);
    state_model_keep_better(best, &model);
}

// A curve that a linear model cannot follow makes it ask for too high an order, so low ones are
// tried as well.
static struct state_model seek_curve(struct order_search *search)
{
    struct state_model *models = search->models, best = {.criterion = INFINITY};
    size_t second = models[2].criterion < models[1].criterion ? 2 : 1;
    for (size_t index = 0; index <= search->best; index++)
        if (index == 0 || index == second || index == search->best)
            try_curve(search, &models[index], &best);
    if (!search->task->may_be_linear || best.criterion < models[search->best].criterion)
        order_refine_delays(search, &best);
    return best;
}

static void grow(struct order_search *search, struct state_model *model)
{
    struct model_shape shape = model->predictor->model.shape;
    shape.hidden.nodes[0] += ADDED_NODES;
    if (!can_grow(search->task) || shape.family != FAMILY_MLP || shape.hidden.count != 1 ||
        !shape.bypass || shape.hidden.nodes[0] > MOST_NODES ||
        !order_allows(search, &model->predictor->lags, &shape))
        return;
    struct state_model larger =
        growth_add_nodes(&search->likelihood, model, &shape, ADDED_NODES, false);
    order_train(search, &larger, 3, 6, 0.5);
    state_model_keep_better(model, &larger);
}

// On the whole record.
static void finish_curve(struct order_search *search, struct state_model *curved,
                         const struct state_model *linear)
{
    const struct state_task *task = search->task;
    double to_beat = task->may_be_linear ? linear->criterion : INFINITY;
    likelihood_score(&search->likelihood, curved);
    if (curved->criterion < to_beat + 0.05 * search->likelihood.rows)
        order_train(search, curved, 1, 4, 0.5);
    if (task->incumbent && task->incumbent->model.shape.family != FAMILY_LINEAR) {
        struct state_model model =
            likelihood_from_predictor(&search->likelihood, predictor_copy(task->incumbent));
        order_train(search, &model, 1, 4, 0.5);
        // An early guess at the delays must not outlive the samples that show it wrong.
        if (state_model_keep_better(curved, &model))
            order_refine_delays(search, curved);
    }
    if (!(curved->criterion < to_beat)) {
        state_model_free(curved);
        return;
    }
    order_train(search, curved, 3, 6, 0.5);
    if (isfinite(curved->criterion))
        grow(search, curved);
}

static void finish_linear(struct order_search *search, struct state_model *linear)
{
    likelihood_score(&search->likelihood, linear);
    struct state_model rescaled = likelihood_reshape(&search->likelihood, linear, &LINEAR);
    order_train(search, &rescaled, 3, 3, 0.5);
    rescaled.criterion -= 1; // a tie goes to the better scaled
    state_model_keep_better(linear, &rescaled);
}

static struct record comparison_rows(const struct state_task *task, size_t span)
{
    const struct series *series = task->series;
    size_t rows =
        MAX(FEWEST_COMPARISON_ROWS * series->count / series->measured,
            MAX(COMPARISON_TIME_SCALES * linear_time_scale(series), COMPARISON_SPANS * span));
    struct record tail = record_tail(&task->record, rows);
    for (size_t channel = 0; channel <= series->inputs; channel++)
        if (!(record_level(&tail, channel).spread >=
              0.7 * record_level(&task->record, channel).spread))
            return task->record;
    return tail;
}

static void use_rows(struct order_search *search, const struct record *record, size_t first)
{
    const struct state_task *task = search->task;
    likelihood_init(&search->likelihood, record, task->series->inputs, first, task->series->kernel,
                    task->budget);
    search->likelihood.random = (struct random){task->seed + record->count};
    search->likelihood.horizon = (double)task->horizon;
}

size_t state_search_horizon(const struct state_task *task, const struct state_found *found)
{
    size_t horizon = MIN(MAX(SHORTEST_HORIZON, linear_time_scale(task->series)),
                         task->series->measured / ROWS_PER_HORIZON);
    return found->correction > QUICK_FILTER && horizon > 1 ? horizon : 0;
}

static struct predictor *hand_over(struct state_model *model, struct state_found *found)
{
    struct predictor *predictor = isfinite(model->criterion) ? model->predictor : NULL;
    if (predictor) {
        found->lags = predictor->lags;
        found->correction = 1 - predictor->observer.sensor / model->variance;
        model->predictor = NULL;
    }
    return predictor;
}

struct state_found state_search(const struct state_task *task)
{
    struct arena arena = {0};
    struct series series;
    struct order_search search = {task, &series};
    struct state_found found = {.lags = order_lags(task, 2)};
    // Every model is scored from the same row, which the longest delay in sight must allow.
    size_t first = order_span(task) + MIN(16, task->record.count / 16);
    struct record compared = task->series->measured ? comparison_rows(task, first) : task->record;
    if (series_take(&series, &compared, task->series->inputs, 0, task->series->kernel, &arena)) {
        use_rows(&search, &compared, first);
        order_search_run(&search);
        struct state_model *linear = &search.models[search.best], curved = {.criterion = INFINITY};
        if (task->shape.family != FAMILY_LINEAR)
            curved = seek_curve(&search);
        use_rows(&search, &task->record, first);
        finish_linear(&search, linear);
        if (task->shape.family != FAMILY_LINEAR)
            finish_curve(&search, &curved, linear);
        found.linear = task->may_be_linear ? hand_over(linear, &found) : NULL;
        found.curved = hand_over(&curved, &found);
        state_model_free(&curved);
    }
    for (size_t index = 0; index < ORDER_COUNT; index++)
        state_model_free(&search.models[index]);
    arena_free(&arena);
    return found;
}
