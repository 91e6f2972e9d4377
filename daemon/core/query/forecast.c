// The `forecast` verb: the candidates' free runs from the present, blended.
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/model/dynamics.h"
#include "daemon/core/query/queries.h"

enum { STEP_LIMIT = 100000, CELL_LIMIT = 4000000 };
// The weights' uncertainty is worked out at so many steps, for a model up to this size.
enum { UNCERTAINTY_POINTS = 16, MOST_PARAMETERS = 600 };

static const double RUNAWAY = 3; // widths of the range learnt
static const double UNSTABLE_RADIUS = 1.001;

struct request {
    const msgpack_object *inputs;
    size_t steps;
};

const struct field forecast_query_fields[] = {
    {"inputs", FIELD_VALUE, FIELD_AT(struct request, inputs), .initial_text = "the latest",
     .help = "Rows of inputs from the next sample on; the last is held"},
    {"steps", FIELD_INTEGER, FIELD_AT(struct request, steps), .min = 1, .max = STEP_LIMIT,
     .initial_text = "the rows given, or validation.horizon", .help = "How far to predict"},
    {0},
};

struct forecast {
    const struct session *session;
    struct arena *arena;
    size_t steps, stride;
    size_t past;  // of the steps, those that the decimator's filter has yet to let through
    double *rows; // the first future row
    double *values, *variances; // for each output, at each step
    bool out_of_range, unstable;
};

double *session_future_rows(const struct session *session, size_t count, struct arena *arena,
                            struct error *error)
{
    if (!session_need_model(session, error))
        return NULL;
    size_t stride = session->history.stride, span = session->span;
    struct record past = history_latest(&session->history, span);
    double *rows = arena_doubles(arena, (span + count) * stride);
    if (!rows) {
        (void)error_no_memory(error);
        return NULL;
    }
    for (size_t t = 0; t < span + count; t++)
        for (size_t i = 0; i < session->spec.layout.inputs; i++)
            rows[t * stride + i] = t >= span ? session->screen.channels[i].last
                                   : t + past.count < span
                                       ? NAN
                                       : record_row(&past, t + past.count - span)[i];
    for (size_t i = 0;
         count && session->spec.settings.decimate > 1 && i < session->spec.layout.inputs; i++)
        for (size_t t = span; t < span + count; t++)
            rows[t * stride + i] = decimator_pending(&session->decimator, i, DECIMATOR_DELAY - 1);
    return rows + span * stride;
}

bool session_need_state(const struct candidate *leader, struct error *error)
{
    for (size_t i = 0; i < state_size(leader->predictor); i++)
        if (isnan(leader->estimator->state.values[i]))
            return error_set(error, ERROR_NOT_READY,
                             "the model does not know where the plant is; send a few samples with "
                             "their outputs first");
    return true;
}

static size_t given_rows(const msgpack_object *inputs, size_t width)
{
    bool nested = value_is_type(value_at(inputs, 0), MSGPACK_OBJECT_ARRAY);
    return nested || width == 0 ? value_count(inputs) : value_doubles_count(inputs) / width;
}

static bool read_inputs(struct forecast *forecast, const msgpack_object *inputs,
                        struct error *error)
{
    size_t width = forecast->session->spec.layout.inputs, rows = given_rows(inputs, width);
    if (!inputs ||
        (rows == 0 && value_is_type(inputs, MSGPACK_OBJECT_ARRAY) && !value_count(inputs)))
        return true;
    double *values = arena_doubles(forecast->arena, rows * width);
    if (!values)
        return error_no_memory(error);
    bool nested = value_is_type(value_at(inputs, 0), MSGPACK_OBJECT_ARRAY);
    bool valid = rows > 0 && (nested || value_doubles(inputs, values, rows * width));
    for (size_t t = 0; valid && nested && t < rows; t++)
        valid = value_doubles(value_at(inputs, t), values + t * width, width);
    for (size_t i = 0; valid && i < rows * width; i++)
        valid = isfinite(values[i]);
    if (!valid)
        return error_at(error, inputs, "inputs must be rows of %zu finite numbers", width);
    for (size_t t = 0; t < forecast->steps - forecast->past; t++)
        memcpy(forecast->rows + (forecast->past + t) * forecast->stride,
               values + (t < rows ? t : rows - 1) * width, width * sizeof *values);
    return true;
}

static double *copy_state(const struct forecast *forecast, const struct candidate *candidate)
{
    size_t size = state_size(candidate->predictor);
    double *values = arena_doubles(forecast->arena, size);
    return values ? memcpy(values, candidate->estimator->state.values, size * sizeof *values)
                  : NULL;
}

