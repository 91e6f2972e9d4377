// Stepwise regression on the one-step error: add the term that explains most, and drop any that
// later ones made needless. It works on the terms' products with each other, by the sweep operator.
#include "daemon/core/fit/terms.h"

#include <string.h>

#include "daemon/core/model/polynomial.h"

// A term with less than this share of itself outside the chosen ones is rounding error.
static const double COLLINEAR = 1e-11;
// An output with less than this share of its squares left is explained.
static const double EXPLAINED = 1e-13;

// A channel that swings about zero is left alone; one far from it is measured from a round number.
static double round_center(double mean, double spread)
{
    if (!(spread > 0))
        return mean;
    double unit = pow(10, floor(log10(spread)));
    return fabs(mean) > 3 * spread ? unit * round(mean / unit) : 0;
}

void terms_scale(struct predictor *predictor, const struct moments *moments)
{
    struct scaling *scaling = &predictor->scaling;
    size_t regressors = moments->regressors, width = moments->width;
    scaling->identity = false;
    for (size_t i = 0; i < width; i++) {
        double mean = moments->mean[i], spread = sqrt(fmax(moments->covariance[i * width + i], 0));
        bool same_channel =
            i > 0 && i < regressors && predictor->taps[i].channel == predictor->taps[i - 1].channel;
        double center = same_channel ? scaling->center[i - 1] : round_center(mean, spread);
        double size = hypot(spread, mean - center);
        if (i < regressors) {
            scaling->center[i] = center;
            scaling->matrix[i * width + i] = size > 0 ? 1 / size : 0;
        } else {
            scaling->matrix[regressors * width + i] = center;
            scaling->gain[i - regressors] = size > 0 ? size : 1;
        }
    }
}

struct stepwise {
    const struct kernel *kernel;
    size_t terms, outputs, size; // the matrix has the terms, then the outputs
    double *matrix, *squares;    // `squares` is the diagonal before any sweep
    bool *chosen;
    double rows;
};

// With zero weights the objective's curvature and gradient hold the products that are needed.
static bool measure(struct stepwise *stepwise, struct fitter *fitter, struct predictor *full,
                    struct arena *arena)
{
    size_t parameters = full->model.parameters, terms = stepwise->terms, size = stepwise->size;
    double *gradient = arena_doubles(arena, parameters);
    double *curvature = arena_doubles(arena, parameters * parameters), *matrix = stepwise->matrix;
    struct objective objective;
    if (!training_objective(fitter, full, &fitter->subsample, &objective, arena))
        return false;
    objective.segment = 1;
    for (size_t o = 0; o < stepwise->outputs; o++)
        objective.importance[o] = 1 / (full->scaling.gain[o] * full->scaling.gain[o]);
    objective_evaluate(&objective, full->weights, gradient, curvature);
    for (size_t i = 0; i < terms; i++)
        for (size_t j = i; j < size; j++)
            matrix[i * size + j] = matrix[j * size + i] =
                j < terms ? curvature[i * parameters + j] : gradient[(j - terms) * terms + i];
    for (size_t o = 0; o < stepwise->outputs; o++)
        matrix[(terms + o) * (size + 1)] = objective.importance[o] * objective.tally.squares[o];
    for (size_t i = 0; i < size; i++)
        stepwise->squares[i] = matrix[i * (size + 1)];
    stepwise->rows = (double)objective.tally.rows[0];
    return true;
}

// Puts a term into the regression, or takes it out again.
static void sweep(struct stepwise *stepwise, size_t term)
{
    size_t size = stepwise->size;
    double *pivot_row = stepwise->matrix + term * size, pivot = pivot_row[term];
    double sign = stepwise->chosen[term] ? -1 : 1;
    for (double *row = stepwise->matrix; row < stepwise->matrix + size * size; row += size) {
        double factor = row[term] / pivot;
        if (row == pivot_row)
            continue;
        stepwise->kernel->add_scaled(row, -factor, pivot_row, size);
        row[term] = sign * factor;
    }
    for (size_t j = 0; j < size; j++)
        pivot_row[j] *= sign / pivot;
    pivot_row[term] = -1 / pivot;
    stepwise->chosen[term] = !stepwise->chosen[term];
}

// How far the information criterion would fall if the term were swept.
static double worth(const struct stepwise *stepwise, size_t term)
{
    const double *row = stepwise->matrix + term * stepwise->size;
    if (!stepwise->chosen[term] && !(row[term] > COLLINEAR * stepwise->squares[term]))
        return 0;
    double sum = 0;
    for (size_t column = stepwise->terms; column < stepwise->size; column++) {
        double floor = EXPLAINED * stepwise->squares[column] + 1e-300;
        double left = stepwise->matrix[column * (stepwise->size + 1)];
        double after = left - row[column] * row[column] / row[term];
        sum += stepwise->rows * log((fmax(left, 0) + floor) / (fmax(after, 0) + floor));
    }
    // Among many candidates some look good by chance, so the price rises with their number.
    double price =
        (double)stepwise->outputs * log(stepwise->rows + 1) + 2 * log((double)stepwise->terms);
    return sum + (stepwise->chosen[term] ? price : -price);
}

