#include "daemon/core/query/status.h"

#include <math.h>
#include <sys/param.h>

#include "daemon/core/online/alarms.h"
#include "daemon/core/online/sampling.h"
#include "daemon/core/online/supervise.h"
#include "proto/base/fit_figure.h"

enum { AHEAD_STARTS = 200, BASELINE_REGRESSORS = 128 };

// One step ahead and several, for the model and for the linear baseline. Each is by output.
struct comparison {
    struct figures *linear, *ahead, *linear_ahead;
};

static void write_counts(const struct session *session, struct writer *writer)
{
    const struct session_counts *own = &session->counts;
    const struct reorder_counts *stamps = &session->reorder.counts;
    const struct {
        const char *name;
        uint64_t count;
    } counts[] = {
        {"learnt", own->learnt},
        {"missing", own->missing},
        {"spikes", session->screen.spikes},
        {"idle", own->idle},
        {"out_of_range", own->out_of_range},
        {"gaps", own->gaps},
        {"lost", own->lost},
        {"duplicates", stamps->duplicates},
        {"reordered", stamps->reordered},
        {"late", stamps->late + session->reorder.has_stray},
        {"wraps", stamps->wraps},
        {"restarts", stamps->restarts},
        {"uneven", stamps->uneven},
        {"recoveries", own->recoveries},
        {"plant_changes", own->plant_changes},
        {"alarms", own->alarms},
    };
    writer_map(writer, "counts");
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        writer_integer(writer, counts[i].name, (int64_t)counts[i].count);
    writer_end(writer);
}

// Leaves the channel's map open.
static void start_channel(const struct session *session, size_t channel, struct writer *writer)
{
    writer_map(writer, session->spec.channels.names[channel]);
    writer_text(writer, "unit", session->spec.units[channel]);
    writer_number(writer, "low", session->screen.channels[channel].learnt_low);
    writer_number(writer, "high", session->screen.channels[channel].learnt_high);
    const struct channel_screen *screened = &session->screen.channels[channel];
    writer_integer(writer, "absent", screen_is_away(screened) ? (int64_t)screened->absent : 0);
}

// With a key, as a map of their own.
static void write_fit(const char *key, double rmse, double spread, struct writer *writer)
{
    if (key)
        writer_map(writer, key);
    writer_number(writer, "rmse", rmse);
    writer_number(writer, "fit", fit_figure(rmse, spread));
    if (key)
        writer_end(writer);
}

static void write_tests(const struct session *session, const struct correlations *found,
                        struct writer *writer)
{
    writer_list(writer, "tests");
    for (const struct correlation_test *curve = found->curves; curve < found->curves + found->count;
         curve++) {
        writer_map(writer, NULL);
        writer_text(writer, "test", test_names[curve->test]);
        if (test_has_input(curve->test))
            writer_text(writer, "input", session->spec.channels.names[curve->input]);
        else
            writer_nil(writer, "input");
        writer_list(writer, "lags");
        for (size_t i = 0; i < curve->count; i++)
            writer_integer(writer, NULL, curve->first_lag + (long)i);
        writer_end(writer);
        writer_numbers(writer, "values", curve->values, curve->count);
        writer_number(writer, "band", found->band);
        writer_number(writer, "limit", curve->limit);
        writer_flag(writer, "applicable", curve->applicable);
        writer_flag(writer, "passed", !curve->applicable || curve->worst_share <= 1);
        writer_end(writer);
    }
    writer_end(writer);
}

static void write_reference(const struct session *session, size_t output, struct writer *writer)
{
    const struct output_monitor *monitored = &session->monitor.watched[output];
    double known = monitored->count > 0 ? 1 : NAN;
    writer_map(writer, "reference");
    writer_integer(writer, "since", (int64_t)monitored->since);
    writer_number(writer, "rmse", known * sqrt(monitored->error));
    writer_number(writer, "bias", known * monitored->bias);
    writer_number(writer, "drift", known * sqrt(monitored->error / monitored->learning_error));
    writer_end(writer);
}

