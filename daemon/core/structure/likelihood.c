#include "daemon/core/structure/likelihood.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/core/model/scaling.h"
#include "daemon/core/optimize/optimizer.h"

enum { NOISE_SPAN = 256, SETTLING_ROWS = 32, SLOPE_POINTS = 100 };

static const double LEAST_NOISE[NOISE_TERMS] = {-3, -3, 0.3}, MOST_NOISE[NOISE_TERMS] = {12, 12, 4};
// Below this share of the forcing, the filter's rounding errors would outweigh the noise.
static const double NOISE_FLOOR = 1e-10;

// What a squared inner weight costs, in rows of average squared error, and what it counts for as a
// parameter.
static const double WEIGHT_PENALTY = 0.2, INNER_WEIGHT_SHARE = 0.2;

static const double RINGING_POLE = -0.97;

static const struct model_shape LINEAR = {.family = FAMILY_LINEAR};
static const struct state_model NO_MODEL = {.criterion = INFINITY};

void likelihood_init(struct likelihood *likelihood, const struct record *record, size_t inputs,
                     size_t first, const struct kernel *kernel, struct budget *budget)
{
    struct lags lags = lags_uniform(inputs, 1, 0, 0, 0);
    *likelihood = (struct likelihood){*record, first, .kernel = kernel, .budget = budget};
    record_ranges(record, &lags, &likelihood->range);
    for (size_t t = first; t < record->count; t++)
        likelihood->rows += !isnan(record_row(record, t)[inputs]);
}

double likelihood_noise_gain(const struct observer *observer, double memory)
{
    double a[OBSERVER_ORDER_LIMIT], buffer[OBSERVER_ORDER_LIMIT + NOISE_SPAN] = {0};
    double *response = buffer + OBSERVER_ORDER_LIMIT, sum = 0;
    memcpy(a, observer->coefficients, sizeof a);
    linear_stabilize(a, observer->order);
    for (size_t t = 0; t < NOISE_SPAN; t++)
        response[t] = t ? memory * response[t - 1] + 1e-30 : 1;
    linear_filter(response, NOISE_SPAN, a, observer->order);
    for (size_t t = 0; t < NOISE_SPAN; t++)
        sum += response[t] * response[t];
    return sum;
}

// Shares a row's noise, in all, among the three.
static void set_noise(struct state_model *model, double total)
{
    struct observer *observer = &model->predictor->observer;
    observer->load_memory = exp(-pow(10, -model->noise[NOISE_LOAD_SAMPLES]));
    double process = pow(10, model->noise[NOISE_PROCESS]) / likelihood_noise_gain(observer, 0);
    double load =
        pow(10, model->noise[NOISE_LOAD]) / likelihood_noise_gain(observer, observer->load_memory);
    observer->sensor = fmax(total, NOISE_FLOOR * observer->forcing) / (1 + process + load);
    observer->process = process * observer->sensor;
    observer->load = load * observer->sensor;
}

static double total_noise(const struct observer *observer)
{
    return observer->sensor + observer->process + observer->load;
}

// With a slow filter, neighbouring rows have much the same error.
static double rows_per_error(const struct likelihood *likelihood)
{
    return fmax(1, likelihood->horizon / 4);
}

double likelihood_chance(const struct likelihood *likelihood)
{
    return log(likelihood->rows) * rows_per_error(likelihood);
}

bool likelihood_objective(struct likelihood *likelihood, struct predictor *predictor,
                          struct objective *objective, struct arena *arena)
{
    if (!predictor ||
        !objective_init(objective, predictor, &likelihood->range, likelihood->budget, arena))
        return false;
    objective->record = likelihood->record;
    objective->part = (struct part){likelihood->first, likelihood->record.count};
    objective_regularize(objective, WEIGHT_PENALTY * sqrt(rows_per_error(likelihood)), 0.3);
    return true;
}

// A network's weights are held in by their penalty, and count for less than free ones.
static double effective_parameters(const struct model *model)
{
    double count = 0;
    for (size_t i = 0; i < model->parameters; i++)
        count += model->about[i].role == PARAMETER_INNER ? INNER_WEIGHT_SHARE : 1;
    return count;
}

// A real pole near -1 is no plant's. It fits an artefact of the sampling, or is nearly cancelled,
// and the least change in it makes a free run ring without end.
static bool rings(const struct observer *observer)
{
    double sum = 0;
    for (size_t i = observer->order; i-- > 0;)
        sum = (sum + observer->coefficients[i]) / RINGING_POLE;
    return sum > 1;
}

