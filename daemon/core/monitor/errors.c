// Alarms that a reference's errors show: from a chart's first excursion to the alarm's end.
#include <sys/param.h>

#include "daemon/core/monitor/monitor.h"

// A diagnosis waits for so many rows to go by, and looks at no more than so many.
enum { FIRST_WAIT = 16, MOST_ROWS = 2048, SHORTEST_CALM = 64 };

// As shares of the gain: a change that is not worth an alarm, and what is left of a lost one.
static const double LEAST_GAIN_CHANGE = 0.03, NO_GAIN = 0.2;
static const double NOISE_KURTOSIS = 3.7, BURST_ROWS = 600;
// Any other fault must move the output by this many times its noise.
static const double LEAST_DEVIATIONS = 2;
static const double SLIGHT = 0.005; // of its range

// The learner has taken the fault in, and needs time to be rid of it. What passed and was never
// understood may be the plant's own way, which the next reference should allow for.
static void end_suspicion(struct monitor *monitor, size_t output)
{
    struct output_monitor *watched = &monitor->watched[output];
    if (watched->alarm.fault && watched->diagnosis.hypothesis < HYPOTHESIS_NOISE) {
        predictor_free(watched->successor);
        watched->successor = NULL;
        watched->healthy_from = monitor->history->total;
        watched->next_renewal = MAX(watched->next_renewal, watched->healthy_from + 4 * MOST_ROWS);
    }
    monitor_clear_suspicion(monitor, output);
}

static struct alarm alarm_for(const struct monitor *monitor, const struct output_monitor *watched)
{
    const struct diagnosis *found = &watched->diagnosis;
    const struct reference *reference = watched->reference;
    uint64_t age = monitor->history->total - 1 - watched->onset;
    struct alarm alarm = {found->hypothesis == HYPOTHESIS_NOISE ? FAULT_NOISE : FAULT_CHANGED,
                          found->channel,
                          reference_channel(reference),
                          *monitor->seq - MIN(*monitor->seq, age),
                          .size = reference->noise * sqrt(found->power),
                          .usual = reference->noise};
    if (found->hypothesis == HYPOTHESIS_BIAS || found->hypothesis == HYPOTHESIS_OFFSET) {
        alarm.fault = found->hypothesis == HYPOTHESIS_BIAS ? FAULT_BIAS : FAULT_LOAD;
        alarm.size = found->hypothesis == HYPOTHESIS_BIAS ? -found->offset : found->offset;
    } else if (found->hypothesis < HYPOTHESIS_NOISE) {
        alarm.fault = fabs(found->factor) < NO_GAIN ? FAULT_NO_RESPONSE : FAULT_GAIN;
        alarm.size = found->factor - 1;
    }
    return alarm;
}

// Roughly what a fault does to the output, taking an input's range to move it over its own.
static double effect_of(const struct alarm *alarm, const struct reference *reference)
{
    double range = reference_width(reference, alarm->witness);
    if (alarm->fault == FAULT_GAIN || alarm->fault == FAULT_NO_RESPONSE)
        return fabs(alarm->size) * range / 2;
    return fabs(alarm->size) * range / reference_width(reference, alarm->channel);
}

static bool matters(const struct monitor *monitor, const struct output_monitor *watched,
                    const struct alarm *alarm)
{
    const struct reference *reference = watched->reference;
    double effect = effect_of(alarm, reference);
    if (effect <= monitor->limits[alarm->witness].tolerance)
        return false;
    if (alarm->fault == FAULT_GAIN)
        return fabs(alarm->size) >= LEAST_GAIN_CHANGE;
    // A burst is not yet more noise. And behind a very quiet sensor, every flaw of the model shows
    // for a while.
    bool slight = effect < SLIGHT * reference_width(reference, alarm->witness);
    uint64_t must_last = slight && alarm->fault != FAULT_BIAS ? 4 * SHORTEST_CALM
                         : alarm->fault == FAULT_NOISE        ? SHORTEST_CALM
                                                              : 0;
    return watched->last_excursion - watched->first_excursion >= must_last &&
           effect >= reference->noise * (alarm->fault == FAULT_NOISE ? M_SQRT2 : LEAST_DEVIATIONS);
}