// The term, among the chosen or the others, that is most worth sweeping; `terms` if none is.
static size_t best_move(const struct stepwise *stepwise, bool chosen)
{
    size_t best = stepwise->terms;
    double most = 0;
    for (size_t term = 0; term < stepwise->terms; term++) {
        double gain = stepwise->chosen[term] == chosen ? worth(stepwise, term) : 0;
        // Of two terms that are as good as each other, the simpler comes first and stays.
        if (gain > most * (1 + 1e-9)) {
            best = term;
            most = gain;
        }
    }
    return best;
}

static void choose(struct stepwise *stepwise, size_t most, struct budget *budget)
{
    size_t count = 0;
    for (size_t moves = 0; moves < 4 * most; moves++) {
        size_t term = best_move(stepwise, true);
        if (term == stepwise->terms && count < most)
            term = best_move(stepwise, false);
        if (term == stepwise->terms ||
            !budget_spend(budget, 6 * (double)(stepwise->size * stepwise->size)))
            break;
        count = stepwise->chosen[term] ? count - 1 : count + 1;
        sweep(stepwise, term);
    }
    stepwise->chosen[0] |= count == 0;
}

// Narrows each channel's lags to those that the terms use, and lists the regressors that are left.
static struct lags narrow_lags(const struct predictor *full, const struct terms *terms, bool *kept)
{
    struct lags lags = full->lags;
    for (const struct term *term = terms->list; term < terms->list + terms->count; term++)
        for (size_t f = 0; f < term->degree; f++)
            kept[term->factors[f]] = true;
    for (size_t channel = 0; channel < lags_channels(&lags); channel++) {
        struct lag_range *range = &lags.of[channel];
        size_t first = 0, end = range->count;
        while (end > 0 && !kept[end - 1])
            end--;
        while (channel < lags.inputs && first < end && !kept[first])
            first++;
        memset(kept + first, true, end - first);
        kept += range->count;
        *range = (struct lag_range){range->first + first, end - first};
    }
    return lags;
}

// The same diagonal scaling, for a model with only the chosen terms.
static struct predictor *make_sparse(struct predictor *full, struct model_shape *shape,
                                     bool may_narrow)
{
    size_t regressors = full->model.regressors, outputs = full->model.outputs;
    bool kept[REGRESSOR_LIMIT] = {0};
    uint16_t place[REGRESSOR_LIMIT] = {0};
    struct lags lags = narrow_lags(full, &shape->terms, kept);
    if (!may_narrow || lags_regressors(&lags) == 0) {
        lags = full->lags;
        memset(kept, true, sizeof kept);
    }
    for (size_t i = 1; i < regressors; i++)
        place[i] = place[i - 1] + kept[i - 1];
    for (struct term *term = shape->terms.list; term < shape->terms.list + shape->terms.count;
         term++)
        for (size_t f = 0; f < term->degree; f++)
            term->factors[f] = place[term->factors[f]];
    struct predictor *sparse = predictor_create(&lags, shape, full->model.kernel);
    if (!sparse)
        return NULL;
    const struct scaling *from = &full->scaling;
    struct scaling *to = &sparse->scaling;
    size_t width = regressors + outputs, left = sparse->model.regressors, narrow = left + outputs;
    to->identity = from->identity;
    for (size_t i = 0; i < regressors; i++)
        if (kept[i]) {
            to->center[place[i]] = from->center[i];
            to->matrix[place[i] * (narrow + 1)] = from->matrix[i * (width + 1)];
        }
    for (size_t o = 0; o < outputs; o++) {
        to->matrix[left * narrow + left + o] = from->matrix[regressors * width + regressors + o];
        to->gain[o] = from->gain[o];
    }
    return sparse;
}

struct predictor *terms_select(struct fitter *fitter, struct predictor *full, size_t most)
{
    const struct model *model = &full->model;
    struct arena *arena = &full->arena;
    size_t terms = model->parameters / model->outputs, size = terms + model->outputs;
    struct stepwise stepwise = {model->kernel,
                                terms,
                                model->outputs,
                                size,
                                .matrix = arena_doubles(arena, size * size),
                                .squares = arena_doubles(arena, size),
                                .chosen = arena_take(arena, terms, sizeof(bool))};
    struct predictor *sparse = NULL;
    if (measure(&stepwise, fitter, full, arena)) {
        struct model_shape shape = model->shape;
        choose(&stepwise, most, &fitter->budget);
        for (size_t term = 0; term < terms; term++)
            if (stepwise.chosen[term])
                shape.terms.list[shape.terms.count++] = polynomial_terms(model)[term];
        sparse = make_sparse(full, &shape, lag_limits_are_open(&fitter->task->limits));
    }
    fitter->arena.failed |= !sparse;
    predictor_free(full);
    return sparse;
}
