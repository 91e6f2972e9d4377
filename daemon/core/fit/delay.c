#include "daemon/core/fit/delay.h"

#include <lapack.h>

#include "daemon/core/model/scaling.h"

// The small model has this many lags of the input, and of the output.
enum { WINDOW = 3, OUTPUT_LAGS = 3, SIZE = WINDOW + OUTPUT_LAGS + 1 };

// The variance of an output that its own past and `count` lags of the input from `delay` on leave
// unexplained, which is the square of the last pivot of a Cholesky factor.
static double unexplained(const struct moments *moments, size_t reach, size_t output, size_t delay,
                          size_t count)
{
    size_t columns[SIZE], size = 0;
    for (size_t i = 0; i < OUTPUT_LAGS; i++)
        columns[size++] = reach + output * OUTPUT_LAGS + i;
    for (size_t i = 0; i < count; i++)
        columns[size++] = delay + i;
    columns[size++] = moments->regressors + output;
    double matrix[SIZE * SIZE];
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j < size; j++)
            matrix[i * size + j] = moments->covariance[columns[i] * moments->width + columns[j]];
        matrix[i * size + i] = matrix[i * size + i] * (1 + 1e-13) + 1e-300;
    }
    lapack_int order = (lapack_int)size, status = 0;
    LAPACK_dpotrf("L", &order, matrix, &order, &status);
    return status ? INFINITY : matrix[size * size - 1] * matrix[size * size - 1];
}

// Minus twice the log likelihood.
static double misfit(const struct moments *moments, size_t reach, size_t delay, size_t count)
{
    double sum = 0;
    for (size_t o = 0; o < moments->width - moments->regressors; o++)
        sum += log(unexplained(moments, reach, o, delay, count));
    return sum * (double)moments->rows;
}

static size_t best_delay(const struct moments *moments, size_t reach)
{
    // A lag that gains less than this is chance.
    double chance = 12 * (double)(moments->width - moments->regressors);
    size_t best = 0;
    for (size_t delay = 1; delay + WINDOW <= reach; delay++)
        if (misfit(moments, reach, delay, WINDOW) < misfit(moments, reach, best, WINDOW))
            best = delay;
    double least = misfit(moments, reach, best, WINDOW);
    if (!(misfit(moments, reach, 0, 0) > least + 2 * chance))
        return 1;
    size_t idle = 0;
    while (idle + 1 < WINDOW &&
           misfit(moments, reach, best + idle + 1, WINDOW - idle - 1) < least + chance)
        idle++;
    return best + idle;
}

bool delay_estimate(const struct record *record, struct lags *lags, size_t reach,
                    struct budget *budget)
{
    bool enough_memory = true;
    reach = reach < WINDOW ? WINDOW : reach;
    for (size_t input = 0; enough_memory && input < lags->inputs; input++) {
        struct lags wide = lags_uniform(lags->inputs, lags->outputs, OUTPUT_LAGS, 0, 0);
        wide.of[input].count = (uint16_t)reach;
        struct predictor *predictor = predictor_create(
            &wide, &(struct model_shape){.family = FAMILY_LINEAR}, kernel_select());
        struct moments moments;
        enough_memory =
            predictor && moments_measure(&moments, predictor, record, NULL, &predictor->arena);
        if (enough_memory) {
            lags->of[input].first = (uint16_t)best_delay(&moments, reach);
            budget_spend(budget, 4 * (double)(record->count * moments.width * moments.width));
        }
        predictor_free(predictor);
    }
    return enough_memory;
}
