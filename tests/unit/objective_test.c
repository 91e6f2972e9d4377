// The batch objective's derivatives against central differences, and its treatment of holes.
#include "daemon/core/optimize/objective.h"
#include "tests/unit/suite.h"

enum { ROWS = 60, INPUTS = 2, OUTPUTS = 2, STRIDE = INPUTS + 2 * OUTPUTS };

struct bench {
    struct arena arena;
    struct budget budget;
    struct output_range ranges[OUTPUTS];
    struct predictor *predictor;
    struct objective objective;
    double *rows, *weights;
};

static void set_up(struct bench *bench, enum family family)
{
    struct random random = {family};
    struct lags lags = lags_uniform(INPUTS, OUTPUTS, 3, 1, 0);
    lags.of[1] = (struct lag_range){2, 2};
    lags.of[INPUTS + 1].count = 1;
    struct model_shape shape = {.family = family,
                                .hidden = {1, {3}},
                                .activation = ACTIVATION_TANH,
                                .bypass = true,
                                .degree = 2};
    struct predictor *predictor = predictor_create(&lags, &shape, kernel_select());
    const struct model *model = &predictor->model;
    *bench = (struct bench){.predictor = predictor};
    bench->rows = arena_doubles(&bench->arena, (size_t)ROWS * STRIDE);
    bench->weights = arena_doubles(&bench->arena, model->parameters);
    for (size_t i = 0; i < (size_t)ROWS * STRIDE; i++)
        bench->rows[i] = random_uniform(&random, -1, 1);
    model->family->start(model, &random, bench->weights);
    for (size_t i = 0; i < model->parameters; i++)
        bench->weights[i] += random_uniform(&random, -0.1, 0.1);
    predictor->scaling.identity = false;
    predictor->scaling.gain[1] = 0.4;
    for (size_t i = 0; i < (model->regressors + 1) * (model->regressors + OUTPUTS); i++)
        predictor->scaling.matrix[i] = random_uniform(&random, -0.2, 0.2);
    struct record record = {bench->rows, ROWS, STRIDE};
    record_ranges(&record, &lags, bench->ranges);
    ck_assert(
        objective_init(&bench->objective, predictor, bench->ranges, &bench->budget, &bench->arena));
    bench->objective.record = record;
}

static void tear_down(struct bench *bench)
{
    predictor_free(bench->predictor);
    arena_free(&bench->arena);
}

static double *cell(struct bench *bench, size_t row, size_t channel)
{
    return bench->rows + row * STRIDE + channel;
}

static void check_gradient(struct bench *bench)
{
    const double step = 1e-6;
    size_t parameters = bench->predictor->model.parameters;
    double *gradient = arena_doubles(&bench->arena, parameters), *weights = bench->weights;
    objective_evaluate(&bench->objective, weights, gradient, NULL);
    for (size_t i = 0; i < parameters; i++) {
        weights[i] += step;
        double above = objective_evaluate(&bench->objective, weights, NULL, NULL);
        weights[i] -= 2 * step;
        double below = objective_evaluate(&bench->objective, weights, NULL, NULL);
        weights[i] += step;
        ck_assert_double_eq_tol(2 * gradient[i], (above - below) / (2 * step), 1e-6);
    }
}

START_TEST(free_run_gradients_match_differences)
{
    static const size_t segments[] = {1, 7, SEGMENT_ENDLESS};
    for (enum family family = FAMILY_MLP; family <= FAMILY_NEURO_FUZZY; family++) {
        struct bench bench;
        set_up(&bench, family);
        *cell(&bench, 20, 0) = *cell(&bench, 33, INPUTS) = NAN;
        bench.objective.part = (struct part){40, 45, true};
        bench.objective.importance[1] = 3;
        objective_regularize(&bench.objective, 0.5, 0.1);
        for (size_t i = 0; i < sizeof segments / sizeof *segments; i++) {
            bench.objective.segment = segments[i];
            check_gradient(&bench);
        }
        tear_down(&bench);
    }
}
END_TEST

// A polynomial's one-step cost is quadratic in its weights, so the curvature is exact.
START_TEST(curvature_is_the_slope_of_the_gradient)
{
    struct bench bench;
    set_up(&bench, FAMILY_POLYNOMIAL);
    size_t size = bench.predictor->model.parameters;
    double *before = arena_doubles(&bench.arena, size), *after = arena_doubles(&bench.arena, size);
    double *curvature = arena_doubles(&bench.arena, size * size);
    objective_regularize(&bench.objective, 0.5, 0.1);
    objective_evaluate(&bench.objective, bench.weights, before, curvature);
    for (size_t column = 0; column < size; column++) {
        bench.weights[column] += 1;
        objective_evaluate(&bench.objective, bench.weights, after, NULL);
        bench.weights[column] -= 1;
        for (size_t row = column; row < size; row++)
            ck_assert_double_eq_tol(curvature[column * size + row], after[row] - before[row], 1e-9);
    }
    tear_down(&bench);
}
END_TEST

static size_t scored_rows(struct bench *bench)
{
    objective_evaluate(&bench->objective, bench->weights, NULL, NULL);
    return bench->objective.tally.rows[0];
}

START_TEST(holes_cost_only_the_rows_that_need_them)
{
    struct bench bench;
    set_up(&bench, FAMILY_MLP);
    bench.objective.segment = SEGMENT_ENDLESS;
    ck_assert_uint_eq(scored_rows(&bench), ROWS - 3);
    *cell(&bench, 10, INPUTS) = NAN;
    ck_assert_uint_eq(scored_rows(&bench), ROWS - 3 - 1);
    *cell(&bench, 20, 1) = NAN;
    ck_assert_uint_eq(scored_rows(&bench), ROWS - 3 - 1 - 2);
    for (size_t channel = 0; channel < STRIDE; channel++)
        *cell(&bench, 40, channel) = NAN;
    ck_assert_uint_eq(scored_rows(&bench), ROWS - 3 - 1 - 2 - 4);
    tear_down(&bench);
}
END_TEST

START_TEST(a_filters_lags_do_not_reach_across_a_gap)
{
    enum { WIDTH = 4, DELAY = 9 };
    struct arena arena = {0};
    struct lags lags = lags_uniform(1, 1, 1, 1, DELAY);
    struct predictor *predictor =
        predictor_create(&lags, &(struct model_shape){.family = FAMILY_LINEAR}, kernel_select());
    predictor->observer = (struct observer){.order = 1, .sensor = 1};
    double *rows = arena_doubles(&arena, (size_t)ROWS * WIDTH);
    for (size_t channel = 0; channel < WIDTH; channel++)
        rows[(size_t)ROWS / 2 * WIDTH + channel] = NAN;
    struct objective objective;
    struct output_range range = {0};
    struct budget budget = {0};
    ck_assert(objective_init(&objective, predictor, &range, &budget, &arena));
    objective.record = (struct record){rows, ROWS, WIDTH};
    objective_evaluate(&objective, predictor->weights, NULL, NULL);
    // Each of the two runs loses its delay. The first row that the filter sees only starts it.
    ck_assert_uint_eq(objective.tally.rows[0], ROWS - 1 - 2 * DELAY - 1);
    predictor_free(predictor);
    arena_free(&arena);
}
END_TEST

TEST_SUITE(objective, free_run_gradients_match_differences, curvature_is_the_slope_of_the_gradient,
           holes_cost_only_the_rows_that_need_them, a_filters_lags_do_not_reach_across_a_gap)
