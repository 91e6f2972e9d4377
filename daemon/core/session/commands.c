// The table of commands, and those that change a session.
#include <math.h>
#include <string.h>

#include "daemon/core/model/document.h"
#include "daemon/core/online/alarms.h"
#include "daemon/core/online/events.h"
#include "daemon/core/online/learning.h"
#include "daemon/core/online/sampling.h"
#include "daemon/core/online/supervise.h"
#include "daemon/core/query/queries.h"
#include "daemon/core/session/session.h"

enum reset_scope { RESET_COVARIANCE, RESET_ALL };

// Each command uses at most one.
struct command_parameters {
    enum reset_scope what;
    const msgpack_object *value;
    bool keep, wait;
    size_t lost;
};

#define AT(member) FIELD_AT(struct command_parameters, member)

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
    {"wait", FIELD_FLAG, AT(wait), .initial = true,
     .help = "false answers before the gap is on disk, as a push does"},
    {0}};
static const struct field adopt_fields[] = {
    {"model", FIELD_VALUE, AT(value), .required = true, .help = "a model document"}, {0}};

static bool do_freeze(struct session *session, const struct command_parameters *given,
                      struct error *error)
{
    (void)given;
    if (!session_need_model(session, error))
        return false;
    // There is no better model to wait for.
    for (size_t o = 0; session->monitor.mode != MONITOR_OFF && o < session->spec.layout.outputs;
         o++) {
        struct learnt_output learnt = session_learnt_output(session, o);
        if (session->outputs[o].proposed == VERDICT_ADEQUATE && learnt.model &&
            !session->monitor.watched[o].reference && !monitor_pin(&session->monitor, o, &learnt))
            return error_no_memory(error);
    }
    session->ensemble.frozen = true;
    session_emit(session, EVENT_COMMAND, -1, "frozen: the model now only watches");
    return true;
}

static bool do_resume(struct session *session, const struct command_parameters *given,
                      struct error *error)
{
    (void)given;
    (void)error;
    session->ensemble.frozen = false;
    session_emit(session, EVENT_COMMAND, -1, "resumed: the model learns again");
    return true;
}

static bool do_reset(struct session *session, const struct command_parameters *given,
                     struct error *error)
{
    if (given->what == RESET_ALL && !session_start_afresh(session))
        return error_no_memory(error);
    if (given->what == RESET_COVARIANCE)
        ensemble_reset_covariances(&session->ensemble);
    session_emit(session, EVENT_COMMAND, -1, "reset: %s", scope_names[given->what]);
    return true;
}

static bool do_set(struct session *session, const struct command_parameters *given,
                   struct error *error)
{
    struct settings changed = session->spec.settings;
    struct alarm_limits limits[CHANNEL_LIMIT];
    size_t size = (session->spec.layout.inputs + session->spec.layout.outputs) * sizeof *limits;
    memcpy(limits, session->spec.alarm_limits, size);
    if (!settings_change(&changed, given->value, error) ||
        !alarm_limits_read(limits, changed.alarms.limits, &session->spec.channels, error))
        return false;
    changed.alarms.limits = NULL;
    session->spec.settings = changed;
    memcpy(session->spec.alarm_limits, limits, size);
    if (value_get(value_get(given->value, "alarms"), "automatic"))
        monitor_switch(&session->monitor, changed.alarms.automatic);
    monitor_configure(&session->monitor);
    const msgpack_object *learner = value_get(given->value, "learner");
    if (value_get(learner, "rate"))
        session->ensemble.rate_share = 1;
    if (learner)
        ensemble_configure(&session->ensemble, &changed.learner, value_get(learner, "forgetting"));
    session_emit(session, EVENT_COMMAND, -1, "settings changed");
    return true;
}

static bool do_reference(struct session *session, const struct command_parameters *given,
                         struct error *error)
{
    struct composite model;
    if (given->keep && !session_need_whole_model(session, &model, error))
        return false;
    monitor_restart(&session->monitor, given->keep ? MONITOR_PINNED : MONITOR_OFF);
    for (size_t o = 0; given->keep && o < session->spec.layout.outputs; o++) {
        struct learnt_output learnt = session_learnt_output(session, o);
        if (!monitor_pin(&session->monitor, o, &learnt))
            return error_no_memory(error);
    }
    session_emit(session, EVENT_COMMAND, -1, "reference %s", given->keep ? "taken" : "dropped");
    return true;
}

