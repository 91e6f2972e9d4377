#include "daemon/core/optimize/objective.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/model/columns.h"

// Rows of the Jacobian are folded into the curvature a block at a time, and never all stored.
enum { BLOCK_ROWS = 128, CURVATURE_ROWS_EACH = 20, ROWS_BETWEEN_REPORTS = 1024 };

// Linear weights are all but free: the data decide them well.
static const double LINEAR_PENALTY = 1e-6;

// How many times its range an output may stray past it before a free run counts as unstable.
static const double LEEWAY = 10;

void record_ranges(const struct record *record, const struct lags *lags,
                   struct output_range *ranges)
{
    for (size_t o = 0; o < lags->outputs; o++) {
        struct extent extent = record_extent(record, lags->inputs + o);
        double low = extent.low, high = extent.high;
        double floor = fmax(DBL_EPSILON * fmax(fabs(low), fabs(high)), 1e-150);
        double margin = LEEWAY * (high - low) + 1e6 * floor;
        ranges[o] = (struct output_range){low - margin, high + margin, floor};
    }
}

static size_t output_depth(const struct lags *lags)
{
    size_t depth = 0;
    for (size_t o = 0; o < lags->outputs; o++)
        depth = MAX(depth, lags->of[lags->inputs + o].count);
    return depth;
}

struct row_work objective_row_work(enum family family, const struct lags *lags, size_t parameters)
{
    double regressors = (double)lags_regressors(lags), outputs = (double)lags->outputs;
    double model = model_family_of(family)->work_per_parameter * (double)parameters;
    double feedback = (6 + 3 * (double)output_depth(lags) * outputs) * (double)parameters;
    return (struct row_work){1400 + (50 + 3 * regressors) * regressors + model,
                             outputs * (600 + 130 * regressors + 2 * model + feedback)};
}

bool objective_init(struct objective *objective, struct predictor *predictor,
                    const struct output_range *ranges, struct budget *budget, struct arena *arena)
{
    const struct model *model = &predictor->model;
    const struct lags *lags = &predictor->lags;
    *objective = (struct objective){predictor, budget, ranges, .part = WHOLE_RECORD, .segment = 1};
    for (size_t o = 0; o < model->outputs; o++)
        objective->importance[o] = 1;
    objective->depth = output_depth(lags);
    objective->work = objective_row_work(model->shape.family, lags, model->parameters);
    size_t kept = objective->depth * model->outputs;
    objective->past = arena_doubles(arena, (kept + 1) * model->parameters);
    objective->feedback = arena_doubles(arena, kept);
    objective->by_raw = arena_doubles(arena, model->regressors);
    objective->sensitivity =
        arena_doubles(arena, model->outputs * kernel_padded(model->parameters));
    if (predictor->observer.order) {
        state_init(&objective->state, predictor, arena);
        sensitivity_init(&objective->filtered, predictor, 0, arena);
    }
    objective->block = arena_doubles(arena, BLOCK_ROWS * model->parameters);
    objective->penalty = arena_doubles(arena, model->parameters);
    return !arena->failed;
}

void objective_regularize(struct objective *objective, double strength, double outer_share)
{
    const struct model *model = &objective->predictor->model;
    const double shares[] = {[PARAMETER_INNER] = 1,
                             [PARAMETER_OUTER] = outer_share,
                             [PARAMETER_LINEAR] = LINEAR_PENALTY};
    for (size_t i = 0; i < model->parameters; i++)
        objective->penalty[i] = strength * shares[model->about[i].role];
}

// Whether every input and output in the row is missing, as in a gap.
static bool row_is_empty(const double *row, const struct lags *lags)
{
    for (size_t channel = 0; channel < lags->inputs + lags->outputs; channel++)
        if (!isnan(row[channel]))
            return false;
    return true;
}