// The noises' common scale is the one that the errors show. `run` may be NULL.
static void score(struct likelihood *likelihood, struct state_model *model, double *run)
{
    struct arena arena = {0};
    struct objective objective;
    struct predictor *predictor = model->predictor;
    model->criterion = INFINITY;
    if (likelihood_objective(likelihood, predictor, &objective, &arena) &&
        !rings(&predictor->observer)) {
        objective.run = run;
        double cost = objective_evaluate(&objective, predictor->weights, NULL, NULL);
        double rows = (double)objective.tally.rows[0], total = total_noise(&predictor->observer);
        double scale = fmax(objective.tally.squares[0] / rows,
                            NOISE_FLOOR * predictor->observer.forcing / total);
        double criterion = likelihood->rows / rows_per_error(likelihood) *
                               (log(scale) + objective.tally.log_variances / rows) +
                           log(likelihood->rows) * effective_parameters(&predictor->model);
        if (isfinite(cost) && isfinite(criterion) && scale * total > 1e-150 &&
            scale * total < 1e150) {
            model->criterion = criterion;
            model->variance = scale * exp(objective.tally.log_variances / rows);
            set_noise(model, scale * total);
        }
    }
    arena_free(&arena);
}

void likelihood_score(struct likelihood *likelihood, struct state_model *model)
{
    score(likelihood, model, NULL);
}

static bool try_noise(struct likelihood *likelihood, struct state_model *model, const double *noise)
{
    struct state_model trial = *model;
    struct observer before = model->predictor->observer;
    memcpy(trial.noise, noise, sizeof trial.noise);
    set_noise(&trial, total_noise(&before));
    likelihood_score(likelihood, &trial);
    bool better = trial.criterion < model->criterion - 0.5;
    if (better)
        *model = trial;
    else
        model->predictor->observer = before;
    return better;
}

static bool move_noise(struct likelihood *likelihood, struct state_model *model, size_t term,
                       double step)
{
    double noise[NOISE_TERMS];
    memcpy(noise, model->noise, sizeof noise);
    noise[term] = fmax(LEAST_NOISE[term], fmin(MOST_NOISE[term], noise[term] + step));
    return noise[term] != model->noise[term] && try_noise(likelihood, model, noise);
}

void likelihood_fit_noise(struct likelihood *likelihood, struct state_model *model, double step)
{
    for (size_t term = NOISE_TERMS;
         !likelihood->horizon && isfinite(model->criterion) && term-- > 0;) {
        if (term == NOISE_LOAD_SAMPLES && model->noise[NOISE_LOAD] < -1)
            continue;
        double move = term == NOISE_LOAD_SAMPLES ? step / 2 : step;
        bool fell = false;
        while (move_noise(likelihood, model, term, -move))
            fell = true;
        while (!fell && move_noise(likelihood, model, term, move))
            continue;
    }
}

static void seek_noise(struct likelihood *likelihood, struct state_model *model)
{
    static const double starts[][NOISE_TERMS] = {{-3, -3, 2.5}, {-3, 0.5, 2.5}, {-3, 3, 2.5},
                                                 {2, -3, 2.5},  {5, 1, 2},      {5, 6, 1}};
    model->criterion = INFINITY;
    if (likelihood->horizon) {
        double load = NOISE_SPAN / pow(1.3 * likelihood->horizon, 2);
        try_noise(likelihood, model,
                  (double[]){-1, fmax(LEAST_NOISE[NOISE_LOAD], log10(load)), 2.5});
        return;
    }
    for (size_t i = 0; model->predictor && i < sizeof starts / sizeof *starts; i++)
        try_noise(likelihood, model, starts[i]);
}

// The record with the model's predictions in place of the outputs. Rows where the filter has only
// just started are marked as not instructive.
static struct record clean_record(struct likelihood *likelihood, struct state_model *model,
                                  struct arena *arena)
{
    struct record record = likelihood->record;
    double *rows = arena_doubles(arena, record.count * record.stride);
    double *run = arena_doubles(arena, record.count);
    if (arena->failed)
        return (struct record){0};
    memcpy(rows, record.rows, record.count * record.stride * sizeof *rows);
    score(likelihood, model, run);
    size_t start = MAX(likelihood->first, model->predictor->span);
    for (size_t t = 0, age = 0; t < record.count; t++) {
        double *row = rows + t * record.stride;
        age = t < start || row_is_gap(row, record.stride) ? 0 : age + 1;
        row[model->predictor->lags.inputs] = age ? run[t] : NAN;
        row[record.stride - 1] = age > MIN(SETTLING_ROWS, record.count / 8);
    }
    record.rows = rows;
    return record;
}

