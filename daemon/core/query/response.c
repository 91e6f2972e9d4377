// The `response` command: what each input does to each output, and how sure that is.
#include <string.h>
#include <sys/param.h>

#include "daemon/core/model/columns.h"
#include "daemon/core/online/learning.h"
#include "daemon/core/online/sampling.h"
#include "daemon/core/online/supervise.h"
#include "daemon/core/query/point.h"
#include "daemon/core/query/queries.h"
#include "daemon/core/response/curves.h"
#include "daemon/core/response/shares.h"
#include "daemon/core/response/wording.h"

enum { FEWEST_TO_OUTWEIGH = 256 }; // samples, against the model that a session was opened from

// An effect does not matter if a usual move of its input is this share of the output's, or less.
static const double NEGLIGIBLE = 0.1;

enum basis { BASIS_SAMPLES, BASIS_MODEL };

static const char *const basis_names[] = {"samples", "model", NULL};
static const char *const finding_names[] = {"undetermined", "settles", "integrates", "unstable",
                                            "no_effect"};

struct response_request {
    const msgpack_object *at;
    enum basis basis;
    bool curves;
};

const struct field response_query_fields[] = {
    {"at", FIELD_VALUE, FIELD_AT(struct response_request, at), .initial_text = "the mean",
     .help = "A steady operating point, as a map from channel to value. Other inputs are at their "
             "means, and other outputs come to rest"},
    {"basis", FIELD_CHOICE, FIELD_AT(struct response_request, basis), .choices = basis_names,
     .help = "samples fits the samples held; model reads the selected model, with no uncertainty"},
    {"curves", FIELD_FLAG, FIELD_AT(struct response_request, curves), .initial = true,
     .help = "false leaves out the step, frequency and steady curves"},
    {0},
};

struct response_report {
    const struct session *session;
    struct response_request request;
    struct record record;
    struct local_place place;
    double spreads[CHANNEL_LIMIT];
    double period, later; // as in curves
    // Of the output in hand.
    size_t output;
    struct estimate estimate, average; // the second is linear, and made only if needed
    struct local_model local, average_local;
    bool has_average;
    double shares[CHANNEL_LIMIT]; // by input, then what is unexplained
};

static void write_quantity(struct writer *reply, const char *key, struct quantity quantity,
                           double scale)
{
    char name[32];
    snprintf(name, sizeof name, "%s_sigma", key);
    writer_number(reply, key, scale * quantity.value);
    writer_number(reply, name, scale * quantity.sigma);
}

// Highest power first, and in the reply's unit of time.
static void write_polynomial(struct writer *reply, const char *key, const double *coefficients,
                             size_t degree, size_t order, double period)
{
    writer_list(reply, key);
    for (size_t k = degree + 1; k-- > 0;)
        writer_number(reply, NULL, coefficients[k] * pow(period, (double)k - (double)order));
    writer_end(reply);
}

static void write_figures(const struct effect *effect, double period, struct writer *reply)
{
    write_quantity(reply, "gain", effect->gain, 1);
    write_quantity(reply, "rate", effect->rate, pow(period, -(double)effect->integrators));
    write_quantity(reply, "dead_time", effect->dead_time, period);
    for (int sigmas = 0; sigmas < 2; sigmas++) {
        writer_list(reply, sigmas ? "time_constants_sigma" : "time_constants");
        for (const struct quantity *time = effect->time_constants;
             time < effect->time_constants + effect->lag_count; time++)
            writer_number(reply, NULL, period * (sigmas ? time->sigma : time->value));
        writer_end(reply);
    }
    writer_list(reply, "resonances");
    for (size_t i = 0; i < effect->resonance_count; i++) {
        writer_map(reply, NULL);
        write_quantity(reply, "frequency", effect->resonances[i].omega, 1 / (2 * M_PI * period));
        write_quantity(reply, "damping", effect->resonances[i].damping, 1);
        writer_end(reply);
    }
    writer_end(reply);
    writer_number(reply, "misfit", effect->process.changes ? effect->process.misfit : NAN);
    if (!effect->process.changes)
        return;
    const struct process_form *form = &effect->process.form;
    double numerator[PROCESS_ORDER_LIMIT + 1], denominator[PROCESS_ORDER_LIMIT + 1];
    process_form_polynomials(form, numerator, denominator);
    writer_map(reply, "transfer");
    write_polynomial(reply, "numerator", numerator, form->zeros, form->order, period);
    write_polynomial(reply, "denominator", denominator, form->order, form->order, period);
    writer_end(reply);
}

