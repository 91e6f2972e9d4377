// Watching a plant for faults that its learner would absorb.
//
// Each output has a reference: a frozen copy of a proven model. Charts on its errors raise a
// suspicion, a diagnosis names the fault, and the alarm lasts until the samples reject it. Each
// channel's readings are watched too, for the user's limits and for a sensor that stops.
#pragma once

#include "daemon/core/intake/screen.h"
#include "daemon/core/monitor/alarm.h"
#include "daemon/core/monitor/diagnosis.h"
#include "daemon/core/monitor/settings.h"

enum monitor_mode {
    MONITOR_OFF,
    MONITOR_AUTOMATIC, // the references follow what is learnt of the healthy plant
    MONITOR_PINNED,    // the user took them
    MONITOR_MODES
};

struct channel_monitor {
    struct alarm limit, sensor;
    // Such an alarm was accepted, and its cause has not ended.
    bool limit_accepted, sensor_accepted;
    uint64_t inside;     // readings in a row within the limits
    uint64_t repeats;    // of `last`
    double last, motion; // the second is a fading peak of the steps before
};

// Rows are counted as in the history.
struct output_monitor {
    struct reference *reference; // or NULL
    uint64_t since;              // the seq at which it was taken
    struct predictor *successor; // the next one, or NULL
    uint64_t successor_row, healthy_from, next_renewal;
    uint64_t uncovered; // rows outside its ranges
    // Running means of its errors and their squares, and of the learning model's squares.
    double count, bias, error, learning_error;
    // From when a chart passes its limit, until the diagnosis is rejected.
    bool suspected;
    bool plain; // it is more than a faint sign of a changed gain
    uint64_t onset, first_excursion, last_excursion, last_diagnosis, next_check;
    uint64_t jump_row; // of an error far beyond any healthy one, until it is examined; or 0
    struct diagnosis diagnosis;
    struct alarm alarm;
};

struct monitor {
    size_t inputs, outputs;
    struct history *history;
    const struct screen *screen;
    const struct alarm_settings *settings;
    const struct alarm_limits *limits; // by channel
    const uint64_t *seq;
    // `earlier` is the alarm that this one replaces. Either may have no fault.
    void (*announce)(void *context, const struct alarm *alarm, const struct alarm *earlier);
    void *context;

    enum monitor_mode mode;
    struct channel_monitor *channels;
    struct output_monitor *watched;
};

// What the learning side knows of one output.
struct learnt_output {
    const struct predictor *model;
    uint64_t response_time;
    uint64_t first_row; // of the present plant
};

// monitor.c

// Takes the members above `mode` as set. Check the arena for failure.
void monitor_init(struct monitor *monitor, struct arena *arena);
void monitor_free(struct monitor *monitor);
// Ends every alarm and drops the references. Only rows from now on count as healthy.
void monitor_restart(struct monitor *monitor, enum monitor_mode mode);
// The same for the outputs that have an alarm, while the other references stay.
void monitor_accept(struct monitor *monitor);
// Leaves references that the user took.
void monitor_switch(struct monitor *monitor, bool automatic);
// Takes up changed settings.
void monitor_configure(struct monitor *monitor);
// Takes this model as the reference, at the user's word. False if memory runs out.
bool monitor_pin(struct monitor *monitor, size_t output, const struct learnt_output *learnt);
// After each verdict. A model that is `proven` may become the reference.
void monitor_review(struct monitor *monitor, size_t output, const struct learnt_output *learnt,
                    bool proven);
// After rows that nobody predicted.
void monitor_interrupt(struct monitor *monitor);
// Whether every output has a reference.
bool monitor_is_complete(const struct monitor *monitor);
// Those that are open, one at a time. Start `place` at 0. NULL after the last.
const struct alarm *monitor_next_alarm(const struct monitor *monitor, size_t *place);
// Raises, revises or ends the alarm in `slot`.
void monitor_set_alarm(struct monitor *monitor, struct alarm *slot, struct alarm alarm);
// Drops any suspicion.
void monitor_clear_suspicion(struct monitor *monitor, size_t output);
void monitor_archive(struct monitor *monitor, const struct document_context *context,
                     const struct archive *archive);

// readings.c

// For a sample as it came, before the screen. An output that is stuck becomes missing in `row`.
void monitor_read(struct monitor *monitor, double *row);

// errors.c

// Once the newest row is complete. `memory` is the running means'.
void monitor_follow(struct monitor *monitor, size_t output, double memory);
// Rows until a diagnosis may run, or UINT64_MAX.
uint64_t monitor_rows_to_check(const struct monitor *monitor);