// One pass over the record.
struct pass {
    double *gradient, *curvature;
    double share;         // of the rows, that go into the curvature
    struct random random; // which picks them
    size_t index;         // of the row
    size_t age, slot;     // rows since the segment began, and that modulo the depth
    size_t unfilled;      // rows to come whose lags reach across a gap
    double y[CHANNEL_LIMIT];
    double variance, log_variance; // of the last innovation
    double work;
};

// Moves the regressors on by one row, with the model's outputs in place of the measured ones.
static bool feed_back(const struct objective *objective, const double *row, const double *y)
{
    struct predictor *predictor = objective->predictor;
    const struct tap *taps = predictor->taps;
    double *raw = predictor->raw;
    size_t inputs = predictor->lags.inputs;
    bool complete = true;
    for (size_t i = 0; i < predictor->input_taps; i++) {
        raw[i] = (row - taps[i].lag * objective->record.stride)[taps[i].channel];
        complete &= !isnan(raw[i]);
    }
    for (size_t i = predictor->measured; i-- > predictor->input_taps;)
        raw[i] = taps[i].lag == 1 ? y[taps[i].channel - inputs] : raw[i - 1];
    for (size_t i = predictor->measured; i < predictor->model.regressors; i++)
        raw[i] = 0;
    return complete;
}

// An output's sensitivity s = d(y / gain)/d(weights) obeys s(t) = direct(t) + the sum over the
// output lags of dy/dy(t - k) s(t - k). Past sensitivities wait in a ring, with the direct part
// after them, which makes that sum one linear layer.
static void differentiate(struct objective *objective, const struct pass *pass, size_t output)
{
    struct predictor *predictor = objective->predictor;
    size_t parameters = predictor->model.parameters, outputs = predictor->model.outputs;
    size_t depth = objective->depth, kept = depth * outputs;
    double *sensitivity = objective->sensitivity + output * parameters;
    if (pass->age == 0 || depth == 0) {
        predictor_differentiate(predictor, output, sensitivity, NULL);
        return;
    }
    predictor_differentiate(predictor, output, objective->past + kept * parameters,
                            objective->by_raw);
    if (outputs > 1)
        memset(objective->feedback, 0, kept * sizeof *objective->feedback);
    const double *gain = predictor->scaling.gain;
    for (size_t i = predictor->input_taps; i < predictor->measured; i++) {
        size_t from = predictor->taps[i].channel - predictor->lags.inputs;
        size_t lag = predictor->taps[i].lag;
        size_t slot = pass->slot >= lag ? pass->slot - lag : pass->slot + depth - lag;
        objective->feedback[slot * outputs + from] =
            objective->by_raw[i] * (from == output ? 1 : gain[from] / gain[output]);
    }
    predictor->model.kernel->layer(objective->past, objective->feedback, kept, parameters,
                                   ACTIVATION_NONE, sensitivity, NULL);
}

static void flush_block(struct objective *objective, struct pass *pass)
{
    size_t first = objective->first_curved, all = objective->predictor->model.parameters;
    int size = (int)(all - first), rows = (int)objective->block_rows;
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, size, rows, 1 / pass->share,
                objective->block + first, (int)all, 1, pass->curvature + first * (all + 1),
                (int)all);
    pass->work += 0.5 * size * (size + 24.0) * rows;
    objective->block_rows = 0;
}

static void score(struct objective *objective, struct pass *pass, size_t output, double measured,
                  double weight)
{
    double error = pass->y[output] - measured;
    const struct model *model = &objective->predictor->model;
    objective->tally.squares[output] += weight * error * error;
    objective->tally.rows[output]++;
    if (!pass->gradient)
        return;
    if (objective->other_run)
        error = objective->other_run[pass->index * model->outputs + output] - measured;
    const double *sensitivity = objective->sensitivity + output * model->parameters;
    double gain = objective->predictor->scaling.gain[output];
    double importance = weight * objective->importance[output];
    model->kernel->add_scaled(pass->gradient, importance * gain * error, sensitivity,
                              model->parameters);
    if (!pass->curvature || random_uniform(&pass->random, 0, 1) >= pass->share)
        return;
    model->kernel->scale(objective->block + objective->block_rows * model->parameters,
                         sqrt(importance) * gain, sensitivity, model->parameters);
    if (++objective->block_rows == BLOCK_ROWS)
        flush_block(objective, pass);
}

