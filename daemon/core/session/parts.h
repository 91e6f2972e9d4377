// The inside of a session, shared by the files that implement session.h.
#pragma once

#include "daemon/core/intake/decimator.h"
#include "daemon/core/intake/excitation.h"
#include "daemon/core/intake/order.h"
#include "daemon/core/monitor/monitor.h"
#include "daemon/core/session/session.h"
#include "daemon/core/session/spec.h"
#include "daemon/core/validate/verdict.h"
#include "daemon/core/validate/watch.h"

enum event_kind {
    EVENT_READY,
    EVENT_VERDICT,
    EVENT_PLANT_CHANGED,
    EVENT_DRIFT,
    EVENT_DIVERGED,
    EVENT_RECOVERED,
    EVENT_LAGS,
    EVENT_IDLE,
    EVENT_EXCITED,
    EVENT_GAP,
    EVENT_RESTART,
    EVENT_UNEVEN,
    EVENT_COMMAND,
    EVENT_SPIKE,
    EVENT_ALARM,
    EVENT_ALARM_ENDED,
    EVENT_KIND_COUNT
};

struct output_state {
    struct watch watch;
    double variance;        // of the latest prediction, or NaN
    enum verdict announced; // in the latest event
    enum verdict proposed;  // at the latest check
    // Running means of squared errors, to notice divergence.
    double own_error, last_value_error;
};

struct session_counts {
    uint64_t learnt, missing, idle, out_of_range, gaps, lost, recoveries, plant_changes, alarms;
};

struct session {
    struct arena arena;
    struct spec spec;
    const struct kernel *kernel;
    struct session_limits limits;
    struct session_sink *sink; // during a call

    struct order order;
    struct decimator decimator;
    struct history history;
    struct screen screen;
    struct excitation excitation;
    struct ensemble ensemble;
    struct monitor monitor;
    struct output_state *outputs;
    double *scaled_widths; // by channel: its range's, when the models last allowed for it

    uint64_t seq, samples;
    uint64_t warm_up;    // samples still to learn before the state is "learning"
    uint64_t next_check; // the row of history at which the verdict is checked
    uint64_t rest_rows;  // at the end of the history, in which nothing has moved
    uint64_t uneven_checked, uneven_counted;
    double quiet_until[EVENT_KIND_COUNT]; // by seq
    struct session_counts counts;
    enum result_state state;
    bool recovering, after_gap;
    bool plant_changed; // on this row

    // Not state: what follows from the ensemble at this revision.
    uint64_t revision;
    struct lags lags; // the model's, or those that the first starts with
    size_t span;      // the furthest lag of any candidate
    size_t parameters, bytes;
    // Nor are the verdicts in the last brief status, and the row that they were for.
    enum verdict *listed_verdicts;
    uint64_t listed_row;
};

static inline struct document_context session_document_context(const struct session *session)
{
    return (struct document_context){&session->spec.channels, session->limits.parameters,
                                     session->kernel};
}

// session.c
// Forgets all that was learnt. False, with nothing changed, if memory runs out.
bool session_start_afresh(struct session *session);
// The same for the model alone.
bool session_restart_model(struct session *session);
// Takes up a change in the ensemble. True if the model's lags have changed.
bool session_follow_ensemble(struct session *session);
// Whether a model of this size fits the session's memory limit.
bool session_check_bytes(const struct session *session, const struct lags *lags,
                         const struct model_shape *shape, struct error *error);
bool session_need_model(const struct session *session, struct error *error);
// The same for a model of every output, which is borrowed.
bool session_need_whole_model(const struct session *session, struct composite *model,
                              struct error *error);
// Between results, or 0 if unknown.
double session_result_period(const struct session *session);

// intake.c
void session_intake_init(struct session *session);
// `lost` samples are missing here; INFINITY starts a separate run.
void session_note_gap(struct session *session, double lost);

// step.c
void session_step(struct session *session, double stamp, const double *values);
// For a sample that never came. It has no result.
void session_step_lost(struct session *session);

// supervise.c
// After each row: recovery, renewal, the state, and the periodic verdict.
void session_supervise(struct session *session, bool moving);
void session_update_state(struct session *session);

struct sensor_health {
    bool dead[CHANNEL_LIMIT], stuck[CHANNEL_LIMIT];
};

// The evidence points into `health`.
struct evidence session_evidence(const struct session *session, struct sensor_health *health);

// alarms.c
void session_monitor_init(struct session *session);
// Tells the learner, and subscribers unless a reference is there to say more.
void session_note_change(struct session *session, size_t output);
struct learnt_output session_learnt_output(const struct session *session, size_t output);
// Once the newest row is complete.
void session_follow_references(struct session *session);
// Adds `monitoring` and `alarms` to the open map.
void session_write_alarms(const struct session *session, struct writer *writer);

// format_1.c
// Loads what differs from the present format.
void session_load_format_1(struct session *session, const struct archive *archive);

// events.c
void session_archive_events(struct session *session, const struct archive *archive);
// Sends one as it is.
void session_send(struct session *session, enum event_kind kind, struct session_event event);
// `output` is a place among the outputs, or negative. Kinds that could flood are sent once in a
// while.
void session_emit(struct session *session, enum event_kind kind, int output, const char *format,
                  ...) __attribute__((format(printf, 4, 5)));