// A model that is read as it is has only the session's findings to go by, and the range learnt.
static struct input_findings findings_of(const struct response_report *report, size_t input)
{
    const struct selection *selection = &report->session->ensemble.selections[report->output];
    if (report->request.basis == BASIS_SAMPLES)
        return report->estimate.findings[input];
    if (report->place.low[input] == report->place.high[input])
        return (struct input_findings){INPUT_CONSTANT};
    return selection->findings && report->record.count ? selection->findings[input]
                                                       : (struct input_findings){INPUT_SOUND};
}

static void add_reason(struct wording *wording, const struct response_report *report, size_t input)
{
    const struct channel_names *channels = &report->session->spec.channels;
    const char *const *names = channels->names;
    struct input_findings found = findings_of(report, input);
    if (found.flaw == INPUT_CONSTANT)
        wording_add(wording, ": %s has not moved", names[input]);
    else if (found.flaw == INPUT_ONE_SINE)
        wording_add(wording, ": %s is one sine", names[input]);
    else if (found.flaw == INPUT_COLLINEAR)
        wording_add(wording, ": %s moves with %s", names[input],
                    names[MIN(found.partner, channels->inputs)]);
    else if (found.flaw == INPUT_FIXED_SET_POINT)
        wording_add(wording, ": %s is a controller's, with a fixed set point", names[input]);
    else if (!report->estimate.model)
        wording_add(wording, ": there are too few samples in which %s moves",
                    names[channels->inputs + report->output]);
}

// Of the average response, or NULL if there is none.
static const struct local_model *average_local(struct response_report *report, struct arena *arena)
{
    struct estimate *average = &report->average;
    struct estimate_request request = {&report->session->ensemble, report->output,
                                       report->estimate.record, .linear = true};
    if (!report->has_average &&
        !(estimate_from_samples(average, &request, arena) && average->model &&
          local_init(&report->average_local, average, &report->place, arena)))
        estimate_free(average);
    report->has_average = true;
    return average->model ? &report->average_local : NULL;
}

// Between the levels that an input has had, a network's slope is a guess, however sure it seems.
static bool has_been_near(const struct response_report *report, size_t input, double level)
{
    const struct record *record = &report->estimate.record;
    for (size_t t = 0; t < record->count; t++)
        if (fabs(record_row(record, t)[input] - level) < report->spreads[input] / 2)
            return true;
    return false;
}

// No model can tell a straight line between two levels from a curve.
static bool has_two_levels(const struct response_report *report, size_t input)
{
    struct extent extent = record_extent(&report->estimate.record, input);
    return report->request.basis == BASIS_SAMPLES &&
           !has_been_near(report, input, (extent.low + extent.high) / 2);
}

// Samples can show a curved plant's average response and not that at one point, as when an input
// has only two levels. A network may also run away at a point where the plant never rested.
// Returns the model that the effect is of.
static const struct local_model *measure_effect(struct response_report *report, size_t input,
                                                struct effect *effect, struct arena *output_arena,
                                                struct arena *arena)
{
    const struct predictor *model = report->estimate.model;
    size_t channel = report->session->spec.layout.inputs + report->output;
    double negligible = NEGLIGIBLE * report->spreads[channel] / report->spreads[input];
    *effect = effect_unknown();
    if (!model || findings_of(report, input).flaw)
        return &report->local;
    bool curved =
        report->request.basis == BASIS_SAMPLES && model->model.shape.family != FAMILY_LINEAR;
    if (!curved || has_been_near(report, input, report->local.point[input]))
        effect_measure(effect, &report->local, input, report->estimate.record.count, negligible,
                       arena);
    if (!curved || (effect->finding != FINDING_UNDETERMINED && effect->finding != FINDING_UNSTABLE))
        return &report->local;
    const struct local_model *linear = average_local(report, output_arena);
    struct effect average = effect_unknown();
    if (linear)
        effect_measure(&average, linear, input, report->estimate.record.count, negligible, arena);
    if (average.finding == effect->finding)
        return &report->local;
    // An average can hide an effect that the curve has, or run away where the curve does not.
    bool misleads =
        average.finding == FINDING_UNSTABLE ||
        (average.finding == FINDING_NO_EFFECT && report->shares[input] > NEGLIGIBLE * NEGLIGIBLE);
    *effect = misleads ? effect_unknown() : average;
    return linear ? linear : &report->local;
}