// Rows since the last excursion.
static uint64_t calm_rows(const struct monitor *monitor, const struct output_monitor *watched)
{
    return monitor->history->total - 1 - watched->last_excursion;
}

// The rows since the last excursion may be healthy ones again.
static void examine(struct monitor *monitor, size_t output, bool only_for_step)
{
    struct output_monitor *watched = &monitor->watched[output];
    uint64_t total = monitor->history->total, calm = calm_rows(monitor, watched);
    bool first = watched->last_diagnosis == watched->first_excursion;
    size_t left_out = first ? 0 : MIN(calm, history_count(monitor->history));
    struct record rows =
        history_latest(monitor->history, MIN(MOST_ROWS + left_out, total - watched->healthy_from));
    rows.count -= MIN(left_out, rows.count);
    size_t faulty = total - left_out - watched->onset;
    enum outcome outcome =
        diagnose(&watched->diagnosis, watched->reference, &rows, !watched->plain, &faulty);
    if (outcome == OUTCOME_ENDED)
        end_suspicion(monitor, output);
    if (outcome != OUTCOME_FAULT)
        return;
    if (first)
        watched->onset = MIN(watched->onset, total - faulty);
    watched->last_diagnosis = total;
    struct alarm alarm = alarm_for(monitor, watched);
    bool is_step = alarm.fault == FAULT_BIAS && watched->diagnosis.explains_all;
    if (matters(monitor, watched, &alarm) && (is_step || !only_for_step))
        monitor_set_alarm(monitor, &watched->alarm, alarm);
}

// A fault that shows only now and then must not end and begin each time. One that is not understood
// may show only as the rig moves, and what passes for a load at one level may be a gain.
static bool has_ended(const struct monitor *monitor, const struct output_monitor *watched)
{
    uint64_t calm = calm_rows(monitor, watched),
             lasted = watched->last_excursion - watched->first_excursion;
    struct record rows = history_latest(monitor->history, MIN(calm, MOST_ROWS));
    enum hypothesis hypothesis = watched->diagnosis.hypothesis;
    size_t moving = 0;
    for (size_t t = 0; t < rows.count; t++)
        moving += row_is_instructive(record_row(&rows, t), rows.stride);
    size_t shown = hypothesis == HYPOTHESIS_UNKNOWN  ? moving
                   : hypothesis == HYPOTHESIS_OFFSET ? calm
                                                     : MOST_ROWS;
    if (!watched->alarm.fault)
        return calm >= MOST_ROWS;
    if (shown < MOST_ROWS / 2)
        return false;
    return calm >= MAX(SHORTEST_CALM, MIN(MOST_ROWS, lasted) / 4) &&
           diagnosis_is_rejected(&watched->diagnosis, watched->reference, &rows);
}

// Errors with heavier tails than noise has are the model's own, and come in bursts where it has not
// been. A fault must then outlast any burst.
static uint64_t longest_burst(const struct reference *reference)
{
    double excess = fmax(0, reference->kurtosis - NOISE_KURTOSIS);
    return (uint64_t)fmin(MOST_ROWS / 2.0, BURST_ROWS * excess * excess);
}

static void check(struct monitor *monitor, size_t output)
{
    struct output_monitor *watched = &monitor->watched[output];
    const struct channel_monitor *readings = &monitor->channels[monitor->inputs + output];
    uint64_t total = monitor->history->total;
    uint64_t calm = calm_rows(monitor, watched);
    watched->next_check =
        total +
        MAX(FIRST_WAIT,
            MIN(4 * MOST_ROWS, MAX(calm, MIN(MOST_ROWS, total - watched->first_excursion)) / 8));
    if (!watched->alarm.fault &&
        watched->last_excursion - watched->first_excursion < longest_burst(watched->reference)) {
        if (calm > MAX(2 * SHORTEST_CALM, longest_burst(watched->reference) / 4))
            monitor_clear_suspicion(monitor, output);
    } else if (readings->repeats > watched->reference->longest_repeat && readings->repeats < 64) {
        return; // a sensor that is sticking looks like any other fault
    } else if (watched->last_excursion >= watched->last_diagnosis &&
               total - watched->last_diagnosis >=
                   MIN(4 * MOST_ROWS, watched->last_diagnosis - watched->first_excursion)) {
        examine(monitor, output, false);
    } else if (has_ended(monitor, watched)) {
        end_suspicion(monitor, output);
    }
}