static void write_figures(const struct session *session, size_t output,
                          const struct figures *figures, struct writer *writer)
{
    writer_integer(writer, "window", (int64_t)figures->count);
    write_fit(NULL, figures->rmse, figures->spread, writer);
    writer_number(writer, "error_index", figures->rmse / figures->rms);
    writer_number(writer, "sigma", sqrt(session->outputs[output].variance));
    writer_text(writer, "verdict", verdict_names[session->listed_verdicts[output]]);
    write_fit("last_value", figures->last_value_rmse, figures->spread, writer);
    if (session->monitor.watched[output].reference)
        write_reference(session, output, writer);
}

static bool compare(struct comparison *found, const struct evidence *evidence, size_t horizon,
                    struct arena *arena)
{
    size_t outputs = evidence->channels->outputs;
    struct figures *all = arena_take(arena, 3 * outputs, sizeof *all);
    if (!all)
        return false;
    *found = (struct comparison){all, all + outputs, all + 2 * outputs};
    for (size_t i = 0; i < 3 * outputs; i++)
        all[i] = (struct figures){0, NAN, NAN, NAN, NAN};
    const struct ensemble *ensemble = evidence->ensemble;
    const struct record *window = &evidence->window;
    struct figures own[CHANNEL_LIMIT];
    for (size_t o = 0; o < outputs; o++) {
        const struct candidate *selected = ensemble->selections[o].selected;
        if (selected && (o == 0 || selected != ensemble->selections[o - 1].selected) &&
            !figures_ahead(own, selected->predictor, window, horizon, AHEAD_STARTS, arena))
            return false;
        if (selected)
            found->ahead[o] = own[o - selected->predictor->first_output];
    }
    // The lags that cover outputs with delays far apart are no fair baseline.
    if (!ensemble_is_ready(ensemble) || (lags_regressors(evidence->lags) > BASELINE_REGRESSORS &&
                                         lag_limits_leave_choice(&ensemble->policy.limits)))
        return true;
    struct predictor *linear =
        figures_linear_model(window, *evidence->lags, ensemble->policy.kernel);
    bool done = linear && figures_ahead(found->linear, linear, window, 1, SIZE_MAX, arena) &&
                figures_ahead(found->linear_ahead, linear, window, horizon, AHEAD_STARTS, arena);
    predictor_free(linear);
    return done;
}

static void write_comparison(const struct comparison *found, size_t output, size_t horizon,
                             struct writer *writer)
{
    const struct figures *ahead = &found->ahead[output];
    write_fit("linear", found->linear[output].rmse, found->linear[output].spread, writer);
    writer_map(writer, "ahead");
    writer_integer(writer, "steps", (int64_t)horizon);
    write_fit(NULL, ahead->rmse, ahead->spread, writer);
    write_fit("last_value", ahead->last_value_rmse, ahead->spread, writer);
    write_fit("linear", found->linear_ahead[output].rmse, ahead->spread, writer);
    writer_end(writer);
}

// Before there is a selected model, `auto` counts as an mlp.
static void write_family(const struct session *session, const struct candidate *selected,
                         struct writer *writer)
{
    struct model_shape shape =
        selected ? selected->predictor->model.shape : session->spec.settings.model.shape;
    shape.any_family = false;
    model_fields[0].write(&shape, "family", writer);
}

static void write_selected(const struct session *session, size_t output, struct writer *writer)
{
    const struct ensemble *ensemble = &session->ensemble;
    const struct selection *selection = &ensemble->selections[output];
    size_t others = 0;
    if (!selection->selected) {
        writer_nil(writer, "model");
        return;
    }
    writer_map(writer, "model");
    write_family(session, selection->selected, writer);
    writer_integer(writer, "parameters", (int64_t)selection->selected->predictor->model.parameters);
    writer_flag(writer, "observer", selection->selected->predictor->observer.order > 0);
    writer_number(writer, "one_step_share", ensemble_selected_share(ensemble, output, 1));
    writer_number(
        writer, "forecast_share",
        ensemble_selected_share(ensemble, output, (double)MAX(2, selection->response_time)));
    for (size_t i = 0; i < ensemble->count; i++)
        others += ensemble->candidates[i] != selection->selected && ensemble->shares[i] > 0;
    writer_integer(writer, "others", (int64_t)others);
    writer_end(writer);
}

