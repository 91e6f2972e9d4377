// Alarms that one channel's readings show by themselves: a limit passed, and a sensor that stops.
#include <sys/param.h>

#include "daemon/core/monitor/monitor.h"

// So that noise about a limit raises one alarm.
enum { ROWS_BACK_INSIDE = 64 };
// A sensor that has repeated a reading for longer is too coarse for its noise to show it alive.
enum { LONGEST_DITHER = 32, FEWEST_REPEATS = 12 };

static void check_limits(struct monitor *monitor, size_t index, double value)
{
    struct channel_monitor *channel = &monitor->channels[index];
    const struct alarm_limits *limits = &monitor->limits[index];
    struct alarm *open = &channel->limit;
    if (value < limits->low || value > limits->high) {
        double limit = value > limits->high ? limits->high : limits->low;
        channel->inside = 0;
        if (!channel->limit_accepted && (!open->fault || open->usual != limit ||
                                         fabs(value - limit) > fabs(open->size - limit)))
            monitor_set_alarm(monitor, open,
                              (struct alarm){FAULT_LIMIT, index, index, *monitor->seq,
                                             .size = value, .usual = limit});
    } else if ((open->fault || channel->limit_accepted) && !isnan(value) &&
               ++channel->inside >= ROWS_BACK_INSIDE) {
        channel->limit_accepted = false;
        monitor_set_alarm(monitor, open, (struct alarm){0});
    }
}

// At an end of its range a healthy sensor can sit on a stop, as a speed does at zero. One with no
// noise comes to rest by ever smaller steps.
static bool is_stuck(const struct monitor *monitor, const struct reference *reference, size_t index)
{
    const struct channel_monitor *channel = &monitor->channels[index];
    const struct channel_screen *screened = &monitor->screen->channels[index];
    if (channel->repeats < FEWEST_REPEATS || !reference || !reference->is_noisy ||
        reference->longest_repeat > LONGEST_DITHER)
        return false;
    double factor = tail_factor(reference->charts.samples, monitor->settings->false_rate);
    return (double)channel->repeats >
               FEWEST_REPEATS + 2 * factor * (double)reference->longest_repeat &&
           channel->last > screened->low && channel->last < screened->high &&
           channel->motion > reference->noise / 10;
}

// Neither the learner nor a diagnosis should take a stuck sensor's readings for the plant's.
static void blank_repeats(struct monitor *monitor, size_t index)
{
    size_t repeats = MIN(monitor->channels[index].repeats, history_count(monitor->history));
    for (size_t back = 0; back < repeats; back++) {
        double *row = history_back(monitor->history, back);
        row[index] = row[index + monitor->outputs] = NAN;
    }
}

static void check_sensor(struct monitor *monitor, size_t index, double *value)
{
    struct channel_monitor *channel = &monitor->channels[index];
    const struct channel_screen *screened = &monitor->screen->channels[index];
    bool is_output = index >= monitor->inputs;
    const struct output_monitor *watched =
        &monitor->watched[is_output ? index - monitor->inputs : 0];
    if (!isnan(*value)) {
        channel->repeats = *value == channel->last ? channel->repeats + 1 : 0;
        double step = fabs(*value - channel->last), faded = channel->motion / 2;
        channel->motion = channel->repeats ? channel->motion : step > faded ? step : faded;
        channel->last = *value;
    }
    bool was_stuck = channel->sensor.fault == FAULT_STUCK_SENSOR;
    struct alarm alarm = {FAULT_NONE, index, index, .size = NAN, .usual = NAN};
    if (was_stuck ? channel->repeats > 0
                  : is_output && is_stuck(monitor, watched->reference, index)) {
        alarm.fault = FAULT_STUCK_SENSOR;
        alarm.since = *monitor->seq - MIN(*monitor->seq, channel->repeats);
        alarm.size = channel->last;
    } else if (watched->reference && screen_is_away(screened) && !(was_stuck && !isnan(*value))) {
        alarm.fault = FAULT_NO_SIGNAL;
        alarm.since = *monitor->seq - MIN(*monitor->seq, screened->absent);
    }
    if (channel->sensor_accepted) {
        channel->sensor_accepted = screen_is_away(screened) || channel->repeats >= FEWEST_REPEATS;
        return;
    }
    if (alarm.fault == FAULT_STUCK_SENSOR && !was_stuck)
        blank_repeats(monitor, index);
    *value = alarm.fault == FAULT_STUCK_SENSOR ? NAN : *value;
    if (alarm.fault || channel->sensor.fault)
        monitor_set_alarm(monitor, &channel->sensor, alarm);
}

void monitor_read(struct monitor *monitor, double *row)
{
    for (size_t c = 0; c < monitor->inputs + monitor->outputs; c++) {
        check_limits(monitor, c, row[c]);
        if (monitor->mode != MONITOR_OFF)
            check_sensor(monitor, c, &row[c]);
    }
}
