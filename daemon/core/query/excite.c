// The `excite` command: the next test signal. It only writes one, and never drives a rig.
#include <sys/param.h>

#include "daemon/core/online/sampling.h"
#include "daemon/core/query/point.h"
#include "daemon/core/query/queries.h"
#include "daemon/core/response/test_signal.h"
#include "daemon/core/structure/linear_start.h"

enum { VALUE_LIMIT = 1000000, USUAL_SAMPLES = 4000, RESPONSES = 60, FEWEST_ROWS = 64 };

static const double GUESS_LATITUDE = 3;

static const char *const kind_names[] = {"steps", "prbs", "multisine", NULL};

struct excite_request {
    enum test_signal_kind signal;
    const msgpack_object *low, *high, *rate;
    size_t samples, seed;
    double response_time;
};

#define AT(member) FIELD_AT(struct excite_request, member)

const struct field excite_query_fields[] = {
    {"signal", FIELD_CHOICE, AT(signal), .choices = kind_names,
     .help = "steps of seven levels, a two-level prbs, or a multisine"},
    {"low", FIELD_VALUE, AT(low), .initial_text = "each input's range learnt",
     .help = "A map from each channel to move to its lowest level. An output stands for its set "
             "point"},
    {"high", FIELD_VALUE, AT(high), .initial_text = "the same", .help = "The highest levels"},
    {"rate", FIELD_VALUE, AT(rate), .initial_text = "no limit",
     .help = "A map from channel to its largest change in a second, or in a sample if the period "
             "is unknown"},
    {"samples", FIELD_INTEGER, AT(samples), .min = 16, .max = VALUE_LIMIT,
     .initial_text = "60 response times, and at least 4,000", .help = "The signal's length"},
    {"response_time", FIELD_NUMBER, AT(response_time), .max = 1e12, .initial_text = "the model's",
     .help = "The plant's dead time and time constant together, in seconds or samples likewise"},
    {"seed", FIELD_INTEGER, AT(seed), .max = 0x1p32, .initial = 1,
     .help = "Another gives another signal"},
    {0},
};

// By the session's channels.
struct design {
    const struct session *session;
    double period; // between the rig's samples, or 1 if unknown
    double low[CHANNEL_LIMIT], high[CHANNEL_LIMIT], rate[CHANNEL_LIMIT];
    bool moves[CHANNEL_LIMIT], limited[CHANNEL_LIMIT];
    struct test_plan plan;
    const char *timing;
};

static bool check_channel(const struct design *design, const struct excite_request *request,
                          size_t c, struct error *error)
{
    const char *name = design->session->spec.channels.names[c];
    if (design->limited[c] && !design->moves[c])
        return error_at(error, request->rate, "%s has a rate but no range to move in", name);
    if (!(design->rate[c] > 0))
        return error_at(error, request->rate, "the rate of %s must be above 0", name);
    if (!design->moves[c] || design->low[c] < design->high[c])
        return true;
    return error_set(error, ERROR_INVALID,
                     request->low || request->high
                         ? "the range of %s needs a low level and a higher one"
                         : "%s has not moved yet, so give the range that it may move in",
                     name);
}

// Unless told otherwise, it asks nothing of a rig that the rig has not done already.
static bool read_limits(struct design *design, const struct excite_request *request,
                        struct error *error)
{
    const struct channel_names *channels = &design->session->spec.channels;
    size_t count = channels->inputs + channels->outputs;
    for (size_t c = 0; c < count; c++) {
        design->low[c] = design->session->screen.channels[c].learnt_low;
        design->high[c] = design->session->screen.channels[c].learnt_high;
        design->rate[c] = INFINITY;
        design->moves[c] = c < channels->inputs && !request->low && !request->high;
    }
    if ((request->low &&
         !point_read(request->low, "low", channels, design->low, design->moves, error)) ||
        (request->high &&
         !point_read(request->high, "high", channels, design->high, design->moves, error)) ||
        (request->rate &&
         !point_read(request->rate, "rate", channels, design->rate, design->limited, error)))
        return false;
    for (size_t c = 0; c < count; c++) {
        if (!check_channel(design, request, c, error))
            return false;
        design->plan.channels += design->moves[c];
    }
    return design->plan.channels ||
           error_set(error, ERROR_INVALID, "there is no input to move; give a channel's range");
}

