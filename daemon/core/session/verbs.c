// The table of verbs, and those that change a session.
#include <math.h>

#include "daemon/core/model/document.h"
#include "daemon/core/model/equation.h"
#include "daemon/core/session/parts.h"

enum reset_scope { RESET_COVARIANCE, RESET_ALL };

// Each verb uses at most one.
struct parameters {
    enum reset_scope what;
    const msgpack_object *value;
    bool keep;
    size_t lost;
};

#define AT(member) FIELD_AT(struct parameters, member)

static const char *const scope_names[] = {"covariance", "all", NULL};

static const struct field no_fields[] = {{0}};
static const struct field reset_fields[] = {
    {"what", FIELD_CHOICE, AT(what), .choices = scope_names,
     .help =
         "covariance keeps the weights and lets them move freely again; all forgets everything"},
    {0}};
static const struct field set_fields[] = {
    {"settings", FIELD_VALUE, AT(value), .required = true, .help = "a map of live settings"}, {0}};
static const struct field reference_fields[] = {
    {"keep", FIELD_FLAG, AT(keep), .initial = true, .help = "false drops the reference"}, {0}};
static const struct field gap_fields[] = {
    {"lost", FIELD_INTEGER, AT(lost), .max = 1e15,
     .help = "How many samples are missing; 0 starts a separate run"},
    {0}};
static const struct field adopt_fields[] = {
    {"model", FIELD_VALUE, AT(value), .required = true, .help = "a model document"}, {0}};

static bool freeze(struct session *session, const struct parameters *given, struct error *error)
{
    (void)given;
    if (!session_need_model(session, error))
        return false;
    session->frozen = true;
    session_emit(session, EVENT_COMMAND, -1, "frozen: the model now only watches");
    return true;
}

static bool resume(struct session *session, const struct parameters *given, struct error *error)
{
    (void)given;
    (void)error;
    session->frozen = false;
    session_emit(session, EVENT_COMMAND, -1, "resumed: the model learns again");
    return true;
}

static bool reset(struct session *session, const struct parameters *given, struct error *error)
{
    if (given->what == RESET_ALL && !session_start_afresh(session))
        return error_no_memory(error);
    if (given->what == RESET_COVARIANCE && session->estimator)
        estimator_reset(session->estimator, 1);
    session_emit(session, EVENT_COMMAND, -1, "reset: %s", scope_names[given->what]);
    return true;
}

static bool set(struct session *session, const struct parameters *given, struct error *error)
{
    struct settings changed = session->spec.settings;
    if (!settings_change(&changed, given->value, error))
        return false;
    session->spec.settings = changed;
    const msgpack_object *learner = value_get(given->value, "learner");
    if (value_get(learner, "rate"))
        session->relearn.rate_share = 1;
    struct estimator *estimators[] = {session->estimator, session->relearn.challenger};
    for (size_t i = 0; i < 2; i++) {
        if (estimators[i])
            estimator_configure(estimators[i], session->relearn.rate_share);
        if (estimators[i] && value_get(learner, "forgetting"))
            estimator_restart_forgetting(estimators[i]);
    }
    session_emit(session, EVENT_COMMAND, -1, "settings changed");
    return true;
}

static bool reference(struct session *session, const struct parameters *given, struct error *error)
{
    if (given->keep && !session_need_model(session, error))
        return false;
    struct predictor *copy = given->keep ? predictor_copy(session->estimator->predictor) : NULL;
    if (given->keep && !copy)
        return error_no_memory(error);
    predictor_free(session->reference);
    session->reference = copy;
    session->reference_seq = session->seq;
    for (size_t o = 0; o < session->spec.layout.outputs; o++)
        session->outputs[o].reference_count = session->outputs[o].drifting = 0;
    session_emit(session, EVENT_COMMAND, -1, "reference %s", copy ? "taken" : "dropped");
    return true;
}

static bool flush(struct session *session, const struct parameters *given, struct error *error)
{
    (void)given;
    (void)error;
    if (session->spec.layout.stamped)
        order_flush(&session->order);
    return true;
}