static void write_forecasts(const struct session *session, const struct judgement *judgement,
                            size_t output, struct writer *writer)
{
    const struct selection *selection = &session->ensemble.selections[output];
    const struct forecast_figures *forecasts = &judgement->forecasts;
    write_selected(session, output, writer);
    writer_number(writer, "response_time",
                  selection->response_time ? (double)selection->response_time : NAN);
    writer_number(writer, "fault", judgement->fault);
    writer_map(writer, "forecasts");
    writer_integer(writer, "steps", (int64_t)forecasts->steps);
    write_fit(NULL, forecasts->rmse, forecasts->spread, writer);
    write_fit("model", forecasts->selected_rmse, forecasts->spread, writer);
    write_fit("last_value", forecasts->last_value_rmse, forecasts->spread, writer);
    writer_end(writer);
    writer_list(writer, "feedback");
    for (size_t i = 0; selection->findings && i < session->spec.layout.inputs; i++)
        if (selection->findings[i].feedback)
            writer_text(writer, NULL, session->spec.channels.names[i]);
    writer_end(writer);
}

// `comparison` is NULL in a brief status.
static void write_judged(struct session *session, const struct evidence *evidence,
                         const struct comparison *comparison, size_t output, struct writer *writer)
{
    struct arena arena = {0};
    struct judgement judgement;
    if (verdict_judge(&judgement, evidence, output, &arena)) {
        session->listed_verdicts[output] = judgement.verdict;
        write_figures(session, output, &judgement.figures, writer);
    }
    if (!arena.failed && comparison) {
        writer_list(writer, "advice");
        for (size_t i = 0; i < judgement.advice_count; i++)
            writer_text(writer, NULL, judgement.advice[i]);
        writer_end(writer);
        write_forecasts(session, &judgement, output, writer);
        write_comparison(comparison, output, session->spec.settings.validation.horizon, writer);
        write_tests(session, &judgement.correlations, writer);
    }
    writer->failed |= arena.failed;
    arena_free(&arena);
}

static void write_outputs(struct session *session, bool full, struct writer *writer)
{
    struct sensor_health health;
    struct evidence evidence = session_evidence(session, &health);
    struct arena arena = {0};
    struct comparison comparison;
    evidence.for_plots = full;
    // A list repeats a verdict until an eighth of its window has been replaced.
    bool stale = !session->listed_row ||
                 session->history.total + 1 - session->listed_row > evidence.window.count / 8;
    if (full || stale)
        session->listed_row = session->history.total + 1;
    writer->failed |=
        full && !compare(&comparison, &evidence, session->spec.settings.validation.horizon, &arena);
    writer_map(writer, "outputs");
    for (size_t o = 0; o < session->spec.layout.outputs && !writer->failed; o++) {
        start_channel(session, session->spec.layout.inputs + o, writer);
        if (full || stale) {
            write_judged(session, &evidence, full ? &comparison : NULL, o, writer);
        } else {
            struct figures figures = figures_measure(&evidence.window, evidence.lags, o);
            write_figures(session, o, &figures, writer);
        }
        writer_end(writer);
    }
    writer_end(writer);
    arena_free(&arena);
}

// The worst of the outputs'.
static enum verdict overall_verdict(const struct session *session)
{
    enum verdict overall = VERDICT_ADEQUATE;
    for (size_t o = 0; o < session->spec.layout.outputs && overall != VERDICT_INADEQUATE; o++)
        if (session->listed_verdicts[o] != VERDICT_ADEQUATE)
            overall = session->listed_verdicts[o];
    return overall;
}

void status_query(struct session *session, bool full, struct writer *writer)
{
    double period = session_result_period(session);
    writer_integer(writer, "samples", (int64_t)session->samples);
    writer_integer(writer, "seq", (int64_t)session->seq);
    writer_text(writer, "state", result_state_names[session->state]);
    writer_integer(writer, "parameters", (int64_t)session->parameters);
    writer_number(writer, "period", period > 0 ? period : NAN);
    write_family(session, session->ensemble.selections[0].selected, writer);
    writer_text(writer, "kernel", session->kernel->name);
    lags_write(&session->lags, &session->spec.channels, "lags", writer);
    write_counts(session, writer);
    session_write_alarms(session, writer);
    writer_map(writer, "inputs");
    for (size_t i = 0; i < session->spec.layout.inputs; i++) {
        start_channel(session, i, writer);
        writer_end(writer);
    }
    writer_end(writer);
    write_outputs(session, full, writer);
    writer_text(writer, "verdict", verdict_names[overall_verdict(session)]);
    if (full)
        spec_write(&session->spec, "settings", writer);
}
