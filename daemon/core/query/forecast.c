// The `forecast` command: reading the plans of inputs, running each, and the reply.
#include "daemon/core/query/forecast.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/online/learning.h"
#include "daemon/core/query/queries.h"
#include "proto/rpc/wire.h"

enum { STEP_LIMIT = 100000, PLAN_LIMIT = 4096 };
// Of all plans together: their steps, the cells of their rows for each output, and their slopes.
enum { TOTAL_STEP_LIMIT = 250000, CELL_LIMIT = 4000000, JACOBIAN_LIMIT = 1000000 };

struct forecast_request {
    const msgpack_object *inputs, *plans;
    size_t steps;
    bool blend, sigma, jacobian, packed;
};

#define AT(member) FIELD_AT(struct forecast_request, member)

const struct field forecast_query_fields[] = {
    {"inputs", FIELD_VALUE, AT(inputs), .initial_text = "the latest",
     .help = "Rows of inputs from the next sample on; the last is held"},
    {"plans", FIELD_VALUE, AT(plans),
     .help = "In place of inputs, a list of such; the reply then has a list for each value"},
    {"steps", FIELD_INTEGER, AT(steps), .min = 1, .max = STEP_LIMIT,
     .initial_text = "the rows given, or validation.horizon", .help = "How far to predict"},
    {"blend", FIELD_FLAG, AT(blend), .initial = true,
     .help = "false runs the exported model alone, which is smooth and quicker, but has no sigma"},
    {"sigma", FIELD_FLAG, AT(sigma), .initial = true,
     .help = "false saves the time of the interval"},
    {"jacobian", FIELD_FLAG, AT(jacobian),
     .help = "Adds the slope of each value by each row of each input"},
    {"packed", FIELD_FLAG, AT(packed), .help = "Gives each array of numbers as one bin"},
    {0},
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

static bool need_state(const struct candidate *selected, struct error *error)
{
    for (size_t i = 0; i < state_size(selected->predictor); i++)
        if (isnan(selected->estimator->state.values[i]))
            return error_set(error, ERROR_NOT_READY,
                             "the model does not know where the plant is; send a few samples with "
                             "their outputs first");
    return true;
}

static size_t count_plans(const struct forecast_request *request)
{
    return request->plans ? value_count(request->plans) : 1;
}

static const msgpack_object *plan_at(const struct forecast_request *request, size_t plan)
{
    return request->plans ? value_at(request->plans, plan) : request->inputs;
}

static size_t given_rows(const msgpack_object *inputs, size_t width)
{
    bool nested = value_is_type(value_at(inputs, 0), MSGPACK_OBJECT_ARRAY);
    return nested || width == 0 ? value_count(inputs) : value_doubles_count(inputs) / width;
}

// `values` gets the forecast's `moves` rows. With none given, the inputs stay as in `latest`.
static bool read_inputs(const struct forecast *forecast, const msgpack_object *inputs,
                        const double *latest, double *values)
{
    size_t width = forecast->session->spec.layout.inputs, rows = given_rows(inputs, width);
    bool nested = value_is_type(value_at(inputs, 0), MSGPACK_OBJECT_ARRAY);
    bool valid = rows ? nested || value_doubles(inputs, values, rows * width)
                      : !inputs || (inputs->type == MSGPACK_OBJECT_ARRAY && !value_count(inputs));
    for (size_t t = 0; valid && nested && t < rows; t++)
        valid = value_doubles(value_at(inputs, t), values + t * width, width);
    for (size_t i = 0; valid && i < rows * width; i++)
        valid = isfinite(values[i]);
    for (size_t i = rows * width; i < MIN(forecast->moves, forecast->steps) * width; i++)
        values[i] = i < width ? latest[i] : values[i - width];
    return valid;
}

// Returns whether they leave the range learnt.
static bool apply_inputs(const struct forecast *forecast, const double *values)
{
    size_t width = forecast->session->spec.layout.inputs;
    bool outside = false;
    for (size_t t = forecast->past; t < forecast->steps; t++) {
        size_t move = forecast_move_at(forecast, t);
        for (size_t i = 0; i < width; i++) {
            double value = forecast->rows[t * forecast->stride + i] = values[move * width + i];
            outside |=
                move == t - forecast->past &&
                screen_is_outside(&forecast->session->screen.channels[i], value, SCREEN_MARGIN);
        }
    }
    return outside;
}

static bool measure(struct forecast *forecast, const struct forecast_request *request,
                    struct error *error)
{
    const struct session *session = forecast->session;
    const struct row_layout *layout = &session->spec.layout;
    size_t plans = count_plans(request), rows = 0;
    if (request->plans && (request->inputs || !plans))
        return error_at(error, request->plans,
                        "plans must be a list of one or more plans, given in place of inputs");
    if (plans > PLAN_LIMIT)
        return error_set(error, ERROR_LIMIT, "a forecast takes at most %d plans", PLAN_LIMIT);
    for (size_t p = 0; p < plans; p++)
        rows = MAX(rows, given_rows(plan_at(request, p), layout->inputs));
    size_t steps = request->steps ? request->steps : rows;
    steps = steps ? steps : session->spec.settings.validation.horizon;
    size_t total = MIN(TOTAL_STEP_LIMIT, CELL_LIMIT / session->history.stride / layout->outputs);
    if (steps > MIN(STEP_LIMIT, total))
        return error_set(error, ERROR_LIMIT, "this session forecasts at most %zu steps",
                         MIN(STEP_LIMIT, total));
    if (plans * steps > total)
        return error_set(error, ERROR_LIMIT,
                         "this session forecasts at most %zu steps of all plans together", total);
    forecast->past = session->spec.settings.decimate > 1 ? DECIMATOR_DELAY : 0;
    forecast->steps = forecast->past + steps;
    forecast->moves = MAX(rows, 1);
    forecast->columns = request->jacobian ? layout->inputs * forecast->moves : 0;
    double slopes = (double)(plans * steps * layout->outputs) * (double)forecast->columns;
    return slopes <= JACOBIAN_LIMIT ||
           error_set(
               error, ERROR_LIMIT,
               "the jacobian would hold %.0f numbers, over the limit of %d; give fewer plans, "
               "steps or rows of inputs",
               slopes, JACOBIAN_LIMIT);
}

// One output's trouble leaves the others their forecasts.
static bool find_known(struct forecast *forecast, bool *known, struct error *error)
{
    const struct ensemble *ensemble = &forecast->session->ensemble;
    struct error trouble = {0};
    bool any = false;
    for (size_t o = 0; o < ensemble->outputs; o++) {
        const struct candidate *selected = ensemble->selections[o].selected;
        any |= known[o] = selected && need_state(selected, &trouble);
        if (known[o])
            forecast_judge_start(forecast, o);
    }
    return any || error_set(error, trouble.code, "%s", trouble.text);
}

static bool run_plans(struct forecast *forecast, const struct forecast_request *request,
                      struct forecast_outlook *plans, struct error *error)
{
    const struct row_layout *layout = &forecast->session->spec.layout;
    size_t count = count_plans(request), cells = layout->outputs * forecast->steps;
    double *values = arena_doubles(forecast->arena, count * cells);
    double *variances = arena_doubles(forecast->arena, count * cells);
    double *slopes = arena_doubles(forecast->arena, count * cells * forecast->columns);
    double *inputs = arena_doubles(forecast->arena, forecast->moves * layout->inputs);
    double latest[CHANNEL_LIMIT];
    bool known[CHANNEL_LIMIT] = {0};
    memcpy(latest, forecast->rows + forecast->past * forecast->stride,
           layout->inputs * sizeof *latest);
    if (!find_known(forecast, known, error))
        return false;
    struct forecast_blend *blend = forecast_blend_create(forecast);
    for (size_t p = 0; p < count && !forecast->arena->failed; p++) {
        if (!read_inputs(forecast, plan_at(request, p), latest, inputs))
            return error_at(error, plan_at(request, p), "%s must be rows of %zu finite numbers",
                            request->plans ? "each of plans" : "inputs", layout->inputs);
        plans[p] = (struct forecast_outlook){values + p * cells, variances + p * cells,
                                             slopes + p * cells * forecast->columns,
                                             .out_of_range = apply_inputs(forecast, inputs)};
        forecast_blend_run(blend, &plans[p]);
        for (size_t o = 0; o < layout->outputs; o++)
            plans[p].unstable |= known[o] && forecast_is_unstable(forecast, &plans[p], o);
        for (size_t o = 0; request->sigma && o < layout->outputs; o++)
            if (known[o])
                forecast_find_interval(forecast, &plans[p], o);
        for (size_t i = 0; request->sigma && i < cells; i++)
            plans[p].variances[i] = sqrt(plans[p].variances[i]); // as the reply has them
    }
    return !forecast->arena->failed || error_no_memory(error);
}

struct answer {
    const struct forecast *forecast;
    const struct forecast_request *request;
    const struct forecast_outlook *plans;
    double *scratch; // for the longest array
    struct writer *reply;
};

// An array by plan and step, and by move if `moves` is not 0. In the first plan it begins at
// `first` and has `stride` numbers from one step to the next.
static void write_array(const struct answer *answer, const char *key, const double *first,
                        size_t stride, size_t moves)
{
    const struct forecast *forecast = answer->forecast;
    size_t steps = forecast->steps - forecast->past, plans = count_plans(answer->request);
    size_t plan_stride = forecast->session->spec.layout.outputs * forecast->steps * stride;
    double *end = answer->scratch;
    for (size_t p = 0; p < plans; p++)
        for (size_t t = forecast->past; t < forecast->steps; t++)
            for (size_t move = 0; move < MAX(moves, 1); move++) {
                double number = first[p * plan_stride + t * stride + move];
                *end++ = isfinite(number) ? number : NAN;
            }
    if (answer->request->packed) {
        writer_bin(answer->reply, key, answer->scratch, (end - answer->scratch) * sizeof *end);
        return;
    }
    if (answer->request->plans) {
        writer_list(answer->reply, key);
        key = NULL;
    }
    for (size_t p = 0; p < plans; p++)
        if (moves)
            wire_write_rows(answer->reply, key, answer->scratch + p * steps * moves, steps, moves,
                            false);
        else
            writer_numbers(answer->reply, key, answer->scratch + p * steps, steps);
    if (answer->request->plans)
        writer_end(answer->reply);
}

static void write_flags(const struct answer *answer, const char *key, size_t offset)
{
    bool listed = answer->request->plans;
    if (listed)
        writer_list(answer->reply, key);
    for (size_t p = 0; p < count_plans(answer->request); p++)
        writer_flag(answer->reply, listed ? NULL : key,
                    *(const bool *)((const char *)&answer->plans[p] + offset));
    if (listed)
        writer_end(answer->reply);
}

static void write_answer(const struct answer *answer)
{
    const struct forecast *forecast = answer->forecast;
    const struct channel_names *channels = &forecast->session->spec.channels;
    struct writer *reply = answer->reply;
    writer_integer(reply, "seq", (int64_t)forecast->session->seq);
    writer_integer(reply, "steps", (int64_t)(forecast->steps - forecast->past));
    write_flags(answer, "unstable", offsetof(struct forecast_outlook, unstable));
    write_flags(answer, "out_of_range", offsetof(struct forecast_outlook, out_of_range));
    writer_map(reply, "outputs");
    for (size_t o = 0, cell = 0; o < channels->outputs; o++, cell += forecast->steps) {
        writer_map(reply, channels->names[channels->inputs + o]);
        write_array(answer, "values", answer->plans->values + cell, 1, 0);
        if (answer->request->sigma)
            write_array(answer, "sigma", answer->plans->variances + cell, 1, 0);
        if (answer->request->jacobian) {
            writer_map(reply, "jacobian");
            for (size_t i = 0; i < channels->inputs; i++)
                write_array(answer, channels->names[i],
                            answer->plans->slopes + cell * forecast->columns + i * forecast->moves,
                            forecast->columns, forecast->moves);
            writer_end(reply);
        }
        writer_end(reply);
    }
    writer_end(reply);
}

static bool run(struct session *session, const struct forecast_request *request,
                struct arena *arena, struct writer *reply, struct error *error)
{
    struct forecast forecast = {session, arena, .stride = session->history.stride,
                                .selected_only = !request->blend};
    if (!measure(&forecast, request, error) ||
        !(forecast.rows = session_future_rows(session, forecast.steps, arena, error)))
        return false;
    for (size_t t = 0; t < forecast.past; t++)
        for (size_t i = 0; i < session->spec.layout.inputs; i++)
            forecast.rows[t * forecast.stride + i] = decimator_pending(&session->decimator, i, t);
    size_t count = count_plans(request);
    struct forecast_outlook *plans = arena_take(arena, count, sizeof *plans);
    double *scratch =
        arena_doubles(arena, count * forecast.steps * (forecast.columns ? forecast.moves : 1));
    if (!run_plans(&forecast, request, plans, error))
        return false;
    write_answer(&(struct answer){&forecast, request, plans, scratch, reply});
    return true;
}

bool forecast_query(struct session *session, const msgpack_object *parameters,
                    struct session_sink *sink, struct writer *reply, struct error *error)
{
    (void)sink;
    struct forecast_request request;
    struct arena arena = {0};
    schema_defaults(forecast_query_fields, &request);
    bool done = schema_read(forecast_query_fields, parameters, &request, "", error);
    request.sigma &= request.blend; // the errors on record are the blend's
    done = done && run(session, &request, &arena, reply, error);
    arena_free(&arena);
    return done;
}