static bool do_accept(struct session *session, const struct command_parameters *given,
                      struct error *error)
{
    (void)given;
    (void)error;
    monitor_accept(&session->monitor);
    session_emit(session, EVENT_COMMAND, -1, "accepted: the plant is healthy as it now is");
    return true;
}

static bool do_flush(struct session *session, const struct command_parameters *given,
                     struct error *error)
{
    (void)given;
    (void)error;
    if (session->spec.layout.stamped)
        reorder_flush(&session->reorder);
    return true;
}

static bool do_gap(struct session *session, const struct command_parameters *given,
                   struct error *error)
{
    (void)error;
    if (session->spec.layout.stamped && given->lost > 0)
        return true; // the stamps will show it
    if (session->spec.layout.stamped)
        reorder_restart(&session->reorder);
    if (given->lost == 0)
        session_emit(session, EVENT_COMMAND, -1, "a separate run begins");
    session_note_gap(session, given->lost > 0 ? (double)given->lost : INFINITY);
    return true;
}

static bool do_adopt(struct session *session, const struct command_parameters *given,
                     struct error *error)
{
    struct composite model;
    struct document_context context = session_document_context(session);
    bool valid = document_read(&model, given->value, &context, error);
    for (size_t p = 0; valid && p < model.count; p++)
        valid = session_check_bytes(session, &model.parts[p]->lags, &model.parts[p]->model.shape,
                                    error);
    valid = valid && (ensemble_adopt(&session->ensemble, &model, true) || error_no_memory(error));
    size_t parameters = composite_parameters(&model);
    composite_free(&model);
    if (!valid)
        return false;
    session->recovering = false;
    session->warm_up = 0;
    for (size_t o = 0; o < session->spec.layout.outputs; o++) {
        session->outputs[o].residuals = residuals_start();
        session->outputs[o].own_error = 0;
    }
    session_emit(session, EVENT_COMMAND, -1, "adopted a model of %zu parameters", parameters);
    return true;
}

typedef bool change(struct session *session, const struct command_parameters *given,
                    struct error *error);

static bool apply(change *command, const struct field *fields, struct session *session,
                  const msgpack_object *map, struct session_sink *sink, struct writer *reply,
                  struct error *error)
{
    struct command_parameters given = {0};
    schema_defaults(fields, &given);
    session->sink = sink;
    bool done = schema_read(fields, map, &given, "", error) && command(session, &given, error);
    if (done) {
        session_follow_ensemble(session);
        session_update_state(session);
        session->listed_row = 0;
        writer_integer(reply, "seq", (int64_t)session->seq);
    }
    session->sink = NULL;
    return done;
}

#define CHANGING_COMMANDS(X)                                                                       \
    X(freeze, no_fields, "Stops learning, so that the model is a fault monitor")                   \
    X(resume, no_fields, "Learns again")                                                           \
    X(reset, reset_fields, "Resets the covariance, or everything learnt")                          \
    X(set, set_fields, "Changes live settings")                                                    \
    X(accept, no_fields, "Ends the alarms, and takes the plant as it now is")                      \
    X(reference, reference_fields,                                                                 \
      "Takes the present model as the healthy reference, or drops that")                           \
    X(gap, gap_fields, "Marks lost samples, or the start of a separate run")                       \
    X(flush, no_fields, "Stops waiting for late samples")                                          \
    X(adopt, adopt_fields, "Replaces the model")

#define DEFINE_RUN(command, fields, help)                                                          \
    static bool run_##command(struct session *session, const msgpack_object *map,                  \
                              struct session_sink *sink, struct writer *reply,                     \
                              struct error *error)                                                 \
    {                                                                                              \
        return apply(do_##command, fields, session, map, sink, reply, error);                      \
    }
#define TABLE_ROW(command, fields, help) {#command, help, fields, true, run_##command},
#define QUERY_ROW(command, rows, help)                                                             \
    {#command, help, command##_query_fields, false, command##_query, rows},

CHANGING_COMMANDS(DEFINE_RUN)

const struct session_command session_commands[] = {
    QUERIES(QUERY_ROW) CHANGING_COMMANDS(TABLE_ROW){0},
};
