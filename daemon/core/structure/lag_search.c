#include "daemon/core/structure/lag_search.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/model/scaling.h"

enum {
    MOST_COLUMNS = 64,
    ROWS_PER_COLUMN = 4,
    MOST_OUTPUT_LAGS = 10,
    MOST_INPUT_LAGS = 24,
};

// A regressor must cut the error's variance by this share, as well as pass Schwarz's criterion,
// since the network pays for it with a weight in every node.
static const double LEAST_GAIN = 0.01;
static const double SCHWARZ_WEIGHT = 1.5;
// Errors below this share of the variance are rounding.
static const double EXACT = 1e-9;

// The search works on steps of the outputs, which spares it the near-equal columns of a slow
// plant. Its rows hold the inputs, the outputs, then the outputs' steps.
struct elimination {
    struct arena arena;
    struct record steps;
    struct lags window; // as a model of the steps with the rest as inputs
    size_t inputs, outputs;
    size_t columns, width; // regressors; with the targets
    double *matrix;        // their correlations, swept on the regressors in use
    size_t *first_column;  // of each channel of the window
    double penalty;
};

static bool take_steps(struct elimination *search, const struct record *record)
{
    size_t channels = search->inputs + search->outputs;
    double *rows = arena_doubles(&search->arena, record->count * record->stride);
    if (!rows)
        return false;
    memcpy(rows, record->rows, record->count * record->stride * sizeof *rows);
    for (size_t t = 0; t < record->count; t++)
        for (size_t c = search->inputs; c < channels; c++)
            rows[t * record->stride + c + search->outputs] =
                t ? record_row(record, t)[c] - record_row(record, t - 1)[c] : NAN;
    search->steps = (struct record){rows, record->count, record->stride};
    return true;
}

static bool open_windows(struct elimination *search, const struct lags *delays)
{
    size_t channels = search->inputs + search->outputs;
    size_t columns = MIN(MOST_COLUMNS, search->steps.count / ROWS_PER_COLUMN);
    size_t output_lags =
        MIN(search->inputs ? MOST_OUTPUT_LAGS : MOST_INPUT_LAGS, columns / channels);
    if (output_lags < 3 || channels + search->outputs > CHANNEL_LIMIT)
        return false;
    size_t input_lags =
        MIN(MOST_INPUT_LAGS, (columns - output_lags * search->outputs) / MAX(1, search->inputs));
    search->window = lags_uniform(channels, search->outputs, output_lags - 1, 1, 1);
    for (size_t i = 0; i < search->inputs; i++)
        search->window.of[i] = (struct lag_range){delays->of[i].first, input_lags};
    return true;
}

// Gauss-Jordan on one column. The first sweep puts a regressor in, and the next takes it out.
static void sweep(struct elimination *search, size_t pivot, const struct kernel *kernel)
{
    size_t width = search->width;
    double *row = search->matrix + pivot * width, inverse = 1 / row[pivot];
    for (size_t j = 0; j < width; j++)
        row[j] *= inverse;
    for (double *other = search->matrix; other < search->matrix + width * width; other += width)
        if (other != row) {
            double factor = other[pivot];
            kernel->add_scaled(other, -factor, row, width);
            other[pivot] = -factor * inverse;
        }
    row[pivot] = inverse;
}

static bool measure(struct elimination *search, const struct kernel *kernel)
{
    struct predictor *linear =
        predictor_create(&search->window, &(struct model_shape){.family = FAMILY_LINEAR}, kernel);
    struct moments moments = {0};
    bool measured = linear && moments_measure(&moments, linear, &search->steps, row_is_instructive,
                                              &search->arena);
    predictor_free(linear);
    size_t width = search->width = moments.width;
    search->columns = moments.regressors;
    search->matrix = arena_doubles(&search->arena, width * width);
    search->first_column =
        arena_take(&search->arena, lags_channels(&search->window), sizeof(size_t));
    if (!measured || search->arena.failed || moments.rows < 2 * width)
        return false;
    for (size_t i = 0; i < width; i++)
        for (size_t j = 0; j < width; j++) {
            double scale =
                sqrt(moments.covariance[i * width + i] * moments.covariance[j * width + j]);
            search->matrix[i * width + j] =
                i == j ? 1 + LEAST_RIDGE
                       : (scale > 0 ? moments.covariance[i * width + j] / scale : 0);
        }
    for (size_t c = 1; c < lags_channels(&search->window); c++)
        search->first_column[c] = search->first_column[c - 1] + search->window.of[c - 1].count;
    for (size_t i = 0; i < search->columns; i++)
        sweep(search, i, kernel);
    double rows = (double)moments.rows;
    search->penalty =
        fmax(LEAST_GAIN, SCHWARZ_WEIGHT * log(rows) / rows) + 2 / (rows - (double)width);
    return true;
}

// The sum of the outputs' log error variances, without `column` if that is a regressor.
static double log_error(const struct elimination *search, size_t column)
{
    const double *matrix = search->matrix;
    size_t width = search->width;
    double sum = 0;
    for (size_t target = search->columns; target < width; target++) {
        double weight = column < search->columns ? matrix[column * width + target] : 0;
        double loss = weight != 0 ? weight * weight / matrix[column * width + column] : 0;
        sum += log(fmax(matrix[target * width + target] + loss, 0) + EXACT);
    }
    return sum;
}

static size_t column_of(const struct elimination *search, size_t channel, size_t lag)
{
    return search->first_column[channel] + lag - search->window.of[channel].first;
}

// Drops the least useful end of any window. False if only one lag of each channel is left.
static bool drop_one(struct elimination *search, struct lags *kept, const struct kernel *kernel)
{
    struct lag_range *cheapest = NULL;
    size_t dropped = 0;
    bool from_front = false;
    double least = INFINITY;
    for (size_t c = 0; c < kept->inputs + kept->outputs; c++) {
        struct lag_range *range = &kept->of[c];
        for (int front = 0; front <= (c < search->inputs) && range->count > (c < kept->inputs);
             front++) {
            size_t column = column_of(search, c, range->first + (front ? 0 : range->count - 1U));
            double error = log_error(search, column);
            if (error < least) {
                least = error;
                cheapest = range;
                dropped = column;
                from_front = front;
            }
        }
    }
    if (!cheapest)
        return false;
    sweep(search, dropped, kernel);
    cheapest->first += from_front;
    cheapest->count--;
    return true;
}

static struct lags in_plant_terms(const struct elimination *search, const struct lags *kept)
{
    struct lags lags = lags_uniform(search->inputs, search->outputs, 0, 0, 0);
    memcpy(lags.of, kept->of, search->inputs * sizeof *lags.of);
    for (size_t o = 0; o < search->outputs; o++)
        lags.of[search->inputs + o].count = kept->of[kept->inputs + o].count + 1;
    return lags;
}

static double score(const struct elimination *search, const struct lags *lags)
{
    return log_error(search, SIZE_MAX) + search->penalty * (double)lags_regressors(lags);
}

void structure_search(struct lags *lags, const struct lags *delays, const struct record *record,
                      size_t most_regressors, const struct kernel *kernel)
{
    struct elimination search = {.inputs = lags->inputs, .outputs = lags->outputs};
    if (take_steps(&search, record) && open_windows(&search, delays) && measure(&search, kernel)) {
        double best = INFINITY;
        struct lags kept = search.window;
        do {
            if (lags_regressors(&kept) <= most_regressors && score(&search, &kept) < best) {
                best = score(&search, &kept);
                *lags = in_plant_terms(&search, &kept);
            }
        } while (drop_one(&search, &kept, kernel));
    }
    arena_free(&search.arena);
}