// Leaves the candidates' disagreement in `variances`.
static void blend(struct forecast *forecast)
{
    const struct ensemble *ensemble = &forecast->session->ensemble;
    size_t count = ensemble->count, outputs = ensemble->outputs;
    double **states = arena_take(forecast->arena, count, sizeof *states);
    double *shares = arena_doubles(forecast->arena, outputs * count), predicted[CHANNEL_LIMIT];
    struct blend *blends = arena_take(forecast->arena, outputs, sizeof *blends);
    if (!states)
        return;
    for (size_t i = 0; i < count; i++)
        states[i] = copy_state(forecast, ensemble->candidates[i]);
    for (size_t t = 0; t < forecast->steps && !forecast->arena->failed; t++) {
        for (size_t o = 0; t <= ensemble->plan.length && o < outputs; o++)
            ensemble_shares(ensemble, o, (double)t + 1, shares + o * count);
        for (size_t i = 0; i < count; i++) {
            const struct candidate *candidate = ensemble->candidates[i];
            struct predictor *predictor = candidate->predictor;
            state_coast(predictor, states[i], forecast->rows + t * forecast->stride,
                        forecast->stride, predicted);
            for (size_t own = 0, o = predictor->first_output; own < predictor->lags.outputs;
                 own++, o++)
                blend_add(&blends[o], shares[o * count + i], predicted[own]);
        }
        for (size_t o = 0; o < outputs; o++) {
            struct blended blended = blend_finish(&blends[o]);
            blends[o].count = 0;
            forecast->values[o * forecast->steps + t] = blended.value;
            forecast->variances[o * forecast->steps + t] = blended.dissent;
        }
    }
}

// What the leader itself expects of its error at each step, from the noise and from its weights.
struct theory {
    double *noise, *weights;
    bool unstable_at_start, unstable_at_end;
};

static bool is_locally_unstable(const struct forecast *forecast, struct predictor *predictor)
{
    struct dynamics dynamics;
    return !dynamics_measure(&dynamics, predictor, forecast->arena) ||
           dynamics.radius > UNSTABLE_RADIUS;
}

// An innovation moves the state as a measurement would.
static void disturb(double *values, const struct candidate *leader,
                    const struct sensitivity *sensitivity, double innovation)
{
    const struct predictor *predictor = leader->predictor;
    const struct lags *lags = &predictor->lags;
    size_t residuals = predictor->measured - predictor->input_taps;
    for (size_t o = 0; o < sensitivity->output; o++)
        residuals += lags->of[lags->inputs + lags->outputs + o].count;
    if (predictor->observer.order)
        predictor->model.kernel->add_scaled(values, innovation,
                                            leader->estimator->state.kalman.gain,
                                            predictor->observer.order + 1);
    else if (sensitivity->order)
        values[sensitivity->first_regressor - predictor->input_taps] += innovation;
    if (lags->of[lags->inputs + lags->outputs + sensitivity->output].count)
        values[residuals] += innovation;
}

// The noise of every step is taken to spread as one deviation on the first step does.
static struct theory consult_leader(const struct forecast *forecast, size_t output)
{
    const struct candidate *leader = forecast->session->ensemble.standings[output].leader;
    struct predictor *predictor = leader->predictor;
    struct arena *arena = forecast->arena;
    size_t own = output - predictor->first_output, steps = forecast->steps,
           every = steps / UNCERTAINTY_POINTS + 1;
    struct theory theory = {arena_doubles(arena, steps), arena_doubles(arena, steps)};
    double *plain = copy_state(forecast, leader), *disturbed = copy_state(forecast, leader);
    double *psi = arena_doubles(arena, kernel_padded(predictor->model.parameters));
    double sum = forecast->session->outputs[output].variance, y[2][CHANNEL_LIMIT];
    struct sensitivity sensitivity;
    sensitivity_init(&sensitivity, predictor, own, arena);
    for (size_t t = 0, known = 0; t < steps && !arena->failed; t++) {
        const double *row = forecast->rows + t * forecast->stride;
        state_coast(predictor, disturbed, row, forecast->stride, y[1]);
        state_coast(predictor, plain, row, forecast->stride, y[0]);
        if (t == 0)
            disturb(disturbed, leader, &sensitivity, sqrt(sum));
        theory.noise[t] = sum += pow(y[1][own] - y[0][own], 2);
        if (predictor->model.parameters <= MOST_PARAMETERS) {
            sensitivity_gradient(&sensitivity, predictor, psi);
            sensitivity_advance(&sensitivity, predictor, psi, NULL);
        }
        if (predictor->model.parameters <= MOST_PARAMETERS && (steps - 1 - t) % every == 0)
            for (double variance = estimator_uncertainty(leader->estimator, own, psi); known <= t;
                 known++)
                theory.weights[known] = variance;
        if (t == 0)
            theory.unstable_at_start = is_locally_unstable(forecast, predictor);
    }
    theory.unstable_at_end = is_locally_unstable(forecast, predictor);
    return theory;
}

