// The `linearize` command: the model's local coefficients, gains and poles.
#include <math.h>
#include <string.h>

#include "daemon/core/model/dynamics.h"
#include "daemon/core/online/learning.h"
#include "daemon/core/online/sampling.h"
#include "daemon/core/query/point.h"
#include "daemon/core/query/queries.h"
#include "daemon/core/response/effect.h"

struct linearize_request {
    const msgpack_object *at;
};

const struct field linearize_query_fields[] = {
    {"at", FIELD_VALUE, FIELD_AT(struct linearize_request, at), .initial_text = "the present",
     .help = "A steady operating point, as a map from channel to value. Other inputs stay as they "
             "are, and other outputs come to rest"},
    {0},
};

// The model's parts, each linearised at the same point.
struct linearization {
    struct composite model;
    struct dynamics *parts;
    double point[CHANNEL_LIMIT];
    bool given[CHANNEL_LIMIT];
    bool out_of_range;
};

static bool come_to_rest(struct linearization *found, size_t part, const msgpack_object *at,
                         struct arena *arena, struct error *error)
{
    struct predictor *predictor = found->model.parts[part];
    size_t inputs = predictor->lags.inputs, first = inputs + predictor->first_output;
    double own[CHANNEL_LIMIT];
    dynamics_own_point(predictor, found->point, own);
    if (!dynamics_find_rest(predictor, own, found->given + first, arena))
        return error_at(error, at,
                        "the model does not come to rest there; give the outputs' values too");
    memcpy(found->point, own, inputs * sizeof *own);
    for (size_t o = 0; o < predictor->lags.outputs; o++)
        if (found->model.count == 1 || predictor->first_output + o == part)
            found->point[first + o] = own[inputs + o];
    return true;
}

static bool measure(struct linearization *found, struct session *session, const msgpack_object *at,
                    struct arena *arena, struct error *error)
{
    const double *next = session_future_rows(session, 1, arena, error);
    found->parts = arena_take(arena, found->model.count, sizeof *found->parts);
    if (!next || !found->parts)
        return next && error_no_memory(error);
    for (size_t p = 0; p < found->model.count; p++) {
        const struct candidate *selected = session->ensemble.selections[p].selected;
        double values[REGRESSOR_LIMIT + 1], predicted[CHANNEL_LIMIT];
        memcpy(values, selected->estimator->state.values,
               state_size(selected->predictor) * sizeof *values);
        state_coast(selected->predictor, values, next, session->history.stride, predicted);
        if ((at || isnan(predicted[0]) || !history_count(&session->history)) &&
            !come_to_rest(found, p, at, arena, error))
            return false;
        if (!dynamics_measure(&found->parts[p], selected->predictor, arena))
            return arena->failed ? error_no_memory(error)
                                 : error_at(error, at, "the model is not finite at that point");
        double steps[CHANNEL_LIMIT];
        for (size_t i = 0; i < session->spec.layout.inputs; i++)
            steps[i] = screen_width(&session->screen.channels[i]);
        dynamics_drop_drift(&found->parts[p], selected->predictor, steps,
                            (double)session->ensemble.selections[p].response_time);
    }
    return true;
}

// Of all parts together. A part that serves several outputs counts once.
static bool gather_poles(struct dynamics *all, const struct linearization *found,
                         struct arena *arena)
{
    size_t most = 0;
    for (size_t p = 0; p < found->model.count; p++)
        most += found->parts[p].pole_count;
    *all = (struct dynamics){.real = arena_doubles(arena, most),
                             .imaginary = arena_doubles(arena, most)};
    for (size_t p = 0; !arena->failed && p < found->model.count; p++) {
        const struct dynamics *part = &found->parts[p];
        for (size_t i = 0; !composite_repeats(&found->model, p) && i < part->pole_count;
             i++, all->pole_count++) {
            all->real[all->pole_count] = part->real[i];
            all->imaginary[all->pole_count] = part->imaginary[i];
        }
        all->radius = fmax(all->radius, part->radius);
    }
    return !arena->failed;
}

static void write_poles(const struct dynamics *dynamics, double period, struct writer *reply)
{
    writer_text(reply, "time_unit", period > 0 ? "s" : "samples");
    period = period > 0 ? period : 1;
    writer_flag(reply, "stable", dynamics->radius < 1);
    writer_list(reply, "poles");
    for (size_t written = 0; written < dynamics->pole_count; written++) {
        size_t slowest = 0;
        double magnitude = -1;
        for (size_t i = 0; i < dynamics->pole_count; i++)
            if (hypot(dynamics->real[i], dynamics->imaginary[i]) > magnitude) {
                magnitude = hypot(dynamics->real[i], dynamics->imaginary[i]);
                slowest = i;
            }
        double real = dynamics->real[slowest], imaginary = dynamics->imaginary[slowest];
        dynamics->real[slowest] = NAN;
        writer_map(reply, NULL);
        writer_number(reply, "real", real);
        writer_number(reply, "imaginary", imaginary);
        writer_number(reply, "magnitude", magnitude);
        writer_number(reply, "time_constant", magnitude < 1 ? -period / log(magnitude) : NAN);
        writer_number(reply, "frequency", fabs(atan2(imaginary, real)) / (2 * M_PI * period));
        writer_end(reply);
    }
    writer_end(reply);
}

