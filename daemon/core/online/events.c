#include "daemon/core/online/events.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *name;
    double quiet_samples; // after one of this kind
} kinds[EVENT_KIND_COUNT] = {
    [EVENT_READY] = {"ready"},
    [EVENT_VERDICT] = {"verdict"},
    [EVENT_PLANT_CHANGED] = {"plant_changed"},
    [EVENT_DRIFT] = {"drift"},
    [EVENT_DIVERGED] = {"diverged"},
    [EVENT_RECOVERED] = {"recovered"},
    [EVENT_LAGS] = {"lags"},
    [EVENT_IDLE] = {"idle", 1000},
    [EVENT_EXCITED] = {"excited", 1000},
    [EVENT_GAP] = {"gap", 100},
    [EVENT_RESTART] = {"restart"},
    [EVENT_UNEVEN] = {"uneven", 100000},
    [EVENT_COMMAND] = {"command"},
    [EVENT_SPIKE] = {"spike", 10000},
    [EVENT_ALARM] = {"alarm"},
    [EVENT_ALARM_ENDED] = {"alarm_ended"},
};

void session_send(struct session *session, enum event_kind kind, struct session_event event)
{
    if (!session->sink || !session->sink->event)
        return;
    struct error sentence; // for its cut that keeps UTF-8 whole
    error_record(&sentence, ERROR_NONE, NULL, "%s", event.text);
    event.seq = session->seq;
    event.kind = kinds[kind].name;
    event.text = sentence.text;
    session->sink->event(session->sink->context, &event);
}

void session_emit(struct session *session, enum event_kind kind, int output, const char *format,
                  ...)
{
    if ((double)session->seq < session->quiet_until[kind])
        return;
    session->quiet_until[kind] = (double)session->seq + kinds[kind].quiet_samples;
    char text[2 * ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *const *outputs = session->spec.channels.names + session->spec.layout.inputs;
    session_send(
        session, kind,
        (struct session_event){.output = output < 0 ? NULL : outputs[output], .text = text});
}

void session_archive_events(struct session *session, const struct archive *archive)
{
    struct archive nested = archive_enter(archive, "quiet_until");
    for (size_t kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (kinds[kind].quiet_samples > 0 && archive_has(&nested, kinds[kind].name, true))
            archive_number(&nested, kinds[kind].name, &session->quiet_until[kind]);
    archive_leave(&nested);
}
