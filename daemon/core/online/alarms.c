#include "daemon/core/online/alarms.h"

#include <stdio.h>

#include "daemon/core/online/events.h"

enum { SAME_CHANGE_ROWS = 500 };

static void emit_change(struct session *session, size_t output, const char *text)
{
    session->counts.plant_changes++;
    session_emit(session, EVENT_PLANT_CHANGED, (int)output, "%s", text);
}

void session_note_change(struct session *session, size_t output)
{
    const struct output_monitor *monitored = &session->monitor.watched[output];
    session->plant_changed = !session->ensemble.frozen;
    // With an alarm open, the reference can no longer tell of a second change.
    if (!monitored->reference ||
        (monitored->alarm.fault && monitored->alarm.raised + SAME_CHANGE_ROWS < session->seq))
        emit_change(session, output,
                    "the errors have risen well above their usual level: the plant or its noise "
                    "has changed");
}

static struct session_event event_of(const struct session *session, const struct alarm *alarm,
                                     const char *text)
{
    const char *const *names = session->spec.channels.names;
    return (struct session_event){
        .output = alarm->witness < session->spec.layout.inputs ? NULL : names[alarm->witness],
        .text = text,
        .alarm = {fault_names[alarm->fault], names[alarm->channel], alarm->since, alarm->size}};
}

// An alarm from a reference is also what `plant_changed` and `drift` stand for.
static void announce(void *context, const struct alarm *alarm, const struct alarm *earlier)
{
    struct session *session = context;
    const struct alarm *told = alarm->fault ? alarm : earlier;
    char text[ALARM_TEXT_SIZE], ended[ALARM_TEXT_SIZE + sizeof "alarm ended: "];
    alarm_describe(told, &session->spec.channels, session->spec.units, text);
    snprintf(ended, sizeof ended, "alarm ended: %s", text);
    session->counts.alarms += !earlier->fault;
    session_send(session, alarm->fault ? EVENT_ALARM : EVENT_ALARM_ENDED,
                 event_of(session, told, alarm->fault ? text : ended));
    size_t output = told->witness - session->spec.layout.inputs;
    if (output >= session->spec.layout.outputs ||
        alarm != &session->monitor.watched[output].alarm || (alarm->fault && earlier->fault))
        return;
    if (alarm->fault) {
        emit_change(session, output, "the plant or its sensor has changed, as the alarm says");
        session->plant_changed |= !session->ensemble.frozen;
    }
    if (session->monitor.mode == MONITOR_PINNED)
        session_emit(session, EVENT_DRIFT, (int)output, "the plant %s the reference",
                     alarm->fault ? "has drifted from" : "is back near");
}

void session_monitor_init(struct session *session)
{
    const struct spec *spec = &session->spec;
    session->monitor = (struct monitor){spec->layout.inputs,
                                        spec->layout.outputs,
                                        &session->history,
                                        &session->screen,
                                        &spec->settings.alarms,
                                        spec->alarm_limits,
                                        &session->seq,
                                        announce,
                                        session};
    monitor_init(&session->monitor, &session->arena);
}

struct learnt_output session_learnt_output(const struct session *session, size_t output)
{
    const struct selection *selection = &session->ensemble.selections[output];
    return (struct learnt_output){selection->selected ? selection->selected->predictor : NULL,
                                  selection->response_time, session->ensemble.schedule.first_row};
}

void session_follow_references(struct session *session)
{
    for (size_t o = 0; o < session->spec.layout.outputs; o++)
        if (session->monitor.watched[o].reference)
            monitor_follow(&session->monitor, o,
                           (double)session->spec.settings.validation.window / 2);
}

void session_write_alarms(const struct session *session, struct writer *writer)
{
    const struct alarm *alarm;
    writer_flag(writer, "monitoring", monitor_is_complete(&session->monitor));
    writer_list(writer, "alarms");
    for (size_t place = 0; (alarm = monitor_next_alarm(&session->monitor, &place));) {
        char text[ALARM_TEXT_SIZE];
        alarm_describe(alarm, &session->spec.channels, session->spec.units, text);
        struct session_event event = event_of(session, alarm, text);
        writer_map(writer, NULL);
        session_alarm_write(&event.alarm, writer);
        if (event.output)
            writer_text(writer, "output", event.output);
        else
            writer_nil(writer, "output");
        writer_integer(writer, "raised", (int64_t)alarm->raised);
        writer_text(writer, "text", text);
        writer_end(writer);
    }
    writer_end(writer);
}

void session_alarm_write(const struct session_alarm *alarm, struct writer *writer)
{
    writer_text(writer, "fault", alarm->fault);
    writer_text(writer, "channel", alarm->channel);
    writer_integer(writer, "since", (int64_t)alarm->since);
    writer_number(writer, "size", alarm->size);
}