static bool write_input(struct response_report *report, size_t input, struct arena *output_arena,
                        struct writer *reply)
{
    const struct spec *spec = &report->session->spec;
    size_t channel = spec->layout.inputs + report->output;
    struct arena arena = {0};
    struct effect effect;
    const struct local_model *local = measure_effect(report, input, &effect, output_arena, &arena);
    bool two_levels = has_two_levels(report, input);
    bool is_average =
        (two_levels || local != &report->local) && effect.finding != FINDING_UNDETERMINED;
    double dead_time = effect.dead_time.value + report->later;
    effect.dead_time.value = dead_time < 0 ? 0 : dead_time;
    struct wording wording = {spec_unit(spec, input), spec_unit(spec, channel),
                              session_result_period(report->session)};
    wording_add(&wording, "%s", is_average ? "on average over the range, " : "");
    wording_add_effect(&wording, &effect);
    add_reason(&wording, report, input);
    writer_map(reply, spec->channels.names[input]);
    writer_text(reply, "unit", spec_unit(spec, input));
    writer_text(reply, "finding", finding_names[effect.finding]);
    writer_flag(reply, "average", is_average);
    writer_text(reply, "summary", wording.text);
    bool confounded = effect.finding == FINDING_UNDETERMINED && !effect.length;
    writer_number(reply, "share", confounded ? NAN : report->shares[input]);
    write_figures(&effect, report->period, reply);
    if (report->request.curves && !arena.failed)
        curves_write(&(struct curves){local, &report->local, &effect, input,
                                      report->place.low[input], report->place.high[input],
                                      report->period, report->later, two_levels},
                     &arena, reply);
    writer_end(reply);
    bool done = !arena.failed && !output_arena->failed;
    arena_free(&arena);
    return done;
}

static bool measure_output(struct response_report *report, size_t output, struct arena *arena,
                           struct error *error)
{
    const struct ensemble *ensemble = &report->session->ensemble;
    struct estimate *estimate = &report->estimate;
    report->output = output;
    report->has_average = false;
    bool of_model = report->request.basis == BASIS_MODEL;
    struct estimate_request request = {ensemble, output, report->record,
                                       .may_have_changed = report->session->counts.plant_changes ||
                                                           !ensemble_searches(ensemble)};
    *estimate = (struct estimate){output};
    if (ensemble->selections[output].selected &&
        !(of_model ? estimate_from_selected(estimate, ensemble, output)
                   : estimate_from_samples(estimate, &request, arena)))
        return error_no_memory(error);
    if (!estimate->record.rows)
        estimate->record = report->record;
    for (size_t i = 0; i <= ensemble->inputs; i++)
        report->shares[i] = NAN;
    if (!estimate->model)
        return true;
    if (!local_init(&report->local, estimate, &report->place, arena))
        return arena->failed
                   ? error_no_memory(error)
                   : error_at(error, report->request.at, "the model is not finite at that point");
    struct record record = estimate->record;
    if (!record.count)
        record = shares_make_record(&report->local, &report->place, record.stride, arena);
    return shares_measure(report->shares, &report->local, &record, arena) || error_no_memory(error);
}

static void write_point(const struct response_report *report, struct writer *reply)
{
    const struct session *session = report->session;
    const struct predictor *model = report->estimate.model;
    size_t inputs = session->spec.layout.inputs, output = report->output;
    bool outside = false;
    writer_map(reply, "point");
    for (size_t i = 0; i <= inputs; i++) {
        size_t channel = i < inputs ? i : i + output;
        double value = model ? report->local.point[i < inputs ? i : channel - model->first_output]
                             : report->place.values[channel];
        writer_number(reply, session->spec.channels.names[channel], value);
        outside |= screen_is_outside(&session->screen.channels[channel], value, SCREEN_MARGIN);
    }
    writer_end(reply);
    writer_flag(reply, "out_of_range", outside);
    writer_flag(reply, "linear", !model || model->model.shape.family == FAMILY_LINEAR);
}