static void step(struct objective *objective, struct pass *pass, const double *row)
{
    struct predictor *predictor = objective->predictor;
    size_t outputs = predictor->model.outputs, parameters = predictor->model.parameters;
    predictor_evaluate(predictor, pass->y);
    for (size_t o = 0; o < outputs; o++) {
        const struct output_range *range = &objective->ranges[o];
        if (pass->gradient)
            differentiate(objective, pass, o);
        if (pass->age > 0 && !(pass->y[o] >= range->low && pass->y[o] <= range->high)) {
            pass->y[o] = pass->y[o] < range->low ? range->low : range->high;
            memset(objective->sensitivity + o * parameters, 0, parameters * sizeof(double));
            objective->tally.clamped++;
        }
        double measured = row[predictor->lags.inputs + o];
        if (!isnan(measured))
            score(objective, pass, o, measured, 1);
    }
    if (pass->gradient && objective->segment > 1 && objective->depth) {
        size_t row_bytes = outputs * parameters * sizeof(double);
        if (pass->age == 0)
            memset(objective->past, 0, objective->depth * row_bytes);
        memcpy((char *)objective->past + pass->slot * row_bytes, objective->sensitivity, row_bytes);
        pass->slot = pass->slot + 1 < objective->depth ? pass->slot + 1 : 0;
    }
    pass->age = pass->age + 1 < objective->segment ? pass->age + 1 : 0;
}

static void filter_row(struct objective *objective, struct pass *pass, const double *row)
{
    struct predictor *predictor = objective->predictor;
    struct state *state = &objective->state;
    const double *measured = row + predictor->lags.inputs;
    if (row_is_gap(row, objective->record.stride)) {
        state_restart(state, predictor);
        pass->unfilled = predictor->span + 1;
    }
    bool known = state_predict(predictor, state->values, pass->unfilled ? NULL : row,
                               objective->record.stride, pass->y);
    pass->unfilled -= pass->unfilled > 0;
    if (pass->gradient && known) {
        sensitivity_gradient(&objective->filtered, predictor, objective->sensitivity);
        sensitivity_advance(&objective->filtered, predictor, objective->sensitivity,
                            isnan(*measured) ? NULL : state->kalman.gain);
    } else if (pass->gradient) {
        sensitivity_clear(&objective->filtered);
    }
    if (known && !isnan(*measured)) {
        // The variance soon stops changing, and its logarithm is costly.
        if (state->kalman.variance != pass->variance)
            pass->log_variance = log(pass->variance = state->kalman.variance);
        objective->tally.log_variances += pass->log_variance;
        score(objective, pass, 0, *measured, 1 / pass->variance);
    }
    state_advance(state, predictor, pass->y, measured, true);
}

static void filter(struct objective *objective, struct pass *pass, size_t first, size_t end)
{
    state_restart(&objective->state, objective->predictor);
    first = MAX(first, objective->predictor->span);
    for (size_t t = 0; objective->run && t < MIN(first, end); t++)
        objective->run[t] = NAN;
    for (pass->index = first; pass->index < end; pass->index++) {
        filter_row(objective, pass, record_row(&objective->record, pass->index));
        if (objective->run)
            objective->run[pass->index] = pass->y[0];
        pass->work += objective->work.pass + (pass->gradient ? objective->work.derivatives : 0);
    }
}

