#include "daemon/core/online/sampling.h"

#include <math.h>
#include <sys/param.h>

#include "daemon/core/online/events.h"
#include "daemon/core/online/step.h"

// A gap this much longer than the model's lags is not bridged by the tests' lags either. The
// models carry on through one that is shorter than this.
enum { GAP_MARGIN = 24, UNEVEN_INTERVAL = 100, MOST_UNEVEN = 10 };

static void decimate(struct session *session, double stamp, const double *values)
{
    values = decimator_take(&session->decimator, values);
    if (values)
        session_step(session, stamp, values);
}

void session_note_gap(struct session *session, double lost)
{
    size_t factor = session->spec.settings.decimate;
    session->after_gap = true;
    if (isfinite(lost)) {
        session->counts.gaps++;
        session->counts.lost =
            MIN(session->counts.lost + (uint64_t)fmin(lost, 1e15), (uint64_t)1e18);
        session_emit(session, EVENT_GAP, -1, "%.0f samples are missing (%llu gaps so far)", lost,
                     (unsigned long long)session->counts.gaps);
    }
    if (lost < (double)factor) {
        for (size_t i = 0; i < (size_t)lost; i++)
            decimate(session, NAN, NULL);
        return;
    }
    if (factor > 1) {
        decimator_restart(&session->decimator);
        lost = INFINITY;
    }
    if (lost <= GAP_MARGIN) {
        for (size_t i = 0; i < (size_t)lost; i++)
            session_step_lost(session);
        return;
    }
    history_add_gap(&session->history, (size_t)fmin(lost, (double)(session->span + GAP_MARGIN)));
    ensemble_restart_states(&session->ensemble);
    monitor_interrupt(&session->monitor);
    screen_interrupt(&session->screen);
}

static void report_uneven(struct session *session)
{
    if (session->samples - session->uneven_checked < UNEVEN_INTERVAL)
        return;
    uint64_t uneven = session->reorder.counts.uneven - session->uneven_counted;
    if (uneven > MOST_UNEVEN)
        session_emit(
            session, EVENT_UNEVEN, -1,
            "sampling is uneven: %llu of the last %d intervals were over 20%% off, and the "
            "model takes them all to be equal",
            (unsigned long long)uneven, UNEVEN_INTERVAL);
    session->uneven_checked = session->samples;
    session->uneven_counted = session->reorder.counts.uneven;
}

static void accept_values(struct session *session, double stamp, const double *values)
{
    session->samples++;
    if (session->spec.settings.decimate > 1)
        decimate(session, stamp, values);
    else
        session_step(session, stamp, values);
}

static void accept_in_order(void *context, const double *sample, double lost)
{
    struct session *session = context;
    if (isinf(lost))
        session_emit(session, EVENT_RESTART, -1, "the rig restarted: %s went back to %.15g",
                     session->spec.fields[0], sample[0]);
    if (lost > 0)
        session_note_gap(session, lost);
    accept_values(session, sample[0], sample + 1);
    report_uneven(session);
}

void session_sampling_init(struct session *session)
{
    const struct settings *settings = &session->spec.settings;
    const struct row_layout *layout = &session->spec.layout;
    session->reorder = (struct reorder){.width = layout_sample_width(layout),
                                        .window = settings->reorder,
                                        .is_counter = *settings->counter != '\0',
                                        .outlet = accept_in_order,
                                        .context = session,
                                        .modulus = settings->wrap};
    if (layout->stamped)
        reorder_init(&session->reorder, &session->arena);
    if (settings->decimate > 1)
        decimator_init(&session->decimator, layout->inputs + layout->outputs, settings->decimate,
                       session->kernel, &session->arena);
}

void session_take_samples(struct session *session, const double *samples, size_t count)
{
    for (; count > 0; count--, samples += session->reorder.width) {
        if (session->spec.layout.stamped)
            reorder_take(&session->reorder, samples);
        else
            accept_values(session, NAN, samples);
    }
}

double session_sample_period(const struct session *session)
{
    const struct settings *settings = &session->spec.settings;
    const struct fitted_record *record = session->spec.origin.record;
    double period =
        settings->period > 0 || !*settings->time ? settings->period : session->reorder.step;
    return period > 0 || !record ? period : record->period / (double)settings->decimate;
}

double session_result_period(const struct session *session)
{
    return session_sample_period(session) * (double)session->spec.settings.decimate;
}
