#include "daemon/core/structure/order_search.h"

#include <string.h>
#include <sys/param.h>

// Output lags and input lags, from the simplest up.
static const struct order {
    size_t na, nb;
} orders[ORDER_COUNT] = {{1, 1}, {2, 1}, {2, 2}, {3, 3}, {4, 4}, {6, 6}, {8, 8}, {12, 12}};

// The first few orders seek the delays, and the rest inherit them. The costly ones get no patience.
enum { DELAY_ORDERS = 3, CHEAP_ORDERS = 6, ROWS_PER_PARAMETER = 6, PATIENCE = 2 };

static const struct model_shape LINEAR = {.family = FAMILY_LINEAR};

static bool has_time(const struct order_search *search)
{
    return search->task->budget->spent < search->task->budget->limit;
}

static bool fits_a_start(const struct lags *lags)
{
    size_t regressors = lags_regressors(lags), order = lags->of[lags->inputs].count;
    return order >= 1 && order <= OBSERVER_ORDER_LIMIT && regressors > order &&
           regressors <= LINEAR_TERM_LIMIT && lags_span(lags) <= LAG_LIMIT;
}

bool order_allows(const struct order_search *search, const struct lags *lags,
                  const struct model_shape *shape)
{
    size_t parameters = model_count_parameters(shape, lags_regressors(lags), 1);
    return fits_a_start(lags) && parameters <= search->task->most_parameters &&
           (double)(parameters * ROWS_PER_PARAMETER) <= search->likelihood.rows;
}

struct lags order_lags(const struct state_task *task, size_t index)
{
    struct lags lags = lags_uniform(task->series->inputs, 1, orders[index].na, orders[index].nb, 1);
    for (size_t i = 0; i < lags.inputs; i++)
        if (task->immediate[i])
            lags.of[i] = (struct lag_range){0, orders[index].nb + (index > 0)};
    lag_limits_impose(&task->limits, &lags);
    return lags;
}

size_t order_span(const struct state_task *task)
{
    struct linear_model linear = {order_lags(task, 1)};
    if (fits_a_start(&linear.lags))
        linear_start(
            &linear, task->series,
            &(struct linear_request){LINEAR_WANDERING_LOAD, .delay_limits = &task->limits});
    return lags_span(&linear.lags);
}

void order_train(struct order_search *search, struct state_model *model, size_t rounds,
                 size_t iterations, double noise_step)
{
    for (bool noise_moves = true; rounds > 0; rounds--) {
        double before = model->criterion;
        bool going = likelihood_fit_weights(&search->likelihood, model, iterations);
        double fitted = model->criterion, worthwhile = log(search->likelihood.rows);
        if (noise_moves || before - fitted > 0.05 * search->likelihood.rows)
            likelihood_fit_noise(&search->likelihood, model, noise_step);
        noise_moves = model->criterion < fitted;
        if (!(model->criterion < (going ? before : fitted) - worthwhile) || !has_time(search))
            return;
    }
}

// Keeps the start that the request gives if it is the order's best so far.
static bool offer(struct order_search *search, size_t index, struct lags lags,
                  const struct linear_request *request)
{
    struct linear_model linear = {lags};
    if (!linear_start(&linear, search->series, request))
        return false;
    struct state_model model = likelihood_from_linear(
        &search->likelihood, &linear, request->earlier ? &search->models[search->best] : NULL);
    return state_model_keep_better(&search->models[index], &model);
}

// An order's lags, `less` before the delays of a lower one.
static struct lags inherit(const struct state_task *task, size_t index, const struct lags *lower,
                           size_t less)
{
    struct lags lags = order_lags(task, index);
    for (size_t i = 0; i < lags.inputs; i++)
        if (!task->limits.fixed[i].first && lower->of[i].first > less + 1)
            lags.of[i].first = MIN(lower->of[i].first - less, LAG_LIMIT - lags.of[i].count);
    return lags;
}

// The lower model with one more lag, which takes over `less` of each delay.
static bool offer_added_lag(struct order_search *search, size_t index,
                            const struct linear_model *lower, size_t less)
{
    struct linear_model linear = {inherit(search->task, index, &lower->lags, less)};
    size_t inputs = linear.lags.inputs, order = lower->lags.of[inputs].count;
    double pole = (double)less / ((double)less + 1), *own = linear.coefficients;
    const double *earlier = lower->coefficients;
    if (linear.lags.of[inputs].count <= order)
        return false;
    for (size_t i = 0; i < inputs; own += linear.lags.of[i++].count)
        for (size_t k = 0; k < lower->lags.of[i].count; k++)
            own[MIN(k, linear.lags.of[i].count - 1U)] += (1 - pole) * *earlier++;
    for (size_t k = 0; k <= order; k++)
        own[k] = (k < order ? earlier[k] : 0) + pole * (k ? -earlier[k - 1] : 1);
    linear.constant = (1 - pole) * lower->constant;
    struct state_model model =
        likelihood_from_linear(&search->likelihood, &linear, &search->models[search->best]);
    return state_model_keep_better(&search->models[index], &model);
}