// A pole too slow for the samples held to tell from 1 leaves the gain without meaning.
static bool integrates(const struct session *session, const struct dynamics *dynamics)
{
    double rows =
        fmax(SHORTEST_INTEGRATOR, fmin((double)session->ensemble.schedule.age, SEARCH_ROWS));
    for (size_t i = 0; i < dynamics->pole_count; i++)
        if (hypot(dynamics->real[i] - 1, dynamics->imaginary[i]) < 1 / rows)
            return true;
    return false;
}

static void write_output(const struct session *session, const struct linearization *found,
                         size_t output, struct writer *reply)
{
    const struct predictor *predictor = composite_part(&found->model, output);
    const struct dynamics *dynamics = &found->parts[found->model.count > 1 ? output : 0];
    const struct channel_names *channels = &session->spec.channels;
    size_t own = output - predictor->first_output, inputs = channels->inputs;
    const double *coefficients = dynamics->coefficients + own * predictor->model.regressors;
    bool integrator = integrates(session, dynamics);
    writer_map(reply, channels->names[inputs + output]);
    writer_map(reply, "coefficients");
    for (size_t c = 0; c < inputs + channels->outputs; c++) {
        struct lag_range range = {0};
        if (c < inputs || predictor_has_output(predictor, c - inputs))
            range = predictor->lags.of[c < inputs ? c : c - predictor->first_output];
        writer_map(reply, channels->names[c]);
        writer_list(reply, "lags");
        for (int i = 0; i < range.count; i++)
            writer_integer(reply, NULL, range.first + i);
        writer_end(reply);
        writer_numbers(reply, "values", coefficients, range.count);
        writer_end(reply);
        coefficients += range.count;
    }
    writer_end(reply);
    writer_flag(reply, "integrates", integrator);
    writer_map(reply, "gain");
    for (size_t i = 0; i < inputs; i++)
        writer_number(reply, channels->names[i],
                      integrator ? NAN : dynamics->gains[own * inputs + i]);
    writer_end(reply);
    writer_end(reply);
}

static bool find(struct linearization *found, struct session *session, const msgpack_object *at,
                 struct arena *arena, struct error *error)
{
    const struct channel_names *channels = &session->spec.channels;
    size_t count = channels->inputs + channels->outputs;
    *found = (struct linearization){0};
    for (size_t c = 0; c < count; c++)
        found->point[c] = session->screen.channels[c].last;
    if (!session_need_whole_model(session, &found->model, error) ||
        (at && !point_read(at, "at", channels, found->point, found->given, error)) ||
        !measure(found, session, at, arena, error))
        return false;
    for (size_t c = 0; c < count; c++)
        found->out_of_range |=
            screen_is_outside(&session->screen.channels[c], found->point[c], SCREEN_MARGIN);
    return true;
}

bool linearize_find_point(struct session *session, const msgpack_object *at,
                          double point[CHANNEL_LIMIT], bool *out_of_range, struct error *error)
{
    struct arena arena = {0};
    struct linearization found;
    bool done = find(&found, session, at, &arena, error);
    memcpy(point, found.point, sizeof found.point);
    *out_of_range = found.out_of_range;
    arena_free(&arena);
    return done;
}

static bool linearize(struct session *session, const msgpack_object *at, struct arena *arena,
                      struct writer *reply, struct error *error)
{
    const struct channel_names *channels = &session->spec.channels;
    struct linearization found;
    struct dynamics poles;
    if (!find(&found, session, at, arena, error))
        return false;
    if (!gather_poles(&poles, &found, arena))
        return error_no_memory(error);
    writer_map(reply, "point");
    for (size_t c = 0; c < channels->inputs + channels->outputs; c++)
        writer_number(reply, channels->names[c], found.point[c]);
    writer_end(reply);
    writer_flag(reply, "out_of_range", found.out_of_range);
    write_poles(&poles, session_result_period(session), reply);
    writer_map(reply, "outputs");
    for (size_t o = 0; o < channels->outputs; o++)
        write_output(session, &found, o, reply);
    writer_end(reply);
    return true;
}

bool linearize_query(struct session *session, const msgpack_object *parameters,
                     struct session_sink *sink, struct writer *reply, struct error *error)
{
    (void)sink;
    struct linearize_request request = {0};
    struct arena arena = {0};
    bool done = schema_read(linearize_query_fields, parameters, &request, "", error) &&
                linearize(session, request.at, &arena, reply, error);
    arena_free(&arena);
    return done;
}
