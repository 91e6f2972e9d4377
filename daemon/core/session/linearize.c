// The `linearize` verb: the model's local coefficients, gains and poles.
#include <math.h>

#include "daemon/core/model/dynamics.h"
#include "daemon/core/session/parts.h"

struct request {
    const msgpack_object *at;
};

const struct field linearize_fields[] = {
    {"at", FIELD_VALUE, FIELD_AT(struct request, at), .initial_text = "the present",
     .help = "A steady operating point, as a map from channel to value. Other inputs stay as they "
             "are, and other outputs come to rest"},
    {0},
};

static bool move_to(struct session *session, const msgpack_object *at, double *point,
                    struct arena *arena, struct error *error)
{
    static const struct field number = {.type = FIELD_NUMBER, .min = -1e60, .max = 1e60};
    const struct channel_names *channels = &session->spec.channels;
    bool given[CHANNEL_LIMIT] = {0};
    if (at->type != MSGPACK_OBJECT_MAP)
        return error_at(error, at, "at must be a map from channel to value, as in {rack: 4.5}");
    for (size_t i = 0, channel = 0; i < at->via.map.size; i++) {
        if (!channel_find(&at->via.map.ptr[i].key, channels->names,
                          channels->inputs + channels->outputs, "at", &channel, error) ||
            !schema_read_value(&number, &at->via.map.ptr[i].val, &point[channel], "a value in at",
                               error))
            return false;
        given[channel] = true;
    }
    return dynamics_find_rest(session->estimator->predictor, point, given + channels->inputs,
                              arena) ||
           error_at(error, at,
                    "the model does not come to rest there; give the outputs' values too");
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

static void write_output(const struct session *session, const struct dynamics *dynamics,
                         size_t output, struct writer *reply)
{
    const struct predictor *predictor = session->estimator->predictor;
    const struct channel_names *channels = &session->spec.channels;
    const double *coefficients = dynamics->coefficients + output * predictor->model.regressors;
    writer_map(reply, channels->names[channels->inputs + output]);
    writer_map(reply, "coefficients");
    for (size_t c = 0; c < channels->inputs + channels->outputs; c++) {
        struct lag_range range = predictor->lags.of[c];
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
    writer_map(reply, "gain");
    for (size_t i = 0; i < channels->inputs; i++)
        writer_number(reply, channels->names[i], dynamics->gains[output * channels->inputs + i]);
    writer_end(reply);
    writer_end(reply);
}

static bool linearize(struct session *session, const msgpack_object *at, struct arena *arena,
                      struct writer *reply, struct error *error)
{
    const struct channel_names *channels = &session->spec.channels;
    size_t count = channels->inputs + channels->outputs;
    double point[CHANNEL_LIMIT];
    for (size_t c = 0; c < count; c++)
        point[c] = session->screen.channels[c].last;
    const double *next = session_copy_lags(session, 1, arena, error);
    if (!next || !(at ? move_to(session, at, point, arena, error)
                      : session_gather_present(session, next, error)))
        return false;
    struct dynamics dynamics;
    if (!dynamics_measure(&dynamics, session->estimator->predictor, arena))
        return arena->failed ? error_no_memory(error)
                             : error_at(error, at, "the model is not finite at that point");
    bool outside = false;
    writer_map(reply, "point");
    for (size_t c = 0; c < count; c++) {
        writer_number(reply, channels->names[c], point[c]);
        outside |= screen_is_outside(&session->screen.channels[c], point[c], SCREEN_MARGIN);
    }
    writer_end(reply);
    writer_flag(reply, "out_of_range", outside);
    write_poles(&dynamics, session_result_period(session), reply);
    writer_map(reply, "outputs");
    for (size_t o = 0; o < channels->outputs; o++)
        write_output(session, &dynamics, o, reply);
    writer_end(reply);
    return true;
}

bool session_linearize(struct session *session, const msgpack_object *parameters,
                       struct session_sink *sink, struct writer *reply, struct error *error)
{
    (void)sink;
    struct request request = {0};
    struct arena arena = {0};
    bool done = schema_read(linearize_fields, parameters, &request, "", error) &&
                linearize(session, request.at, &arena, reply, error);
    arena_free(&arena);
    return done;
}