static void start_order(struct order_search *search, size_t index)
{
    const struct state_task *task = search->task;
    struct linear_model lower;
    struct linear_request request = {0};
    struct lags least = order_lags(task, index);
    enum linear_noise winner = LINEAR_SENSOR_NOISE;
    if (isfinite(search->models[search->best].criterion)) {
        lower = state_model_linear(&search->models[search->best]);
        request.earlier = &lower;
    }
    bool seeks = index < DELAY_ORDERS || !request.earlier;
    request.delay_limits = seeks ? &task->limits : NULL;
    for (; request.noise < LINEAR_NOISE_COUNT; request.noise++)
        if (offer(search, index,
                  seeks ? least : inherit(task, index, &lower.lags, (orders[index].nb - 1) / 2),
                  &request))
            winner = request.noise;
    if (!request.earlier)
        return;
    request = (struct linear_request){winner, &lower};
    // A lower order takes a lag for part of the delay.
    for (size_t less = 1, failures = 0; index <= DELAY_ORDERS && failures <= PATIENCE; less *= 2) {
        struct lags lags = inherit(task, index, &lower.lags, less);
        bool added = offer_added_lag(search, index, &lower, less);
        if (lags_equal(&lags, &least))
            break;
        failures += !(less > 1 && offer(search, index, lags, &request)) && !added;
    }
    const struct predictor *best = search->models[index].predictor;
    if (best && !lags_equal(&best->lags, &least))
        offer(search, index, least, &request);
}

// The first starts can take a controller's or a disturbance's delay for the plant's. With the noise
// known, the search for it is that of maximum likelihood.
static void seek_delays_again(struct order_search *search, size_t index)
{
    struct state_model *model = &search->models[index];
    struct linear_model linear = {order_lags(search->task, index)};
    if (!isfinite(model->criterion) ||
        !linear_start(&linear, search->series,
                      &(struct linear_request){.delay_limits = &search->task->limits,
                                               .observer = &model->predictor->observer}) ||
        lags_equal(&linear.lags, &model->predictor->lags))
        return;
    struct state_model other = likelihood_from_linear(&search->likelihood, &linear, model);
    order_train(search, &other, 2, 3, 1);
    state_model_keep_better(model, &other);
}

static void try_orders(struct order_search *search)
{
    struct lags last = {0};
    for (size_t index = 0, failures = 0;
         index < ORDER_COUNT &&
         (failures < (index < CHEAP_ORDERS ? PATIENCE : 1) || index <= DELAY_ORDERS);
         index++) {
        struct lags lags = order_lags(search->task, index);
        if (!order_allows(search, &lags, &LINEAR) || (index && lags_equal(&lags, &last)))
            continue;
        last = lags;
        start_order(search, index);
        struct state_model *model = &search->models[index];
        order_train(search, model, 2, 3, 1);
        if (index < DELAY_ORDERS)
            seek_delays_again(search, index);
        bool better = model->criterion < search->models[search->best].criterion;
        search->best = better ? index : search->best;
        failures = better || index == 0 ? 0 : failures + 1;
    }
}

// Merges an end of an input's lags into its neighbour.
static struct linear_model trimmed(struct linear_model linear, size_t input, bool front)
{
    struct lag_range *range = &linear.lags.of[input];
    double *end = linear.coefficients + lags_regressors(&linear.lags),
           *dropped = linear.coefficients;
    for (size_t i = 0; i < input; i++)
        dropped += linear.lags.of[i].count;
    dropped += front ? 0 : range->count - 1;
    dropped[front ? 1 : -1] += *dropped;
    memmove(dropped, dropped + 1, (size_t)(end - dropped - 1) * sizeof *dropped);
    *range = (struct lag_range){range->first + front, range->count - 1};
    return linear;
}

static bool trim(struct order_search *search, struct state_model *model, size_t input, bool front)
{
    const struct lag_limits *limits = &search->task->limits;
    if (!isfinite(model->criterion) || model->predictor->lags.of[input].count < 2 ||
        limits->fixed[input].count || (front && limits->fixed[input].first) || !has_time(search))
        return false;
    struct linear_model linear = trimmed(state_model_linear(model), input, front);
    struct state_model other = likelihood_from_linear(&search->likelihood, &linear, model);
    likelihood_fit_weights(&search->likelihood, &other, 2);
    return state_model_keep_better(model, &other);
}

static bool shift_delay(struct order_search *search, struct state_model *model, size_t input,
                        long step)
{
    if (!isfinite(model->criterion) || search->task->limits.fixed[input].first || !has_time(search))
        return false;
    struct lag_range range = model->predictor->lags.of[input];
    long first = range.first + step;
    if (first < !search->task->immediate[input] || first + range.count > LAG_LIMIT)
        return false;
    struct state_model other = state_model_copy(model);
    if (other.predictor)
        predictor_set_delay(other.predictor, input, (size_t)first);
    likelihood_fit_weights(&search->likelihood, &other, 2);
    return state_model_keep_better(model, &other);
}

void order_refine_delays(struct order_search *search, struct state_model *model)
{
    for (size_t input = 0; input < search->series->inputs; input++)
        for (long direction = -1; direction <= 1; direction += 2) {
            long moves = 0;
            while (shift_delay(search, model, input, direction * (moves + 1)))
                moves++;
            // The longer steps may have passed the best, or stopped short of it.
            if (moves > 0 && !shift_delay(search, model, input, direction) && moves > 1)
                shift_delay(search, model, input, -direction);
            if (moves > 0)
                break;
        }
}

void order_search_run(struct order_search *search)
{
    for (size_t index = 0; index < ORDER_COUNT; index++)
        search->models[index] = (struct state_model){.criterion = INFINITY};
    try_orders(search);
    struct state_model *best = &search->models[search->best];
    order_refine_delays(search, best);
    for (size_t input = 0; input < search->series->inputs; input++)
        for (int front = 0; front < 2; front++)
            while (trim(search, best, input, front))
                continue;
}
