// What passes between a session and its owner: settings and limits in, results and events out.
#pragma once

#include <stdint.h>

#include "proto/value/schema.h"

// The table of a session's settings.
extern const struct field session_settings[];

struct session_limits {
    size_t parameters;
    size_t bytes;
};

// An alarm, for programs. docs/guide/monitoring.md says what each fault's size is.
struct session_alarm {
    const char *fault; // NULL if the event is not of an alarm
    const char *channel;
    uint64_t since;
    double size;
};

// Adds its members to the open map.
void session_alarm_write(const struct session_alarm *alarm, struct writer *writer);

struct session_event {
    uint64_t seq;       // the first result that it applies to
    const char *kind;   // a stable name in static storage, such as "verdict" or "plant_changed"
    const char *output; // the output concerned, or NULL
    const char *text;   // a sentence for people, valid during the call
    struct session_alarm alarm;
};

// Where a call leaves its results and events.
struct session_sink {
    // Room for as many result rows as there are samples in the call, plus `most_held`.
    double *results;
    size_t count; // rows so far; each result adds one
    void (*event)(void *context, const struct session_event *event); // may be NULL
    void *context;
};