// Experience sets the interval as far as it reaches. Theory carries it further, and widens it where
// the model has not been.
static void find_interval(struct forecast *forecast, size_t output)
{
    const struct session *session = forecast->session;
    const struct experience *experience = &session->ensemble.standings[output].experience;
    const struct channel_screen *channel =
        &session->screen.channels[session->spec.layout.inputs + output];
    struct theory theory = consult_leader(forecast, output);
    size_t reach = (3U << experience_last_band(experience)) / 2;
    double *variances = forecast->variances + output * forecast->steps;
    bool runaway = false, is_new_ground = forecast->out_of_range ||
                                          !experience_last_band(experience) ||
                                          ensemble_has_flaw(&session->ensemble);
    for (size_t t = 0; t < forecast->steps && !forecast->arena->failed; t++) {
        double value = forecast->values[output * forecast->steps + t];
        double variance = experience_variance(experience, (double)t + 1, variances[t]);
        if (isnan(variance))
            variance = theory.noise[t] + variances[t];
        else if (t > reach && theory.noise[reach] > 0)
            variance *= theory.noise[t] / theory.noise[reach];
        variances[t] = fmax(variance, is_new_ground ? theory.weights[t] : 0);
        runaway |= screen_is_outside(channel, value, RUNAWAY);
        forecast->unstable |= isnan(value);
    }
    forecast->unstable |= (runaway && !forecast->out_of_range) ||
                          (theory.unstable_at_end && (runaway || theory.unstable_at_start));
}

static void write_forecast(const struct forecast *forecast, struct writer *reply)
{
    const struct channel_names *channels = &forecast->session->spec.channels;
    writer_integer(reply, "seq", (int64_t)forecast->session->seq);
    writer_flag(reply, "unstable", forecast->unstable);
    writer_flag(reply, "out_of_range", forecast->out_of_range);
    writer_map(reply, "outputs");
    for (size_t o = 0; o < channels->outputs; o++) {
        writer_map(reply, channels->names[channels->inputs + o]);
        writer_numbers(reply, "values", forecast->values + o * forecast->steps + forecast->past,
                       forecast->steps - forecast->past);
        writer_list(reply, "sigma");
        for (size_t t = forecast->past; t < forecast->steps; t++)
            writer_number(reply, NULL, sqrt(forecast->variances[o * forecast->steps + t]));
        writer_end(reply);
        writer_end(reply);
    }
    writer_end(reply);
}

static bool run(struct session *session, const struct request *request, struct arena *arena,
                struct writer *reply, struct error *error)
{
    const struct row_layout *layout = &session->spec.layout;
    const struct standing *standings = session->ensemble.standings;
    size_t steps = request->steps ? request->steps : given_rows(request->inputs, layout->inputs);
    steps = steps ? steps : session->spec.settings.validation.horizon;
    size_t most = MIN(STEP_LIMIT, CELL_LIMIT / session->history.stride / layout->outputs);
    if (steps > most)
        return error_set(error, ERROR_LIMIT, "this session forecasts at most %zu steps", most);
    size_t past = session->spec.settings.decimate > 1 ? DECIMATOR_DELAY : 0;
    steps += past;
    struct forecast forecast = {session,
                                arena,
                                steps,
                                session->history.stride,
                                past,
                                .rows = session_future_rows(session, steps, arena, error),
                                .values = arena_doubles(arena, layout->outputs * steps),
                                .variances = arena_doubles(arena, layout->outputs * steps)};
    if (!forecast.rows || !read_inputs(&forecast, request->inputs, error))
        return false;
    for (size_t t = 0; t < past; t++)
        for (size_t i = 0; i < layout->inputs; i++)
            forecast.rows[t * forecast.stride + i] = decimator_pending(&session->decimator, i, t);
    for (size_t i = past * layout->inputs; i < steps * layout->inputs; i++)
        forecast.out_of_range |= screen_is_outside(
            &session->screen.channels[i % layout->inputs],
            forecast.rows[i / layout->inputs * forecast.stride + i % layout->inputs],
            SCREEN_MARGIN);
    blend(&forecast);
    // One output's trouble leaves the others their forecasts.
    struct error trouble = {0};
    size_t known = 0;
    for (size_t o = 0; o < layout->outputs && !arena->failed; o++)
        if (standings[o].leader && session_need_state(standings[o].leader, &trouble)) {
            find_interval(&forecast, o);
            known++;
        }
    if (arena->failed)
        return error_no_memory(error);
    if (!known)
        return error_set(error, trouble.code, "%s", trouble.text);
    write_forecast(&forecast, reply);
    return true;
}

bool forecast_query(struct session *session, const msgpack_object *parameters,
                    struct session_sink *sink, struct writer *reply, struct error *error)
{
    (void)sink;
    struct request request = {0};
    struct arena arena = {0};
    bool done = schema_read(forecast_query_fields, parameters, &request, "", error) &&
                run(session, &request, &arena, reply, error);
    arena_free(&arena);
    return done;
}