static bool write_output(struct response_report *report, size_t output, struct arena *arena,
                         struct writer *reply)
{
    const struct spec *spec = &report->session->spec;
    size_t inputs = spec->layout.inputs;
    struct sensor_health health;
    struct evidence evidence = session_evidence(report->session, &health);
    struct judgement judgement;
    bool done = verdict_judge(&judgement, &evidence, output, arena);
    writer_map(reply, spec->channels.names[inputs + output]);
    writer_text(reply, "unit", spec_unit(spec, inputs + output));
    writer_text(reply, "verdict", verdict_names[done ? judgement.verdict : VERDICT_UNDECIDED]);
    writer_text(reply, "basis", basis_names[report->request.basis]);
    writer_integer(reply, "samples", (int64_t)report->estimate.record.count);
    write_point(report, reply);
    writer_number(reply, "unexplained", report->record.count ? report->shares[inputs] : NAN);
    writer_map(reply, "inputs");
    for (size_t i = 0; done && i < inputs; i++)
        done = write_input(report, i, arena, reply);
    writer_end(reply);
    writer_end(reply);
    return done;
}

// With no samples, a channel is left to start where the model was scaled for.
static void prepare(struct response_report *report)
{
    const struct session *session = report->session;
    double period = session_result_period(session);
    report->period = period > 0 ? period : 1;
    // A sampled model takes each input to be held for a row, which a filtered one is not.
    report->later = 0.5 - 0.5 / (double)spec_decimation(&session->spec);
    report->record = ensemble_plant_rows(&session->ensemble, SEARCH_ROWS);
    if (session->spec.origin_fitted && report->record.count < FEWEST_TO_OUTWEIGH)
        report->record.count = 0;
    if (!report->record.count || !policy_studies_outputs(&session->ensemble.policy))
        report->request.basis = BASIS_MODEL;
    for (size_t c = 0; c < session->spec.layout.inputs + session->spec.layout.outputs; c++) {
        const struct channel_screen *screen = &session->screen.channels[c];
        struct level level = record_level(&report->record, c);
        struct extent extent = record_extent(&report->record, c);
        bool learnt = screen->learnt_low <= screen->learnt_high;
        report->place.values[c] = extent.low <= extent.high ? level.mean : NAN;
        report->place.low[c] = learnt ? screen->learnt_low : NAN;
        report->place.high[c] = learnt ? screen->learnt_high : NAN;
        report->spreads[c] =
            report->record.count ? level.spread : report->place.high[c] - report->place.low[c];
    }
}

static bool answer(struct response_report *report, struct writer *reply, struct error *error)
{
    const struct session *session = report->session;
    if (!session->spec.layout.inputs)
        return error_set(error, ERROR_INVALID,
                         "a time series has no inputs to respond to; linearize gives its poles");
    if (!session_need_model(session, error))
        return false;
    prepare(report);
    if (report->request.at && !point_read(report->request.at, "at", &session->spec.channels,
                                          report->place.values, report->place.given, error))
        return false;
    writer_text(reply, "time_unit", session_result_period(session) > 0 ? "s" : "samples");
    writer_map(reply, "outputs");
    bool done = true;
    for (size_t o = 0; done && o < session->spec.layout.outputs; o++) {
        struct arena arena = {0};
        done = measure_output(report, o, &arena, error) &&
               (write_output(report, o, &arena, reply) || error_no_memory(error));
        estimate_free(&report->estimate);
        estimate_free(&report->average);
        arena_free(&arena);
    }
    writer_end(reply);
    return done;
}

bool response_query(struct session *session, const msgpack_object *parameters,
                    struct session_sink *sink, struct writer *reply, struct error *error)
{
    (void)sink;
    struct response_report report = {session};
    schema_defaults(response_query_fields, &report.request);
    return schema_read(response_query_fields, parameters, &report.request, "", error) &&
           answer(&report, reply, error);
}