// Sets the observer's linear approximation to the model's mean slopes over the record, or unless
// `run` is NULL over those outputs.
static void approximate(struct predictor *predictor, const struct record *record, const double *run)
{
    struct observer *observer = &predictor->observer;
    double slopes[REGRESSOR_LIMIT], mean[OBSERVER_ORDER_LIMIT] = {0}, points = 0, y;
    for (size_t t = predictor->span + record->count / 8; t < record->count;
         t += record->count / SLOPE_POINTS + 1) {
        predictor_gather(predictor, record_row(record, t), record->stride);
        bool known = true;
        for (size_t i = 0; i < predictor->measured; i++) {
            struct tap tap = predictor->taps[i];
            if (run && i >= predictor->input_taps)
                predictor->raw[i] = run[t - tap.lag];
            known &= !isnan(run && i >= predictor->input_taps
                                ? predictor->raw[i]
                                : record_row(record, t - tap.lag)[tap.channel]);
        }
        if (!known)
            continue;
        predictor_evaluate(predictor, &y);
        predictor_differentiate(predictor, 0, NULL, slopes);
        points++;
        for (size_t i = 0; i < observer->order; i++)
            mean[i] += (slopes[predictor->input_taps + i] - mean[i]) / points;
    }
    if (points > 0)
        memcpy(observer->coefficients, mean, sizeof mean);
}

static double measure_forcing(const struct moments *moments, const double *coefficients,
                              size_t input_taps)
{
    double variance = 0;
    for (size_t i = 0; i < input_taps; i++)
        for (size_t j = 0; j < input_taps; j++)
            variance +=
                coefficients[i] * coefficients[j] * moments->covariance[i * moments->width + j];
    double output = moments->covariance[moments->width * moments->width - 1];
    return fmax(variance, 1e-14 * output + 1e-150);
}

struct linear_model state_model_linear(const struct state_model *model)
{
    struct predictor *predictor = model->predictor;
    struct linear_model linear = {predictor->lags};
    size_t count = predictor->model.regressors;
    memcpy(predictor->raw, predictor->scaling.center, count * sizeof(double));
    predictor_evaluate(predictor, &linear.constant);
    predictor_differentiate(predictor, 0, NULL, linear.coefficients);
    linear.constant -= predictor->model.kernel->dot(linear.coefficients, predictor->raw, count);
    return linear;
}

// A model of this shape, scaled to the record, with the linear one as its base.
static struct predictor *build(struct likelihood *likelihood, const struct linear_model *linear,
                               const struct model_shape *shape, const struct record *record)
{
    struct arena arena = {0};
    struct moments moments;
    struct predictor *predictor = predictor_create(&linear->lags, shape, likelihood->kernel);
    if (predictor && moments_measure(&moments, predictor, record, row_is_instructive, &arena) &&
        moments.rows > moments.width && scaling_choose(predictor, &moments, LEAST_RIDGE, &arena)) {
        size_t count = moments.regressors;
        double *base = predictor->scaling.matrix + count;
        for (size_t i = 0; i < count; i++)
            base[i * moments.width] = linear->coefficients[i];
        base[count * moments.width] =
            linear->constant + likelihood->kernel->dot(linear->coefficients, moments.mean, count);
        struct observer *observer = &predictor->observer;
        observer->order = count - predictor->input_taps;
        memcpy(observer->coefficients, linear_poles(linear), observer->order * sizeof(double));
        observer->forcing = measure_forcing(&moments, linear->coefficients, predictor->input_taps);
        observer->sensor = pow(predictor->scaling.gain[0], 2);
        predictor->scaling.gain[0] = sqrt(observer->forcing);
        predictor->model.family->start(&predictor->model, &likelihood->random, predictor->weights);
    } else {
        predictor_free(predictor);
        predictor = NULL;
    }
    arena_free(&arena);
    return predictor;
}

static struct state_model with_noise_of(struct likelihood *likelihood, struct predictor *predictor,
                                        const struct state_model *like)
{
    struct state_model model = {predictor, .criterion = INFINITY};
    if (!predictor)
        return model;
    if (!like || !like->predictor) {
        seek_noise(likelihood, &model);
        return model;
    }
    memcpy(model.noise, like->noise, sizeof model.noise);
    set_noise(&model, total_noise(&like->predictor->observer));
    likelihood_score(likelihood, &model);
    return model;
}

struct state_model likelihood_from_linear(struct likelihood *likelihood,
                                          const struct linear_model *linear,
                                          const struct state_model *like)
{
    // Any rough scaling will do for a linear model, so a missing output keeps its last value.
    struct arena arena = {0};
    struct record held = likelihood->record;
    double *rows = likelihood->rows < 0.9 * (double)(held.count - likelihood->first)
                       ? arena_doubles(&arena, held.count * held.stride)
                       : NULL;
    if (rows)
        held.rows = memcpy(rows, held.rows, held.count * held.stride * sizeof *rows);
    for (size_t at = held.stride + linear->lags.inputs; rows && at < held.count * held.stride;
         at += held.stride)
        rows[at] = isnan(rows[at]) ? rows[at - held.stride] : rows[at];
    struct predictor *predictor = build(likelihood, linear, &LINEAR, &held);
    arena_free(&arena);
    return with_noise_of(likelihood, predictor, like);
}

