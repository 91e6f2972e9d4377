#include "daemon/core/structure/growth.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/core/base/regression.h"

static const double THRESHOLD_SPAN = 2.6; // standard deviations

enum { MOST_PROPOSALS = 48, PROPOSED_WEIGHTS = 300 };

// A network's weights in the listed order: each node's, then the output's on the nodes, then the
// linear ones.
struct listed_weights {
    size_t nodes, each; // weights in a node, and linear ones
    double *weights;
};

static struct listed_weights list_weights(const struct predictor *predictor, struct arena *arena)
{
    const struct model *model = &predictor->model;
    struct listed_weights listed = {
        model->shape.family == FAMILY_LINEAR ? 0 : model->shape.hidden.nodes[0],
        model->regressors + 1, arena_doubles(arena, model->parameters)};
    if (listed.weights)
        model_list_weights(model, predictor->weights, listed.weights);
    return listed;
}

// With more nodes, whose weights in the output are zero.
static struct predictor *with_nodes(const struct predictor *smaller, struct model_shape shape,
                                    const double *nodes, size_t count, struct arena *arena)
{
    struct listed_weights old = list_weights(smaller, arena);
    size_t all = shape.hidden.nodes[0] = old.nodes + count, each = old.each;
    double *weights = arena_doubles(arena, (all + 1) * each + all);
    struct predictor *larger = arena->failed ? NULL : predictor_reshape(smaller, &shape);
    if (!larger)
        return NULL;
    memcpy(weights, old.weights, old.nodes * each * sizeof *weights);
    memcpy(weights + old.nodes * each, nodes, count * each * sizeof *weights);
    memcpy(weights + all * each, old.weights + old.nodes * each, old.nodes * sizeof *weights);
    memcpy(weights + all * (each + 1), old.weights + old.nodes * (each + 1),
           each * sizeof *weights);
    model_place_weights(&larger->model, weights, larger->weights);
    return larger;
}

// The directions, among the scaled regressors, of each channel's level and of the output's speed.
// Returns how many there are.
static size_t find_axes(const struct predictor *predictor, double *axes, struct arena *arena)
{
    size_t count = predictor->model.regressors, found = 0;
    struct regression mixing;
    regression_init(&mixing, count, count, predictor->model.kernel, arena);
    double *column = arena_doubles(arena, count);
    for (size_t k = 0; !arena->failed && k < count; k++) {
        for (size_t i = 0; i < count; i++)
            column[i] = predictor->scaling.matrix[i * (count + 1) + k];
        regression_add(&mixing, column);
    }
    for (size_t i = 0; !arena->failed && i < count; i++) {
        bool speed = i == predictor->input_taps + 1;
        if (i && predictor->taps[i].channel == predictor->taps[i - 1].channel && !speed)
            continue;
        memset(column, 0, count * sizeof *column);
        column[i] = 1;
        if (speed)
            column[i - 1] = -1;
        regression_solve(&mixing, column, column, axes + found++ * count);
    }
    return found;
}

static void propose(double *nodes, size_t proposals, const struct predictor *predictor,
                    struct random *random, struct arena *arena)
{
    static const double sharpness[] = {0.7, 2, 5};
    size_t count = predictor->model.regressors;
    double *axes = arena_doubles(arena, (predictor->lags.inputs + 2) * count);
    size_t kinds = 1 + (axes ? find_axes(predictor, axes, arena) : 0);
    for (size_t p = 0; !arena->failed && p < proposals; p++, nodes += count + 1) {
        size_t kind = p % kinds, turn = p / kinds, turns = (proposals + kinds - 1) / kinds;
        for (size_t i = 0; i < count; i++)
            nodes[i] = kind + 1 < kinds ? axes[kind * count + i] : random_normal(random);
        double size = sqrt(predictor->model.kernel->dot(nodes, nodes, count));
        double slope = sharpness[turn % (kind + 1 < kinds ? 3 : 2)];
        for (size_t i = 0; i < count; i++)
            nodes[i] *= size > 0 ? slope / size : 0;
        nodes[count] = slope * THRESHOLD_SPAN *
                       (((double)turn + random_uniform(random, 0, 1)) / (double)turns - 0.5);
    }
}

