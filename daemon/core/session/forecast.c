// The `forecast` verb: a free run from the present, on a copy of the latest rows.
#include <math.h>
#include <string.h>

#include "daemon/core/model/dynamics.h"
#include "daemon/core/session/parts.h"

enum { STEP_LIMIT = 100000, CELL_LIMIT = 4000000 };

static const double RUNAWAY = 3; // widths of the range learnt
static const double UNSTABLE_RADIUS = 1.001;

struct request {
    const msgpack_object *inputs;
    size_t steps;
};

const struct field forecast_fields[] = {
    {"inputs", FIELD_VALUE, FIELD_AT(struct request, inputs), .initial_text = "the latest",
     .help = "Rows of inputs from the next sample on; the last is held"},
    {"steps", FIELD_INTEGER, FIELD_AT(struct request, steps), .min = 1, .max = STEP_LIMIT,
     .initial_text = "the rows given, or validation.horizon", .help = "How far to predict"},
    {0},
};

struct forecast {
    const struct session *session;
    struct predictor *predictor;
    size_t steps, stride;
    double *run;       // the first future row
    double *variances; // for each output, at each step
    bool out_of_range, unstable;
};

double *session_copy_lags(const struct session *session, size_t future, struct arena *arena,
                          struct error *error)
{
    if (!session_need_model(session, error))
        return NULL;
    struct predictor *predictor = session->estimator->predictor;
    size_t stride = session->history.stride, span = predictor->span;
    struct record past = history_latest(&session->history, span);
    double *rows = arena_doubles(arena, (span + future) * stride);
    if (!rows) {
        (void)error_no_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < span * stride; i++)
        rows[i] = past.count == span ? past.rows[i] : NAN;
    for (size_t t = span; t < span + future; t++)
        for (size_t i = 0; i < predictor->lags.inputs; i++)
            rows[t * stride + i] = session->screen.channels[i].last;
    return rows + span * stride;
}

bool session_gather_present(struct session *session, const double *row, struct error *error)
{
    return predictor_gather(session->estimator->predictor, row, session->history.stride) ||
           error_set(error, ERROR_NOT_READY,
                     "a value that the model needs is missing from the latest samples; send a few "
                     "complete ones first");
}

static size_t given_rows(const msgpack_object *inputs, size_t width)
{
    bool nested = value_is_type(value_at(inputs, 0), MSGPACK_OBJECT_ARRAY);
    return nested || width == 0 ? value_count(inputs) : value_doubles_count(inputs) / width;
}

static bool read_inputs(struct forecast *forecast, const msgpack_object *inputs,
                        struct arena *arena, struct error *error)
{
    size_t width = forecast->predictor->lags.inputs, rows = given_rows(inputs, width);
    if (!inputs ||
        (rows == 0 && value_is_type(inputs, MSGPACK_OBJECT_ARRAY) && !value_count(inputs)))
        return true;
    double *values = arena_doubles(arena, rows * width);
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
    for (size_t t = 0; t < forecast->steps; t++)
        memcpy(forecast->run + t * forecast->stride, values + (t < rows ? t : rows - 1) * width,
               width * sizeof *values);
    return true;
}

// The noise of every step is taken to spread as one deviation on the first step does.
static void spread_noise(struct forecast *forecast, double *disturbed)
{
    const struct lags *lags = &forecast->predictor->lags;
    size_t stride = forecast->stride, lead = forecast->predictor->span * stride;
    for (size_t source = 0; source < lags->outputs; source++) {
        double deviation = sqrt(forecast->session->outputs[source].variance);
        double *first = disturbed + lead;
        memcpy(disturbed, forecast->run - lead, (lead + forecast->steps * stride) * sizeof *first);
        first[lags->inputs + source] += deviation;
        first[lags->inputs + lags->outputs + source] = deviation;
        predictor_run(forecast->predictor, first + stride, forecast->steps - 1, stride);
        for (size_t o = 0; o < lags->outputs; o++) {
            double sum = 0;
            for (size_t t = 0, at = lags->inputs + o; t < forecast->steps; t++, at += stride) {
                sum += (first[at] - forecast->run[at]) * (first[at] - forecast->run[at]);
                forecast->variances[o * forecast->steps + t] += sum;
            }
        }
    }
}

static bool is_locally_unstable(const struct forecast *forecast, size_t step, struct arena *arena)
{
    struct dynamics dynamics;
    return !predictor_gather(forecast->predictor, forecast->run + step * forecast->stride,
                             forecast->stride) ||
           !dynamics_measure(&dynamics, forecast->predictor, arena) ||
           dynamics.radius > UNSTABLE_RADIUS;
}

static void judge(struct forecast *forecast, struct arena *arena)
{
    const struct screen *screen = &forecast->session->screen;
    bool runaway = false;
    for (size_t t = 0; t < forecast->steps; t++)
        for (size_t c = 0; c < screen->inputs + screen->outputs; c++) {
            double value = forecast->run[t * forecast->stride + c];
            bool input = c < screen->inputs;
            bool outside =
                screen_is_outside(&screen->channels[c], value, input ? SCREEN_MARGIN : RUNAWAY);
            *(input ? &forecast->out_of_range : &runaway) |= outside;
            forecast->unstable |= isnan(value) && !input;
        }
    forecast->unstable |= runaway && !forecast->out_of_range;
    forecast->unstable |= is_locally_unstable(forecast, forecast->steps - 1, arena) &&
                          (runaway || is_locally_unstable(forecast, 0, arena));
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
        writer_list(reply, "values");
        for (size_t t = 0; t < forecast->steps; t++)
            writer_number(reply, NULL, forecast->run[t * forecast->stride + channels->inputs + o]);
        writer_end(reply);
        writer_list(reply, "sigma");
        for (size_t t = 0; t < forecast->steps; t++)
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
    size_t steps = request->steps ? request->steps : given_rows(request->inputs, layout->inputs);
    steps = steps ? steps : session->spec.settings.validation.horizon;
    size_t most = CELL_LIMIT / session->history.stride / layout->outputs;
    most = most < STEP_LIMIT ? most : STEP_LIMIT;
    if (steps > most)
        return error_set(error, ERROR_LIMIT, "this session forecasts at most %zu steps", most);
    struct forecast forecast = {session, .steps = steps, .stride = session->history.stride,
                                .run = session_copy_lags(session, steps, arena, error)};
    if (!forecast.run)
        return false;
    forecast.predictor = session->estimator->predictor;
    if (!read_inputs(&forecast, request->inputs, arena, error) ||
        !session_gather_present(session, forecast.run, error))
        return false;
    forecast.variances = arena_doubles(arena, layout->outputs * steps);
    double *disturbed = arena_doubles(arena, (forecast.predictor->span + steps) * forecast.stride);
    if (!arena->failed) {
        predictor_run(forecast.predictor, forecast.run, steps, forecast.stride);
        spread_noise(&forecast, disturbed);
        judge(&forecast, arena);
    }
    if (arena->failed)
        return error_no_memory(error);
    write_forecast(&forecast, reply);
    return true;
}

bool session_forecast(struct session *session, const msgpack_object *parameters,
                      struct session_sink *sink, struct writer *reply, struct error *error)
{
    (void)sink;
    struct request request = {0};
    struct arena arena = {0};
    bool done = schema_read(forecast_fields, parameters, &request, "", error) &&
                run(session, &request, &arena, reply, error);
    arena_free(&arena);
    return done;
}