static bool gap(struct session *session, const struct parameters *given, struct error *error)
{
    (void)error;
    if (session->spec.layout.stamped && given->lost > 0)
        return true; // the stamps will show it
    if (session->spec.layout.stamped)
        order_restart(&session->order);
    if (given->lost == 0)
        session_emit(session, EVENT_COMMAND, -1, "a separate run begins");
    session_note_gap(session, given->lost > 0 ? (double)given->lost : INFINITY);
    return true;
}

static bool adopt(struct session *session, const struct parameters *given, struct error *error)
{
    struct predictor *predictor = document_read(given->value, &session->spec.channels,
                                                session->limits.parameters, session->kernel, error);
    if (!predictor ||
        !session_check_bytes(session, &predictor->lags, &predictor->model.shape, error)) {
        predictor_free(predictor);
        return false;
    }
    struct estimator *estimator = estimator_create(predictor, &session->spec.settings.learner);
    if (!estimator)
        return error_no_memory(error);
    struct record lesson = relearn_lesson(&session->history);
    estimator_configure(estimator, session->relearn.rate_share);
    estimator_settle(estimator, &lesson);
    if (!session_install(session, estimator))
        return error_no_memory(error);
    relearn_rest(&session->relearn);
    session->fitted = true;
    session->recovering = false;
    session->warm_up = 0;
    for (size_t o = 0; o < session->spec.layout.outputs; o++)
        session->watches[o] = watch_start();
    session_emit(session, EVENT_COMMAND, -1, "adopted a model of %zu parameters",
                 predictor->model.parameters);
    return true;
}

typedef bool change(struct session *session, const struct parameters *given, struct error *error);

static bool apply(change *verb, const struct field *fields, struct session *session,
                  const msgpack_object *map, struct session_sink *sink, struct writer *reply,
                  struct error *error)
{
    struct parameters given = {0};
    schema_defaults(fields, &given);
    session->sink = sink;
    bool done = schema_read(fields, map, &given, "", error) && verb(session, &given, error);
    if (done) {
        session_update_state(session);
        session->listed_row = 0;
        writer_integer(reply, "seq", (int64_t)session->seq);
    }
    session->sink = NULL;
    return done;
}

#define CHANGING_VERBS(X)                                                                          \
    X(freeze, no_fields, "Stops learning, so that the model is a fault monitor")                   \
    X(resume, no_fields, "Learns again")                                                           \
    X(reset, reset_fields, "Resets the covariance, or everything learnt")                          \
    X(set, set_fields, "Changes live settings")                                                    \
    X(reference, reference_fields, "Runs a frozen copy of the model beside the learning one")      \
    X(gap, gap_fields, "Marks lost samples, or the start of a separate run")                       \
    X(flush, no_fields, "Stops waiting for late samples")                                          \
    X(adopt, adopt_fields, "Replaces the model")

#define DEFINE_RUN(verb, fields, help)                                                             \
    static bool run_##verb(struct session *session, const msgpack_object *map,                     \
                           struct session_sink *sink, struct writer *reply, struct error *error)   \
    {                                                                                              \
        return apply(verb, fields, session, map, sink, reply, error);                              \
    }
#define TABLE_ROW(verb, fields, help) {#verb, help, fields, true, run_##verb},

CHANGING_VERBS(DEFINE_RUN)

static bool write_model(struct session *session, const msgpack_object *map,
                        struct session_sink *sink, struct writer *reply, struct error *error)
{
    (void)sink;
    if (!schema_read(no_fields, map, NULL, "", error) || !session_need_model(session, error))
        return false;
    document_write(session->estimator->predictor, &session->spec.channels, "model", reply);
    equation_write(session->estimator->predictor, &session->spec.channels, reply);
    return true;
}

const struct session_verb session_verbs[] = {
    {"forecast", "Predicts ahead for given inputs", forecast_fields, false, session_forecast},
    {"linearize", "Gives local coefficients, gains and poles", linearize_fields, false,
     session_linearize},
    {"model", "Gives the model as a document", no_fields, false, write_model},
    CHANGING_VERBS(TABLE_ROW){0},
};