static void note_excursion(struct output_monitor *watched, uint64_t row, unsigned kinds)
{
    bool plain = kinds != 1U << CHART_GAIN;
    watched->plain = plain || (watched->suspected && watched->plain);
    watched->last_excursion = row;
    watched->next_check = MIN(watched->next_check, row + MOST_ROWS / 8);
    if (watched->suspected)
        return;
    watched->suspected = true;
    watched->onset = watched->first_excursion = watched->last_diagnosis = row;
    watched->next_check = row + FIRST_WAIT;
    watched->diagnosis = (struct diagnosis){HYPOTHESIS_UNKNOWN};
}

// A filter can take in a step of the sensor before any chart moves. But neither a plant nor a
// model's own burst makes a clean step, so one large error is worth a look for that alone.
static void examine_jump(struct monitor *monitor, size_t output)
{
    struct output_monitor *watched = &monitor->watched[output];
    uint64_t row = watched->jump_row;
    watched->jump_row = 0;
    if (watched->alarm.fault)
        return;
    struct output_monitor before = *watched;
    watched->suspected = false;
    note_excursion(watched, row, 1U << CHART_MEAN);
    examine(monitor, output, true);
    if (!watched->alarm.fault)
        *watched = before;
}

static void note_error(struct output_monitor *watched, double error, double residual, double memory)
{
    watched->count += watched->count < memory;
    double share = 1 / watched->count;
    watched->bias += (error - watched->bias) * share;
    watched->error += (error * error - watched->error) * share;
    watched->learning_error += (residual * residual - watched->learning_error) * share;
}

static bool has_inputs(const struct monitor *monitor)
{
    for (size_t i = 0; i < monitor->inputs; i++)
        if (screen_is_away(&monitor->screen->channels[i]))
            return false;
    return true;
}

void monitor_follow(struct monitor *monitor, size_t output, double memory)
{
    struct output_monitor *watched = &monitor->watched[output];
    struct reference *reference = watched->reference;
    const struct history *history = monitor->history;
    const double *row = history_back(history, 0);
    size_t earlier = history_count(history) - 1, channel = monitor->inputs + output;
    bool covered = reference_covers(reference, row, earlier, history->stride);
    double error = reference_follow(reference, &reference->track, row, earlier, history->stride,
                                    covered && has_inputs(monitor));
    double predicted = reference->track.predicted;
    if (isfinite(row[channel] - predicted + row[channel + monitor->outputs]))
        note_error(watched, row[channel] - predicted, row[channel + monitor->outputs], memory);
    covered &= reference_covers_output(reference, predicted);
    watched->uncovered += !covered;
    unsigned beyond = covered && !isnan(error)
                          ? charts_note(&reference->charts, error * reference->track.trust,
                                        reference->track.signature)
                          : 0;
    if (covered && charts_is_jump(&reference->charts, error * reference->track.trust)) {
        if (watched->alarm.fault == FAULT_BIAS) // which may have ended
            beyond |= 1U << CHART_MEAN;
        else if (!watched->jump_row)
            watched->jump_row = history->total - 1;
    }
    if (watched->jump_row && history->total >= watched->jump_row + FIRST_WAIT)
        examine_jump(monitor, output);
    if (beyond)
        note_excursion(watched, history->total - 1, beyond);
    if (watched->suspected && history->total >= watched->next_check)
        check(monitor, output);
}

uint64_t monitor_rows_to_check(const struct monitor *monitor)
{
    uint64_t rows = UINT64_MAX, total = monitor->history->total;
    for (size_t o = 0; o < monitor->outputs; o++)
        if (monitor->watched[o].suspected)
            rows = MIN(rows, MAX(monitor->watched[o].next_check, total) - total);
    return rows;
}