static void simulate(struct objective *objective, struct pass *pass, size_t first, size_t end)
{
    struct predictor *predictor = objective->predictor;
    const struct record *record = &objective->record;
    size_t outputs = predictor->model.outputs, since_gap = 0;
    double row_work = objective->work.pass + (pass->gradient ? objective->work.derivatives : 0);
    pass->age = 0;
    for (size_t t = first - MIN(first, predictor->span); t < end; t++) {
        const double *row = record_row(record, t);
        since_gap = isnan(row[0]) && row_is_empty(row, &predictor->lags) ? 0 : since_gap + 1;
        if (since_gap <= predictor->span ||
            !(pass->age ? feed_back(objective, row, pass->y)
                        : predictor_gather(predictor, row, record->stride))) {
            pass->age = 0;
            continue;
        }
        pass->index = t;
        step(objective, pass, row);
        if (objective->run)
            memcpy(objective->run + t * outputs, pass->y, outputs * sizeof(double));
        pass->work += row_work;
        if (t % ROWS_BETWEEN_REPORTS == 0) {
            if (!budget_spend(objective->budget, pass->work))
                return;
            pass->work = 0;
        }
    }
}

static double total_cost(const struct objective *objective, const struct pass *pass)
{
    const struct predictor *predictor = objective->predictor;
    size_t parameters = predictor->model.parameters;
    double cost = 0;
    for (size_t o = 0; o < predictor->model.outputs; o++)
        cost += objective->importance[o] * objective->tally.squares[o];
    for (size_t i = 0; i < parameters; i++) {
        double penalty = objective->penalty[i];
        cost += penalty * predictor->weights[i] * predictor->weights[i];
        if (pass->gradient)
            pass->gradient[i] += penalty * predictor->weights[i];
        if (pass->curvature)
            pass->curvature[i * parameters + i] += penalty;
    }
    return isfinite(cost) ? cost : INFINITY;
}

// As many rows as cost no more than the rest of the pass, and never too few to pin every weight.
static double curvature_share(const struct objective *objective)
{
    const struct model *model = &objective->predictor->model;
    double size = (double)model->parameters, outputs = (double)model->outputs;
    double affordable =
        (objective->work.pass + objective->work.derivatives) / (outputs * size * size / 2);
    double needed = CURVATURE_ROWS_EACH * size / ((double)objective->record.count * outputs + 1);
    return objective->thrifty ? fmin(fmax(affordable, needed), 1) : 1;
}

double objective_evaluate(struct objective *objective, const double *weights, double *gradient,
                          double *curvature)
{
    const struct part *part = &objective->part;
    size_t parameters = objective->predictor->model.parameters;
    struct pass pass = {
        .gradient = gradient, .curvature = curvature, .share = curvature_share(objective)};
    memmove(objective->predictor->weights, weights, parameters * sizeof *weights);
    objective->tally = (struct error_sums){0};
    if (gradient)
        memset(gradient, 0, parameters * sizeof *gradient);
    if (curvature)
        memset(curvature, 0, parameters * parameters * sizeof *curvature);
    __auto_type walk = objective->predictor->observer.order ? filter : simulate;
    if (part->outside) {
        walk(objective, &pass, 0, part->first);
        walk(objective, &pass, part->end, objective->record.count);
    } else {
        walk(objective, &pass, part->first, part->end);
    }
    if (objective->block_rows)
        flush_block(objective, &pass);
    bool wanted = budget_spend(objective->budget, pass.work + objective->work.pass);
    return wanted ? total_cost(objective, &pass) : INFINITY;
}

static double mean_square(const struct objective *objective, size_t output)
{
    double floor = objective->ranges[output].floor;
    return objective->tally.squares[output] / (double)objective->tally.rows[output] + floor * floor;
}

double objective_balance(struct objective *objective)
{
    for (size_t o = 0; o < objective->predictor->model.outputs; o++)
        if (isfinite(mean_square(objective, o)))
            objective->importance[o] = 1 / mean_square(objective, o);
    return total_cost(objective, &(struct pass){0});
}

double objective_error(const struct objective *objective)
{
    double sum = 0, scored = 0;
    for (size_t o = 0; o < objective->predictor->model.outputs; o++)
        if (objective->tally.rows[o]) {
            sum += log(mean_square(objective, o));
            scored++;
        }
    return scored > 0 && isfinite(sum) ? exp(sum / (2 * scored)) : INFINITY;
}
