// Each family's derivatives against central differences, on every kernel.
#include "daemon/core/model/sensitivity.h"
#include "tests/unit/suite.h"

static const struct model_shape shapes[] = {
    {.family = FAMILY_LINEAR},
    {.family = FAMILY_MLP, .hidden = {1, {5}}, .activation = ACTIVATION_SIGMOID},
    {.family = FAMILY_MLP, .hidden = {1, {29}}, .activation = ACTIVATION_TANH, .bypass = true},
    {.family = FAMILY_MLP, .hidden = {2, {7, 3}}, .activation = ACTIVATION_SIGMOID, .bypass = true},
    {.family = FAMILY_MLP, .hidden = {3, {3, 1, 2}}, .activation = ACTIVATION_TANH},
    {.family = FAMILY_MLP, .hidden = {1, {3}}, .activation = ACTIVATION_TANH, .constant = true},
    {.family = FAMILY_POLYNOMIAL, .degree = 3},
    {.family = FAMILY_RBF, .hidden = {1, {3}}, .constant = true},
    {.family = FAMILY_POLYNOMIAL, .terms = {3, {{0}, {4, {0, 0, 1, 3}}, {1, {2}}}}},
    {.family = FAMILY_RBF, .hidden = {1, {5}}},
    {.family = FAMILY_RBF, .hidden = {1, {9}}, .bypass = true},
    {.family = FAMILY_HIGHER_ORDER, .hidden = {1, {1}}, .activation = ACTIVATION_SIGMOID},
    {.family = FAMILY_HIGHER_ORDER,
     .hidden = {1, {11}},
     .activation = ACTIVATION_TANH,
     .bypass = true},
    {.family = FAMILY_NEURO_FUZZY, .hidden = {1, {2}}},
    {.family = FAMILY_NEURO_FUZZY, .hidden = {1, {7}}, .bypass = true},
};

enum { MOST_OUTPUTS = 3 };

static double slope(struct predictor *predictor, double *variable, size_t output)
{
    const double step = 1e-6, kept = *variable;
    double above[MOST_OUTPUTS], below[MOST_OUTPUTS];
    *variable = kept + step;
    predictor_evaluate(predictor, above);
    *variable = kept - step;
    predictor_evaluate(predictor, below);
    *variable = kept;
    return (above[output] - below[output]) / (2 * step);
}

static void scatter(double *values, size_t count, double reach, struct random *random)
{
    for (size_t i = 0; i < count; i++)
        values[i] += random_uniform(random, -reach, reach);
}

static void check_gradients(struct predictor *predictor, struct random *random)
{
    struct model *model = &predictor->model;
    double y[MOST_OUTPUTS] = {0}, *by_raw = arena_doubles(&predictor->arena, model->regressors);
    model->family->start(model, random, predictor->weights);
    scatter(predictor->weights, model->parameters, 0.3, random);
    scatter(predictor->raw, model->regressors, 1, random);
    if (!predictor->scaling.identity) {
        scatter(predictor->scaling.matrix,
                (model->regressors + 1) * (model->regressors + model->outputs), 0.4, random);
        scatter(predictor->scaling.gain, model->outputs, 0.5, random);
    }
    for (size_t o = 0; o < model->outputs; o++) {
        predictor_evaluate(predictor, y);
        predictor_differentiate(predictor, o, NULL, by_raw);
        for (size_t i = 0; i < model->parameters; i++)
            ck_assert_double_eq_tol(predictor->by_weights[i] * predictor->scaling.gain[o],
                                    slope(predictor, &predictor->weights[i], o), 1e-7);
        for (size_t i = 0; i < model->regressors; i++)
            ck_assert_double_eq_tol(by_raw[i], slope(predictor, &predictor->raw[i], o), 1e-7);
    }
    if (!model->shortcut)
        return;
    double *gradient = arena_doubles(&predictor->arena, model->parameters);
    ck_assert_double_eq_tol(predictor_shortcut(predictor, gradient), y[0], 1e-13);
    for (size_t i = 0; i < model->parameters; i++)
        ck_assert_double_eq_tol(gradient[i], predictor->by_weights[i], 1e-13);
}

START_TEST(gradients_match_differences)
{
    struct random random = {1};
    for (size_t rank = 0; kernel_at(rank); rank++)
        for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++)
            for (size_t outputs = 1; outputs <= MOST_OUTPUTS; outputs++) {
                struct lags lags = lags_uniform(1, outputs, 1, 3, 1);
                struct predictor *predictor = predictor_create(&lags, &shapes[s], kernel_at(rank));
                predictor->scaling.identity = outputs == 1;
                check_gradients(predictor, &random);
                predictor_free(predictor);
            }
}
END_TEST

enum { ROWS = 40, ROW_WIDTH = 4 };

// Returns the last row's prediction, and leaves its gradient in `psi`.
static double filter(struct predictor *predictor, const double *rows, double *psi)
{
    struct arena arena = {0};
    struct state state;
    struct sensitivity sensitivity;
    double predicted = NAN;
    state_init(&state, predictor, &arena);
    sensitivity_init(&sensitivity, predictor, 0, &arena);
    for (size_t t = predictor->span; t < ROWS; t++) {
        const double *row = rows + t * ROW_WIDTH;
        if (state_predict(predictor, state.values, row, ROW_WIDTH, &predicted)) {
            sensitivity_gradient(&sensitivity, predictor, psi);
            sensitivity_advance(&sensitivity, predictor, psi,
                                isnan(row[1]) ? NULL : state.kalman.gain);
        }
        state_advance(&state, predictor, &predicted, row + 1, true);
    }
    arena_free(&arena);
    return predicted;
}

START_TEST(the_gradient_through_an_observer_matches_differences)
{
    const double step = 1e-6;
    struct random random = {2};
    double rows[ROWS * ROW_WIDTH] = {0};
    for (size_t t = 0; t < ROWS; t++) {
        scatter(rows + t * ROW_WIDTH, 2, 1, &random);
        rows[t * ROW_WIDTH + 1] += t % 7 == 5 ? NAN : 0;
    }
    for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++) {
        struct lags lags = lags_uniform(1, 1, 2, 2, 1);
        struct predictor *predictor = predictor_create(&lags, &shapes[s], kernel_at(0));
        size_t count = predictor->model.parameters;
        double *psi = arena_doubles(&predictor->arena, kernel_padded(count));
        double *unused = arena_doubles(&predictor->arena, kernel_padded(count));
        predictor->observer = (struct observer){2, {0.6, -0.2}, 1, 0.3, 0.05, 0.9};
        predictor->model.family->start(&predictor->model, &random, predictor->weights);
        scatter(predictor->weights, count, 0.05, &random);
        ck_assert(isfinite(filter(predictor, rows, psi)));
        for (size_t i = 0; i < count; i++) {
            predictor->weights[i] += step;
            double above = filter(predictor, rows, unused);
            predictor->weights[i] -= 2 * step;
            double below = filter(predictor, rows, unused);
            predictor->weights[i] += step;
            ck_assert_double_eq_tol(psi[i], (above - below) / (2 * step), 1e-6);
        }
        predictor_free(predictor);
    }
}
END_TEST

TEST_SUITE(gradient, gradients_match_differences,
           the_gradient_through_an_observer_matches_differences)