// In rows, for the slowest output; 0 if the samples have not shown it. The model of a flawed
// experiment may have any.
static double model_time(const struct session *session)
{
    const struct ensemble *ensemble = &session->ensemble;
    uint64_t time = 0;
    for (size_t o = 0; !session->warm_up && o < ensemble->outputs; o++) {
        const struct selection *selection = &ensemble->selections[o];
        bool sound = !selection->findings;
        for (size_t i = 0; selection->findings && i < ensemble->inputs; i++)
            sound |= !selection->findings[i].flaw;
        time = MAX(time, sound && selection->selected ? selection->response_time : 0);
    }
    return (double)time;
}

// The rows that the slowest output has taken to move by its own spread, or 0.
static double sample_time(const struct session *session, struct arena *arena)
{
    struct record rows = history_latest(&session->history, SEARCH_ROWS);
    size_t time = 0;
    for (size_t o = 0; rows.count >= FEWEST_ROWS && o < session->spec.layout.outputs; o++) {
        struct series series;
        if (series_take(&series, &rows, session->spec.layout.inputs, o, session->kernel, arena))
            time = MAX(time, linear_time_scale(&series));
    }
    return time > 1 ? (double)time : 0; // or else it was only noise
}

static bool choose_timing(struct design *design, const struct excite_request *request,
                          struct arena *arena, struct error *error)
{
    const struct session *session = design->session;
    struct test_plan *plan = &design->plan;
    double decimate = (double)session->spec.settings.decimate;
    double given = request->response_time / design->period, model = decimate * model_time(session);
    size_t most = VALUE_LIMIT / plan->channels;
    if (request->samples > most)
        return error_set(error, ERROR_LIMIT, "a signal for %zu channels has at most %zu samples",
                         plan->channels, most);
    design->timing = given > 0 ? "given" : model > 0 ? "model" : "guess";
    plan->latitude = given > 0 || model > 0 ? 1 : GUESS_LATITUDE;
    double time = given > 0 ? given : model > 0 ? model : decimate * sample_time(session, arena);
    double usual = fmax(USUAL_SAMPLES * decimate, RESPONSES * time);
    plan->samples = request->samples ? request->samples : (size_t)fmin((double)most, usual);
    plan->response_time = fmax(1, time > 0 ? time : (double)plan->samples / (2 * RESPONSES));
    return true;
}

static bool write_signal(const struct design *design, struct arena *arena, struct writer *reply)
{
    const struct session *session = design->session;
    const struct channel_names *channels = &session->spec.channels;
    const struct test_plan *plan = &design->plan;
    double *values = arena_doubles(arena, plan->samples);
    bool timed = session_result_period(session) > 0;
    writer_text(reply, "signal", kind_names[plan->kind]);
    writer_integer(reply, "samples", (int64_t)plan->samples);
    writer_text(reply, "time_unit", timed ? "s" : "samples");
    writer_number(reply, "period", timed ? design->period : NAN);
    writer_number(reply, "response_time", plan->response_time * design->period);
    writer_text(reply, "timing", design->timing);
    writer_map(reply, "channels");
    for (size_t c = 0, number = 0; values && c < channels->inputs + channels->outputs; c++) {
        if (!design->moves[c])
            continue;
        struct test_limits limits = {design->low[c], design->high[c],
                                     design->rate[c] * design->period,
                                     session->screen.channels[c].last};
        test_signal_write(plan, number++, &limits, values, 1);
        writer_map(reply, channels->names[c]);
        writer_number(reply, "low", limits.low);
        writer_number(reply, "high", limits.high);
        writer_flag(reply, "set_point", c >= channels->inputs);
        writer_numbers(reply, "values", values, plan->samples);
        writer_end(reply);
    }
    writer_end(reply);
    return !arena->failed;
}

bool excite_query(struct session *session, const msgpack_object *parameters,
                  struct session_sink *sink, struct writer *reply, struct error *error)
{
    (void)sink;
    struct excite_request request = {0};
    struct arena arena = {0};
    double period = session_result_period(session) / (double)session->spec.settings.decimate;
    schema_defaults(excite_query_fields, &request);
    if (!schema_read(excite_query_fields, parameters, &request, "", error))
        return false;
    struct design design = {session, period > 0 ? period : 1,
                            .plan = {request.signal, .seed = request.seed}};
    bool done = read_limits(&design, &request, error) &&
                choose_timing(&design, &request, &arena, error) &&
                (write_signal(&design, &arena, reply) || error_no_memory(error));
    arena_free(&arena);
    return done;
}
