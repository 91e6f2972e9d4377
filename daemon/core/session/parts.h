// The inside of a session, shared by the files that implement session.h.
#pragma once

#include "daemon/core/intake/decimator.h"
#include "daemon/core/intake/order.h"
#include "daemon/core/session/ahead.h"
#include "daemon/core/session/excitation.h"
#include "daemon/core/session/relearn.h"
#include "daemon/core/session/revision.h"
#include "daemon/core/session/session.h"
#include "daemon/core/validate/verdict.h"
#include "daemon/core/validate/watch.h"

// A snapshot holds one number for each, so a new kind changes its format.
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
    EVENT_KIND_COUNT
};

// Holds only doubles, so that it is stored as an array.
struct output_state {
    double variance;  // of the latest prediction, or NaN
    double announced; // the verdict in the latest event
    double proposed;  // the verdict at the latest check
    // Running means of squared errors, to notice divergence.
    double own_error, last_value_error;
    // Since the reference was taken.
    double reference_count, reference_bias, reference_error, learning_error;
    double drifting;
};

struct session_counts {
    uint64_t learnt, missing, idle, out_of_range, gaps, lost, recoveries, plant_changes;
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
    struct estimator *estimator; // the model in use; NULL at first and while recovering
    struct ahead ahead;
    struct relearn relearn;
    struct revision revision;
    struct predictor *reference; // or NULL
    struct watch *watches;
    struct output_state *outputs;

    uint64_t seq, samples;
    uint64_t warm_up;    // samples still to learn before the state is "learning"
    uint64_t next_check; // the row of history at which the verdict is checked
    uint64_t reference_seq;
    uint64_t uneven_checked, uneven_counted;
    double quiet_until[EVENT_KIND_COUNT]; // by seq
    struct session_counts counts;
    enum result_state state;
    bool frozen, recovering, after_gap;
    bool fitted; // the model in use came from outside, so its lags and shape are kept

    // Not state: what the model in use takes.
    size_t parameters, bytes;
    double step_ns;
    // Nor are the verdicts in the last brief status, and the row that they were for.
    enum verdict *listed_verdicts;
    uint64_t listed_row;
};

// The lags in use, or those that the next model starts with.
static inline const struct lags *session_lags(const struct session *session)
{
    return session->estimator ? &session->estimator->predictor->lags : &session->spec.lags;
}

static inline const struct model_shape *session_shape(const struct session *session)
{
    return session->estimator ? &session->estimator->predictor->model.shape
                              : &session->spec.settings.model.shape;
}

// session.c
// Forgets all that was learnt. False, with nothing changed, if memory runs out.
bool session_start_afresh(struct session *session);
// The same for the model alone.
bool session_restart_model(struct session *session);
// Makes an estimator the one in use, or frees it and returns false if memory runs out.
bool session_install(struct session *session, struct estimator *estimator);
// Whether a model of this size fits the session's memory limit.
bool session_check_bytes(const struct session *session, const struct lags *lags,
                         const struct model_shape *shape, struct error *error);
bool session_need_model(const struct session *session, struct error *error);
// Between results, or 0 if unknown.
double session_result_period(const struct session *session);

// intake.c
void session_intake_init(struct session *session);
// `lost` samples are missing here; INFINITY starts a separate run.
void session_note_gap(struct session *session, double lost);

// step.c
void session_step(struct session *session, double stamp, const double *values);

// supervise.c
// After each row: recovery, relearning, the state, and the periodic verdict.
void session_supervise(struct session *session);
void session_update_state(struct session *session);
struct evidence session_evidence(const struct session *session);

// reference.c
void session_follow_reference(struct session *session, const double *row);

// events.c
// `output` is a place among the outputs, or negative. Kinds that could flood are sent once in a
// while.
void session_emit(struct session *session, enum event_kind kind, int output, const char *format,
                  ...) __attribute__((format(printf, 4, 5)));

// forecast.c and linearize.c
extern const struct field forecast_fields[], linearize_fields[];
// Copies the latest rows into the arena, with `future` more that hold the latest inputs. Returns
// the first of those, or NULL on failure.
double *session_copy_lags(const struct session *session, size_t future, struct arena *arena,
                          struct error *error);
// Fills the regressors of the model in use for such a row.
bool session_gather_present(struct session *session, const double *row, struct error *error);
bool session_forecast(struct session *session, const msgpack_object *parameters,
                      struct session_sink *sink, struct writer *reply, struct error *error);
bool session_linearize(struct session *session, const msgpack_object *parameters,
                       struct session_sink *sink, struct writer *reply, struct error *error);