// The normal equations of the weights that the output is linear in, with the gradient as a last
// row.
struct normal_equations {
    size_t size;
    double *matrix;
};

static void eliminate(struct normal_equations *equations, size_t pivot, const struct kernel *kernel)
{
    size_t size = equations->size;
    const double *row = equations->matrix + pivot * size;
    for (size_t i = 0; row[pivot] > 0 && i <= size; i++)
        if (i != pivot)
            kernel->add_scaled(equations->matrix + i * size,
                               -equations->matrix[i * size + pivot] / row[pivot], row, size);
    equations->matrix[pivot * size + pivot] = 0;
}

static bool measure(struct normal_equations *equations, struct likelihood *likelihood,
                    struct predictor *wide, struct arena *arena)
{
    size_t parameters = wide->model.parameters,
           size = wide->model.shape.hidden.nodes[0] + wide->model.regressors + 1;
    size_t first = parameters - size; // the output's weights come last
    double *gradient = arena_doubles(arena, parameters),
           *curvature = arena_doubles(arena, parameters * parameters);
    struct objective objective;
    *equations = (struct normal_equations){size, arena_doubles(arena, (size + 1) * size)};
    if (arena->failed || !likelihood_objective(likelihood, wide, &objective, arena))
        return false;
    objective.first_curved = first;
    if (!isfinite(objective_evaluate(&objective, wide->weights, gradient, curvature)))
        return false;
    for (size_t i = 0; i < size; i++) {
        equations->matrix[size * size + i] = gradient[first + i];
        for (size_t j = 0; j < size; j++)
            equations->matrix[i * size + j] =
                curvature[(first + MIN(i, j)) * parameters + first + MAX(i, j)] *
                (i == j ? 1 + 1e-9 : 1);
    }
    return true;
}

// Fills `chosen` with the best of the proposals, which follow the `kept` nodes. Returns what they
// would take off the cost.
static double select_nodes(struct normal_equations *equations, size_t kept, size_t proposals,
                           size_t *chosen, size_t count, const struct kernel *kernel)
{
    size_t size = equations->size;
    double gain = 0;
    for (size_t i = 0; i < size; i++)
        if (i < kept || i >= kept + proposals)
            eliminate(equations, i, kernel);
    for (size_t c = 0; c < count; c++) {
        double most = -1;
        for (size_t p = 0; p < proposals; p++) {
            double slope = equations->matrix[size * size + kept + p],
                   own = equations->matrix[(kept + p) * (size + 1)];
            if (own > 0 && slope * slope / own > most) {
                most = slope * slope / own;
                chosen[c] = p;
            }
        }
        eliminate(equations, kept + chosen[c], kernel);
        gain += most;
    }
    return gain;
}

struct state_model growth_add_nodes(struct likelihood *likelihood, const struct state_model *model,
                                    const struct model_shape *shape, size_t count,
                                    bool only_if_promising)
{
    struct state_model grown = *model;
    struct arena arena = {0};
    const struct predictor *smaller = model->predictor;
    size_t each = smaller->model.regressors + 1,
           proposals = MAX(3 * count, MIN(MOST_PROPOSALS, PROPOSED_WEIGHTS / each));
    double *nodes = arena_doubles(&arena, proposals * each),
           *best = arena_doubles(&arena, count * each);
    size_t *chosen = arena_take(&arena, count, sizeof *chosen);
    struct normal_equations equations;
    propose(nodes, proposals, smaller, &likelihood->random, &arena);
    struct predictor *wide =
        arena.failed ? NULL : with_nodes(smaller, *shape, nodes, proposals, &arena);
    grown.predictor = NULL;
    double chance = only_if_promising ? (double)count * likelihood_chance(likelihood) : -INFINITY;
    if (wide && measure(&equations, likelihood, wide, &arena) &&
        select_nodes(&equations, wide->model.shape.hidden.nodes[0] - proposals, proposals, chosen,
                     count, likelihood->kernel) > chance) {
        for (size_t c = 0; c < count; c++)
            memcpy(best + c * each, nodes + chosen[c] * each, each * sizeof *best);
        grown.predictor = with_nodes(smaller, *shape, best, count, &arena);
    }
    predictor_free(wide);
    arena_free(&arena);
    likelihood_score(likelihood, &grown);
    return grown;
}