struct state_model likelihood_reshape(struct likelihood *likelihood,
                                      const struct state_model *linear,
                                      const struct model_shape *shape)
{
    if (!isfinite(linear->criterion))
        return NO_MODEL;
    struct arena arena = {0};
    struct state_model copy = state_model_copy(linear);
    struct linear_model coefficients = state_model_linear(linear);
    struct record clean =
        copy.predictor ? clean_record(likelihood, &copy, &arena) : (struct record){0};
    struct predictor *predictor = build(likelihood, &coefficients, shape, &clean);
    arena_free(&arena);
    state_model_free(&copy);
    return with_noise_of(likelihood, predictor, linear);
}

struct state_model likelihood_from_predictor(struct likelihood *likelihood,
                                             struct predictor *predictor)
{
    struct state_model model = {predictor, .criterion = INFINITY};
    struct observer *observer = predictor ? &predictor->observer : NULL;
    if (observer && observer->order && likelihood->horizon) {
        seek_noise(likelihood, &model);
    } else if (observer && observer->order) {
        model.noise[NOISE_PROCESS] =
            log10(observer->process / observer->sensor * likelihood_noise_gain(observer, 0));
        model.noise[NOISE_LOAD] = log10(observer->load / observer->sensor *
                                        likelihood_noise_gain(observer, observer->load_memory));
        model.noise[NOISE_LOAD_SAMPLES] = -log10(-log(observer->load_memory));
        for (size_t term = 0; term < NOISE_TERMS; term++)
            model.noise[term] = fmax(LEAST_NOISE[term], fmin(MOST_NOISE[term], model.noise[term]));
        likelihood_score(likelihood, &model);
    } else if (observer) {
        observer->order = predictor->measured - predictor->input_taps;
        observer->sensor = observer->forcing = pow(predictor->scaling.gain[0], 2);
        approximate(predictor, &likelihood->record, NULL);
        seek_noise(likelihood, &model);
    }
    return model;
}

// The weights have moved, so the observer's approximation follows, unless that undoes their gain.
static void refresh(struct likelihood *likelihood, struct state_model *model, const double *run)
{
    struct predictor *predictor = model->predictor;
    struct observer before = predictor->observer;
    double criterion = model->criterion;
    approximate(predictor, &likelihood->record, run);
    set_noise(model, total_noise(&before));
    likelihood_score(likelihood, model);
    if (!(model->criterion < criterion + log(likelihood->rows)) && !rings(&predictor->observer)) {
        predictor->observer = before;
        likelihood_score(likelihood, model);
    }
}

bool likelihood_fit_weights(struct likelihood *likelihood, struct state_model *model,
                            size_t iterations)
{
    if (!isfinite(model->criterion))
        return false;
    struct arena arena = {0};
    struct objective objective;
    struct optimizer optimizer;
    struct predictor *predictor = model->predictor;
    size_t bytes = predictor->model.parameters * sizeof(double);
    double *weights = arena_take(&arena, 1, bytes), cost = INFINITY;
    bool going =
        likelihood_objective(likelihood, predictor, &objective, &arena) &&
        optimizer_init(&optimizer, FIT_LM, &objective, weights, NULL, &likelihood->random, &arena);
    if (going) {
        memcpy(weights, predictor->weights, bytes);
        objective.thrifty = true;
        optimizer.reach = predictor->model.shape.family == FAMILY_LINEAR ? 1e-9 : 1e-4;
        for (; going && iterations > 0; iterations--) {
            going = optimizer.method->step(&optimizer) &&
                    optimizer.cost < cost - 1 - 2e-4 * optimizer.cost;
            cost = optimizer.cost;
        }
        memcpy(predictor->weights, weights, bytes);
        refresh(likelihood, model, optimizer.run);
    }
    arena_free(&arena);
    return going;
}

struct state_model state_model_copy(const struct state_model *model)
{
    struct state_model copy = *model;
    copy.predictor = model->predictor ? predictor_copy(model->predictor) : NULL;
    return copy.predictor ? copy : NO_MODEL;
}

void state_model_free(struct state_model *model)
{
    predictor_free(model->predictor);
    *model = NO_MODEL;
}

bool state_model_keep_better(struct state_model *best, struct state_model *other)
{
    bool better = other->criterion < best->criterion;
    state_model_free(better ? best : other);
    if (better)
        *best = *other;
    *other = NO_MODEL;
    return better;
}
